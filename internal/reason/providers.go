package reason

// What a provider was seen to do.
const (
	ProviderRewrites Code = "%s rewrites it"
	RebuiltBy        Code = "%s makes it anew from %s"
	EditsInside      Code = "%s edits a file in this directory, and fails once that is gone"
	ProviderResets   Code = "%s puts it back as it was"
)

// Why it is not known what Puppet does to a thing.
const (
	ProviderNotAsked        Code = "%s may change it, and its provider could not be asked: %s"
	ProviderFails           Code = "%s may change it, and does not work in the sandbox: %s"
	ProviderFailsUnread     Code = "%s may change it: it does not work in the sandbox (%s), and no reading on the server rules that out"
	ProviderReadsUnrecorded Code = "%s may change it, depending on %s, which the recording does not hold"
	ProviderWritesElsewhere Code = "what edits %s also writes %s, which the recording does not hold"
	EditedUnderTwoNames     Code = "%s also edits it, under the name %s"
	ManagedBelowLink        Code = "Puppet reaches %s through this link, and the recording does not show what is there now"
	ReachedThroughNewLink   Code = "Puppet reaches it through the link %s, which the patch does not bring to other nodes"
	OwnersNotMeasured       Code = "%s may set its owner, which the sandbox cannot show"
)

// What became of a validate_cmd.
const (
	ValidationRefuses     Code = "the validate_cmd of %s refuses the new content: %s"
	ValidationNotRun      Code = "the validate_cmd of %s could not be run: %s"
	ValidationNeedsTool   Code = "the validate_cmd of %s needs %s: install it on this machine, or record the change on the server"
	ValidationNeedsFiles  Code = "the validate_cmd of %s fails here without the server's %s: record the change on the server"
	ValidationFailsAnyway Code = "the validate_cmd of %s refuses the old content too on this machine (%s): record the change on the server"
)
