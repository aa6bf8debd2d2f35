package reason

// What a patch puts at risk, and where.
const (
	DeletesDirectory Code = "it deletes %s with all that it holds"
	PurgesDirectory  Code = "it deletes every file below %s that the code does not name"
	PurgesUnnamed    Code = "%s deletes what the code does not name"
	ReplacesOwnCopy  Code = "it replaces all of %s, which Puppet did not write"
	DeletesOwnCopy   Code = "it deletes %s, which Puppet did not write"
	OpensFilesBelow  Code = "it gives every file below %s %s"

	AtRiskOn             Code = "on %s, %s"
	AtRiskOnUnknownNodes Code = "on any other node that gets this code, %s"
	CheckNodesAtRisk     Code = "Look at what is there before you apply it, or write a patch that reaches fewer nodes."
	NameNodesAtRisk      Code = "Give --fleet or --puppetdb to see which nodes those are."
)

// An earlier fix in a file that the hot-fix changed.
const (
	EarlierFixNotInCode Code = "the file had this before the recording, and the code lacks it"
	EarlierFixOrNewCode Code = "the file differed from the code before the recording, by an earlier fix or because the code is newer"
	DecideOnEarlierFix  Code = "If it was a fix, confirm it with --take-in %s. If the code is right, give --leave-out %[1]s, " +
		"or space in the picker."
	LeaveEarlierFixOut Code = "To capture the rest of the file and let Puppet undo this part, give --leave-out %s."
)
