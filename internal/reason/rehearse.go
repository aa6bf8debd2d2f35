package reason

// How a patch fails its rehearsal.
const (
	RunChangesFixedNode Code = "on the hot-fixed machine, the run changes %s"
	RunMissesHotFix     Code = "on a machine without the hot-fix, the run leaves %s different from the hot-fix"
	RunFailsAt          Code = "%s the hot-fix, %s fails: %s"
)

// What the rehearsal of a patch leaves out.
const (
	FailsUnpatchedToo      Code = "%s fails in the sandbox without the patch too: %s"
	ChangesUnpatchedToo    Code = "%s changes in every run without the patch too"
	EntriesFileNotRecorded Code = "the entries in %s are left out: the recording lacks that file"
	ReplayLacksOldState    Code = "%s is left out: the recording lacks its earlier state"
	ReplayCannotMount      Code = "%s is left out: nothing can be mounted in a sandbox"
	ReplayContentWithheld  Code = "%s is left out: its content is withheld"
	ReplayLacksSecret      Code = "%s is left out: it holds a secret that is not in the code"
)
