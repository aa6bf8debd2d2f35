package reason

// Of several recordings.
const (
	LaterRecordingWins Code = "Two recordings disagree on %s of %s, and the later one wins over: %s"
	NodesDisagree      Code = "%s was changed otherwise on %s than on %s, so each keeps its own."
)

// Of the house rules, and of what a reviewer should know.
const (
	EditsProtectedFile    Code = "it edits %s, which is protected"
	ChangesProtectedPath  Code = "it changes %s, which is protected"
	ChangesProtectedClass Code = "it changes %s in the class %s, which is protected"
	KeyIsNotRead          Code = "No node that reads this file looks up %s."
	KeyIsMisspelt         Code = "No node that reads this file looks up %s. Did you mean %s?"
	AccessStays           Code = "%s is no longer managed, and stays on %s. To remove it, declare it with ensure => absent."
	OverrideCopiesAll     Code = "%s gets a whole copy of %s, so later changes to the one in %s will not reach it."
)
