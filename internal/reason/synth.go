package reason

// Why the search captured no patch for a change.
const (
	NoEditForGap           Code = "no edit was found for: %s"
	NoEditPrintsLine       Code = "no edit was found that would print the line %q"
	NoEditRemovesLine      Code = "no edit was found that would remove the line %q"
	NoParameterForGap      Code = "module %s is read-only, and no parameter of it was found for: %s"
	NoParameterPrintsLine  Code = "module %s is read-only, and no parameter of it was found that would print the line %q"
	NoParameterRemovesLine Code = "module %s is read-only, and no parameter of it was found that would remove the line %q"
	ExportedByOtherNode    Code = "another node exports %s"
	SearchTimedOut         Code = "the search ran out of time"
	EditsConflict          Code = "the edits that would capture it conflict with each other, or with those for other changes"
	NearestEdit            Code = "the closest edit, %q, %s"
	NearestValue           Code = "the nearest place in your code is %s, at %s"
	FileNotEditable        Code = "%s could not be edited: %v"
)

// Why an edit was rejected. Each continues the edit's title.
const (
	EditDoesNotCompile    Code = "does not compile: %s"
	EditHasSideEffect     Code = "also %s"
	EditClosesCycle       Code = "closes a dependency cycle"
	EditMisplacesLine     Code = "prints it at another place, and the order may matter there"
	EditChangesOtherLines Code = "changes other lines of %s"
	EditOpensGap          Code = "causes another difference: %s"
)

// What to do about a change that the search did not capture.
const (
	SetSecretAt       Code = "Set the new secret yourself: %s. To have an eyaml value written, record with --reveal and add --encrypt."
	BringSecretByHand Code = "Bring it to the node by hand or from your store of secrets, such as eyaml data. " +
		"If it is no secret, record with --reveal PATH."
	WritePartByHand   Code = "Write this part by hand, and check the patch with `repair review --recording`."
	WriteChangeByHand Code = "Write it by hand, and check the patch with `repair review --recording`."
	LeaveLinesOut     Code = "To let Puppet undo these lines and keep the others, add --leave-out %s."
	GiveField         Code = "One more entry in %s would do, but needs a value for %s: give it with --field %s=VALUE."
	ChangeAtExporter  Code = "Change it in the code or data of the node that exports it."
	RaiseSearchBudget Code = "Raise --budget, or leave out some changes."
	UseTextParameter  Code = "The module takes text of your own through %s."
	AddConcatFragment Code = "Add a concat::fragment with the target %s."
	UseIncludedFile   Code = "Put the setting in a file that this one includes, or ask the module's maintainers for a parameter."
)

// What the search left out.
const (
	ValuesNotTried    Code = "%s: further values, after %d compiles"
	SearchBudgetSpent Code = "whatever was left after the budget of %s"
)

// Warnings about a patch that the search found.
const (
	FileNotConsidered  Code = "No edit to %s was considered: %v"
	RefersToUncaptured Code = "The patch refers to %s, which it does not provide: other nodes need that first."
	DropInNotLoaded    Code = "The new %s counts only after `systemctl daemon-reload`, which Puppet may skip: other nodes need that once."
	RestartNotNotified Code = "You restarted %s, but %s does not notify it: other nodes get the file and no restart."
	DaemonsOwnLines    Code = "the daemon wrote these of its own accord, when it saved your setting"
	DaemonLinesLeftOut Code = "Left out: %d lines of %s that a daemon changed as it saved your setting. To keep them, add --take-in %s."
	StillReverts       Code = "Puppet will still undo %s"
	ScopeNotMet        Code = "No patch was found that keeps to --scope %s. This one's scope is: %s."
)

// Why the best patch leaves a change, where the search gave no reason.
const (
	NoPatchCaptures        Code = "no patch was found that captures it"
	OnlyLowerPatchCaptures Code = "only a patch that is ranked lower captures it"
)
