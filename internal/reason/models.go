package reason

// Why a change needs no code of its own.
const (
	CopiedAlong Code = "Puppet copies it from %s, which changed alike"
)

// Why a model cannot tell what Puppet does.
const (
	ParameterNotModelled   Code = "what %s does here depends on its %s, which is not modelled; try the patch with `puppet agent --noop`"
	GovernedUnderOtherName Code = "%s governs it too, under the name %s; use one name for it in the code"
	EntryNotRecorded       Code = "%s manages a line of this file, and the change could not be read as one to that entry"
	NumberNotRecorded      Code = "%s gives its %s by number, and the recording has only the name; record the fix again"
	TidiedLater            Code = "%s removes it once it is old or large enough, unless a file resource names it"
	ScratchRunShowsNothing Code = "it involves several paths, and Puppet could not try them in the sandbox: %s"
	WriteReplacesLink      Code = "%s reads through a link to it, but writes a file in that link's place; manage the link's target instead"
	SourceNotRecorded      Code = "%s undoes it unless %s, which it copies and which was not recorded, has the same content; change that too"
	EnabledThroughAlias    Code = "%s names the unit by an alias, whose state systemctl may not report; use the unit's own name"
)

// What real Puppet showed on a scratch copy of the changed paths.
const (
	RunUndoesIt           Code = "in the sandbox, Puppet's next run changes %s"
	RunFailsOverIt        Code = "in the sandbox, Puppet's next run fails: %s"
	ScratchRunFails       Code = "in the sandbox, the patched run fails: %s"
	ScratchRunMisses      Code = "%s: in the sandbox, the patched run does not leave %s as the hot-fix did"
	ScratchRunAlsoChanges Code = "in the sandbox, the patched run also changes %s"
	SecondRunActs         Code = "in the sandbox, one patched run is not enough: %s"
)

// Why no edit can capture a change to a path, an account, a package, a service or a job.
const (
	NotReplaced       Code = "%s has replace => false, so other nodes keep what they have there; drop that to have Puppet change it"
	ActsThroughLink   Code = "%s lies below %s, which is a link now, and would act on what that leads to; move or drop the resource"
	ManagesLinkItself Code = "%s manages the link, and not the file that it leads to"
	SourceRemoved     Code = "%s copies this path, and fails once it is gone; give it another source"
	FieldNotManaged   Code = "Puppet's %s type has no parameter for %s; set that by other means"
	PasswordEmptied   Code = "the account now needs no password, which is never written to the code"
	SeveralVersions   Code = "several versions are installed side by side, and a package resource can only add one of them"
	CannotHold        Code = "Puppet's providers for rpm cannot hold a package; manage the list of version locks instead"
	UnmaskedOnly      Code = "Puppet unmasks a unit only to enable or start it; declare its link in /etc/systemd/system absent instead"
	CrontabReordered  Code = "its place in the crontab changes the %s that it runs with, and Puppet orders no jobs; give it an environment"
)
