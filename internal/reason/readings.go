package reason

// Warnings about what the providers could not read on the server.
const (
	TypeNotRead      Code = "The resources of type %s were not read (%s). If the fix changes one, put that in the code by hand."
	InstancesNotRead Code = "Only the declared resources of type %s were read (%s). If the fix adds one, put that in the code by hand."
	ResourcesNotRead Code = "These resources of type %s were not read: %s (%s). If the fix changes one, put that in the code by hand."
)

// Why a difference between two readings is noise.
const (
	NoiseSetInFile       Code = "a line that was added to a file sets it"
	NoiseChangedByItself Code = "Puppet does not manage it, and no command names it"
)

// Why no patch captures a change to state that is in no file.
const (
	CommandNotRead      Code = "it may have changed %s, and neither a file nor a provider of the catalog shows how"
	PropertyUnsettable  Code = "the type %s cannot be told to set %s to what its provider read"
	InstanceUnsettable  Code = "its provider made up its name, or does not take it as a declaration"
	ParameterNotRead    Code = "%s sets %s, which its provider did not read on the server"
	SecretPropertyValue Code = "its %s is secret, so the recording does not hold it"
)
