package reason

// Why it is not known what Puppet does to a thing.
const (
	CommandNamesPath Code = "%s runs a command that names it, and what that does is not known"
)
