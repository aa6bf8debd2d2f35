package reason

// Why a change is noise, by its path alone.
const (
	NoiseSwapFile       Code = "it is an editor's swap file"
	NoiseAccountBackup  Code = "it is a backup or lock of the account files"
	NoiseLog            Code = "it is a log"
	NoiseCache          Code = "it is a cache"
	NoisePidFile        Code = "it is a pid or lock file"
	NoiseRuntimeFile    Code = "it is gone after a reboot"
	NoiseTemporaryFile  Code = "it is a temporary file"
	NoiseHistory        Code = "it is the history of a shell or tool"
	NoiseVersionControl Code = "it is version control's own data"
	NoisePackageData    Code = "it is the package manager's own data"
	NoiseMail           Code = "it is mail"
	NoiseIgnored        Code = "the rule `ignore %s` matches it"
)

// Why a change to a path is noise, by what happened to it.
const (
	NoiseUndone        Code = "it was changed and changed back"
	NoiseCameAndWent   Code = "it came and went"
	NoiseHoldsNoise    Code = "it holds only noise"
	NoiseAgentState    Code = "it is the Puppet agent's own state"
	NoiseSpecialFile   Code = "it is a socket, FIFO or device"
	NoiseProgramData   Code = "it is a running program's own data"
	NoiseNoteOfLink    Code = "it is the note that a tool keeps of the link %s"
	NoiseBackup        Code = "it is a backup of %s"
	NoiseInBackup      Code = "it is part of a backup"
	NoiseWorkingFile   Code = "it is a working file in the operator's home"
	NoiseMovedUnseen   Code = "it moved with a directory whose contents were not watched"
	NoiseEntriesListed Code = "the changes to its entries account for it"
)

// Why a change is noise beside that of an account.
const (
	NoiseAccountsListed   Code = "the changes to users and groups account for it"
	NoiseLeftDeletedGroup Code = "it only left a group that was deleted"
	NoisePrivateGroup     Code = "it is the private group of the user %s"
	NoiseSubordinateIDs   Code = "the ranges came or went with their users"
	NoiseKeyDirectory     Code = "it only holds the keys of the user %s"
	NoiseMailbox          Code = "it is the mailbox of the user %s"
	NoiseRemovedWithUser  Code = "it was removed with the user %s"
	NoiseCameWithHome     Code = "it came with the home of the user %s"
	NoiseMovedWithHome    Code = "it moved with the home of the user %s"
)

// Why a change is noise beside that of a package or a service.
const (
	NoisePackageFile       Code = "it belongs to the package %s"
	NoiseScriptsOf         Code = "the scripts of the package %s did it"
	NoiseScripts           Code = "a package's scripts did it"
	NoiseInstalledAndGone  Code = "it was installed and removed again"
	NoiseRemovedAlong      Code = "it was removed along with %s, which needed it"
	NoisePulledInBy        Code = "it was pulled in by %s"
	NoisePulledIn          Code = "it was pulled in by another package"
	NoiseAutoremoved       Code = "nothing needed it any more"
	NoisePackageService    Code = "it came, went or changed with the package %s"
	NoiseUnitFileOnly      Code = "only its unit file or init script came or went"
	NoiseUnclearStatus     Code = "its init script gave no clear status"
	NoiseOnDemandService   Code = "it starts and stops by itself"
	NoiseServiceListed     Code = "the change to the service %s accounts for it"
	NoiseHoldsServiceLinks Code = "it only holds a service's link"
)

// Why a recording does not hold a file's content.
const (
	WithheldTooLarge      Code = "it is larger than 4 MB"
	WithheldSpecialFile   Code = "it is not a regular file"
	WithheldOverBudget    Code = "the limit on stored content was reached"
	WithheldDiskFull      Code = "the disk was full"
	WithheldUnreadable    Code = "it could not be read: %v"
	WithheldNoise         Code = "the content of noise is not recorded"
	WithheldRecordingFull Code = "the recording holds 200 MB of content already"
	WithheldNoBeforeImage Code = "there is no before-image of its content: %s"
	WithheldNotInCatalog  Code = "there is no before-image of its content: the cached catalog does not hold it"
	WithheldIgnored       Code = "it is ignored"
	WithheldByRule        Code = "a withhold rule matches it"
	WithheldShadow        Code = "it holds password hashes"
	WithheldSensitive     Code = "the catalog marks its content Sensitive"
	WithheldPrivateBinary Code = "it is binary, and not everyone may read it"
	WithheldTranscript    Code = "it is a transcript of the session"
	WithheldCopyOfSecret  Code = "it is a copy of a secret file"
	WithheldBinarySecret  Code = "it is binary and holds what looks like a secret"
)

