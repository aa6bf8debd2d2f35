package reason

// Why a change has its label.
const (
	ChangedWhileIdle  Code = "it happened while the prompt was idle"
	LeftOutByOperator Code = "you left it out as temporary"
	PartOfWholeFile   Code = "part of the change to %s, which Puppet writes whole"
	MovedAlong        Code = "moved along with %s"
	RemovedAlong      Code = "removed along with %s"
	LostOnRebuild     Code = "Puppet leaves it alone, so a rebuild loses it"
	AlreadyInCode     Code = "the code asks for this already"
)

// How a catalog falls short of a change.
const (
	PurgedFromAbove   Code = "no resource names %s, and one above it purges or resets what is not named"
	NoResourceSets    Code = "no resource sets the %s of %s"
	HasOtherContent   Code = "%s has other content"
	LacksAttribute    Code = "%s lacks %s => %s"
	HasOtherAttribute Code = "%s has %s => %s"
	RewrittenWithCRLF Code = "its lines would end in CR LF, which many programs do not treat as white space"
)

// Why no edit can capture a change.
const (
	SecretChanged          Code = "a secret in it changed, and secrets are never written to the code"
	SecretInNewLine        Code = "a new or changed line holds a secret, which is never written to the code"
	PasswordChanged        Code = "the password changed, and secrets are never written to the code"
	PasswordLockChanged    Code = "Puppet can lock or unlock a password only by holding its hash"
	ContentNotRecorded     Code = "its content was not recorded: %s"
	ContentNotComparable   Code = "the content of %s is %s, so it cannot be compared"
	EditsRemovedFile       Code = "%s edits this file, and fails or recreates it once it is gone"
	ChangedBeyondEntries   Code = "%s changed in more than its entries: %q"
	ReplacesMovedDirectory Code = "it takes the place of a moved directory, which Puppet would have to delete on other nodes with its data"
	XattrsNotManaged       Code = "Puppet's file type does not manage ACLs or extended attributes"
	KeyWithoutComment      Code = "the key has no comment, which Puppet needs to tell it from other keys"
	EditsHiddenText        Code = "%s edits this file, and may undo what the recording hides of it"
	JobWithoutName         Code = "Puppet did not name this job, so on another machine it would add a line beside the old one"
	MountedWithoutFstab    Code = "it is mounted but not in fstab, and Puppet cannot mount without an fstab entry"
)

// Side effects: what a patch changes on the node besides the hot-fix.
const (
	AddsResource        Code = "adds %s"
	DropsResource       Code = "drops %s"
	ChangesParameters   Code = "changes %s of %s"
	ChangesRecursively  Code = "changes everything below %s, which recurses"
	AdoptsDirectory     Code = "has %s set the owner or mode of %s, which the recording does not show"
	EditsBetweenEntries Code = "has %s make an edit that %s may write over"
	OrphansEntry        Code = "keeps %s for a user that it removes"
	AddsFileEdit        Code = "has %s edit %s"
	RetargetsResource   Code = "turns %s away from %s"
	SetsUnrecordedValue Code = "gives %s %s => '%s', which the hot-fix does not show"
	StopsManaging       Code = "stops managing %s"
	StartsReverting     Code = "gives another %s to %s than the hot-fix left"
	LosesRefresh        Code = "%s no longer refreshes %s"
	GainsRefresh        Code = "%s now refreshes %s"
)

// Warnings about a patch that captures its changes, and what its comparison assumes.
const (
	MovedDirectoryStays       Code = "Other nodes keep %s with all that it holds, and get a new %s: move their data by hand."
	AssumesVolatileIsHarmless Code = "What differs on every compile in %s of %s does not matter."
)