// Warnings about what a recording does not cover.
const (
	RecordingNoInotify     Code = "inotify is not available (%s), so everything is scanned after each command, which is slower."
	RecordingUnwatched     Code = "Some directories cannot be watched (%s). They are scanned after each command instead, which is slower."
	RecordingPartialPath   Code = "%s is only partly covered (%s). If the fix reaches deep into it, record with --watch."
	RecordingPartialTrees  Code = "Only partly covered (%s): %s. If the fix is there, record with --watch."
	RecordingEventsLost    Code = "The machine wrote faster than it could be followed, so a change in an unusual place may be missing."
	RecordingRunUnfinished Code = "A run of Puppet was still under way at the end. It may revert the fix, which the recording keeps."
	RecordingNoHooks       Code = "The shell's start-up files kept its hooks from running, so all changes are recorded as one step."
	RecordingNotAwaited    Code = "Command %d ran before the machine had been read, so what it changed may be missing."
	RecordingNoServices    Code = "systemd did not answer, so a change to a service may be missing: %v."
	RecordingNoPackages    Code = "Packages are not covered: %v. Add any change to a package to the code by hand."
	RecordingPackagesLost  Code = "The package database could not be read: %v. Check with `repair show` that no package is missing."
	RecordingContentLost   Code = "A file's content could not be read back from the journal: %v. Check the diffs with `repair show`."
	RecordingRecovered     Code = "The recording was recovered on %s. What changed between the crash and then is part of it, with no command."
	RecordingRemounted     Code = "%s was remounted with %s, but /etc/fstab is as it was, so no change is listed. Edit /etc/fstab to keep it."
	RecordingIdleChange    Code = "%s also changed while the prompt was idle; that is part of its listed change."
	RecordingInterleaved   Code = "Puppet changed %s between two of your changes; only the state after the later one is kept."

	RecordingReverted Code = "A Puppet run or a crash changed %s after you did. The recording keeps your version; the machine has lost it."
)

// Warnings about what a recording does not know of its node.
const (
	RecordingNoAgent   Code = "No agent is held off, and the recording will have no facts and no catalog: %v."
	RecordingNoCatalog Code = "There is no cached catalog at %s, so managed files outside the usual directories are not covered, " +
		"and Sensitive content is not recognised. Use --watch and --withhold for those."
	RecordingBadCatalog   Code = "The cached catalog cannot be used: %v"
	RecordingNoFacts      Code = "The recording has no facts, so pass --facts when you use it: %s"
	RecordingNoAgentSetup Code = "The recording lacks the agent's server, settings and revision: %s"
	RecordingNoExtensions Code = "The extensions of the node's certificate are not recorded, so $trusted['extensions'] will be empty: %s"
)

// Warnings of `repair capture`, and why it did not compare a resource.
const (
	CaptureIsDrift         Code = "This is the drift from %s: what Puppet does not manage is not in it, and what Puppet failed to apply is."
	CaptureNotCompared     Code = "Not compared, since %s: %s."
	CaptureUnknownType     Code = "capture does not know the type"
	CaptureUnreadable      Code = "its file cannot be read"
	CaptureCopiedTree      Code = "its files come from a source"
	CaptureRecursive       Code = "it sets the owner or mode of all that lies below it"
	CaptureSymbolicMode    Code = "its mode is symbolic"
	CaptureNoContent       Code = "the cached catalog does not hold its content"
	CaptureEditNeedsRuby   Code = "its value, pattern or section needs Ruby"
	CaptureOtherProvider   Code = "neither dpkg nor rpm has it"
	CaptureUnknownService  Code = "its state is not known"
	CaptureAmbiguousEntry  Code = "several lines have its name"
	CaptureWithheldByRule  Code = "a withhold rule matches its file"
	CaptureUserNotInPasswd Code = "its user is not in /etc/passwd"
)
