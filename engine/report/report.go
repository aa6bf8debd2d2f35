// Package report is what the engine has found, as plain data. The picker, the text and the JSON all show it.
//
// Secrets are masked in every field but Candidate.Patch and Candidate.Files. Control bytes are not: whoever draws escapes them.
package report

import (
	"cmp"
	"slices"
	"time"

	"repair/internal/source"
)

// Report is a snapshot: nothing in it changes once the engine has handed it out.
type Report struct {
	// Serial grows with each snapshot of a session.
	Serial int `json:"-"`
	// Round grows whenever the search starts again.
	Round int `json:"-"`
	// Activity says what the engine is doing. It is empty once all work is done.
	Activity string `json:"-"`
	// Compared is the share of a large fleet's nodes that is done, while Activity counts them. It is 0 otherwise.
	Compared float64 `json:"-"`
	// Err is why the work stopped.
	Err error `json:"-"`
	// Review is set for a patch that was given, not searched for. It is the only candidate.
	Review bool `json:"-"`
	// Applied is the patch that this session has written to the repo.
	Applied *Applied `json:"-"`
	// IsScoped is set where a flag or a house rule says where to write.
	IsScoped bool `json:"-"`
	// Log is what the workers have printed.
	Log string `json:"-"`

	Node      string    `json:"node,omitempty"`
	Repo      string    `json:"repo" mask:"-"`
	Recording string    `json:"recording,omitempty" mask:"-"`
	Recorded  time.Time `json:"recorded,omitzero"`
	Commands  []string  `json:"commands,omitempty"`
	// Recordings has all paths, where there are several. Nodes has all recorded nodes then.
	Recordings []string  `json:"recordings,omitempty" mask:"-"`
	Nodes      []string  `json:"nodes,omitempty"`
	Person     string    `json:"person,omitempty"`
	Ticket     string    `json:"ticket,omitempty"`
	Expires    time.Time `json:"expires,omitzero"`
	// RepoName is what people call the repo, and Subdirectory leads to it from the top of its git checkout.
	RepoName     string `json:"-"`
	Subdirectory string `json:"-" mask:"-"`
	// Held has the commands that release the agents which the recordings hold.
	Held []string `json:"-"`

	Changes     []Change      `json:"changes"`
	Candidates  []Candidate   `json:"candidates"`
	Unexplained []Unexplained `json:"unexplained"`
	Questions   []Question    `json:"questions,omitempty"`
	NotTried    []string      `json:"not_tried,omitempty"`
	Warnings    []string      `json:"warnings,omitempty"`
}

// Applied describes a write to the repo.
type Applied struct {
	Candidate string
	Title     string
	Paths     []string
	// Branch and Commit are set if it was committed.
	Branch, Commit string
	// Base is the branch that it was made from, and PullRequest the address of one that was opened.
	Base, PullRequest string
	// Git is whether the repo is a git work tree.
	Git bool
}

// Label says what becomes of a change if the code stays as it is.
type Label string

// The labels. A change has none until the code has been compiled.
const (
	Reverted  Label = "will be reverted"
	Unmanaged Label = "unmanaged"
	Undecided Label = "unknown"
	Agreed    Label = "already agreed"
	Noise     Label = "noise"
	Evidence  Label = "evidence"
	LeftOut   Label = "left out"
)

// NeedsCode is whether a change with this label may be lost unless a patch captures it.
func (l Label) NeedsCode() bool { return l == Reverted || l == Unmanaged || l == Undecided }

// Change is one thing that the hot-fix changed.
type Change struct {
	// ID is its kind and name: "file /etc/motd".
	ID string `json:"change"`
	// Short is the ID without what a path makes plain.
	Short    string `json:"-"`
	Label    Label  `json:"label"`
	Reason   string `json:"reason,omitempty"`
	Resource string `json:"resource,omitempty"`
	Command  string `json:"command,omitempty"`
	// Verb is "created", "removed", "moved" or "changed", or what was done to a service.
	Verb       string    `json:"-"`
	Attributes []Value   `json:"attributes,omitempty"`
	Content    *FileDiff `json:"-"`
	// Withheld says why the content was not recorded.
	Withheld string `json:"-"`
	// Choices are the edits that could each capture it.
	Choices []Choice `json:"-"`
	// Lines are those that changed, in a file that was there before.
	Lines []ChangedLine `json:"-"`
}

// ChangedLine can be left out by itself. Old is empty for a line that came, and New for one that went.
type ChangedLine struct {
	ID, Old, New string
	LeftOut      bool
}

// Choice is one of the edits that could capture a change.
type Choice struct {
	ID, Title string
	Chosen    bool
}

// Value is an attribute or parameter that differs. An empty side is not set.
type Value struct {
	Name string `json:"name"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// Unexplained is a change that needs code, and that no candidate captures.
type Unexplained struct {
	Change string `json:"change"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	// Reverted is whether Puppet's next run undoes it.
	Reverted bool `json:"reverted"`
}

// Question is a field that one more entry in the repo's data needs, and that the hot-fix does not show.
type Question struct {
	Change     string `json:"change"`
	Collection string `json:"collection"`
	Field      string `json:"field"`
}

// Verdict is the answer to one check, or to all of a candidate's.
type Verdict string

// The verdicts.
const (
	Checking Verdict = "checking"
	Proved   Verdict = "proved"
	Failed   Verdict = "failed"
	Unknown  Verdict = "unknown"
)

// Check is one question of the full analysis.
type Check struct {
	Name    CheckName `json:"name"`
	Verdict Verdict   `json:"verdict"`
	// Inherited is set where the unpatched code has the same verdict for the same reasons, so that it does not count against the patch.
	Inherited bool     `json:"already_there,omitempty"`
	Summary   string   `json:"summary,omitempty"`
	Details   []string `json:"details,omitempty"`
	// Locations are the places in the code that it is about, where those are known.
	Locations []source.Location `json:"locations,omitempty"`
}

// Blocks is whether the check keeps the patch from being verified.
func (c Check) Blocks() bool { return c.Verdict != Proved && !c.Inherited }

// CheckName identifies a check in the JSON.
type CheckName string

// The checks, in the order in which they are shown.
const (
	Compiles        CheckName = "compiles"
	Agrees          CheckName = "agrees"
	Reaches         CheckName = "reaches"
	NoSideEffects   CheckName = "no_side_effects"
	Acyclic         CheckName = "acyclic"
	Deterministic   CheckName = "deterministic"
	Idempotent      CheckName = "idempotent"
	Succeeds        CheckName = "succeeds"
	Validates       CheckName = "validates"
	NothingAtRisk   CheckName = "nothing_at_risk"
	Tried           CheckName = "tried"
	Fleet           CheckName = "fleet"
	Modules         CheckName = "modules"
	Plugins         CheckName = "plugins"
	PuppetDB        CheckName = "puppetdb"
	StandIns        CheckName = "stand_ins"
	PuppetVersion   CheckName = "puppet_version"
	SameSetup       CheckName = "setup"
	Rehearsed       CheckName = "rehearsed"
	OtherRecordings CheckName = "other_recordings"
	HouseRules      CheckName = "house_rules"
)

var checkTitles = map[CheckName]string{
	Compiles: "compiles", Agrees: "keeps the fix", Reaches: "applies elsewhere", NoSideEffects: "no side effects",
	Acyclic: "no cycle", Deterministic: "deterministic", Idempotent: "idempotent", Succeeds: "a run can succeed",
	Validates: "passes validate_cmd", NothingAtRisk: "nothing at risk", Tried: "all of it was tried",
	Fleet: "safe for the fleet", Modules: "modules available", Plugins: "agent plugins", PuppetDB: "PuppetDB available",
	StandIns: "no stand-in decides", PuppetVersion: "the node's Puppet", SameSetup: "same set-up",
	OtherRecordings: "keeps the other fixes", HouseRules: "house rules",
}

// Title is the check in a few words.
func (n CheckName) Title() string { return cmp.Or(checkTitles[n], string(n)) }

// Candidate is one whole patch, with all that is known of it.
type Candidate struct {
	// ID is a digest of the patch.
	ID    string `json:"id"`
	Title string `json:"title"`
	// Why explains its rank.
	Why   string `json:"why,omitempty"`
	Scope string `json:"scope,omitempty"`
	// NodeOnly is set where it edits only data that no other node reads, and code that only such data turns on.
	NodeOnly bool `json:"-"`
	// IsPrecaution is set where it starts a file for this node only so that no other node changes.
	IsPrecaution bool `json:"-"`
	// IsForEach is set where several recorded nodes each get an edit of their own.
	IsForEach bool `json:"-"`
	// Patch is what `git apply` takes at the repo's root.
	Patch string `json:"-" mask:"-"`
	// PatchInUTF8 does the same, with a binary patch for each file whose lines JSON cannot hold.
	PatchInUTF8 string       `json:"patch,omitempty" mask:"-"`
	Files       source.Patch `json:"-" mask:"-"`
	Diff        []FileDiff   `json:"-"`
	Edits       []Edit       `json:"edits,omitempty"`
	// Captures lists the IDs of the changes that it is meant to capture.
	Captures []string `json:"captures,omitempty"`
	// Comments are those that the operator wrote into files, and that Puppet will not print.
	Comments []string `json:"comments,omitempty"`
	// Part is all that a shard of a review finds.
	Part *ShardPart `json:"-" mask:"-"`
	Analysis
}

// Edit is one step of a candidate, with the way from a changed line back to the place that it edits.
type Edit struct {
	Title   string        `json:"title"`
	Changes []string      `json:"changes,omitempty"`
	Path    []source.Step `json:"path,omitempty"`
}

// Analysis is what the checks of one patch have shown so far.
type Analysis struct {
	Verified bool    `json:"verified"`
	Verdict  Verdict `json:"verdict"`
	Checks   []Check `json:"checks"`
	// Restarts lists the services that the patch refreshes on the recorded node or, in a review, on any node.
	Restarts []string `json:"restarts"`
	// AffectedNodes never holds the recorded node. It is nil without a fleet, and until the fleet is compiled.
	AffectedNodes []string `json:"affected_nodes,omitzero"`
	// FleetSize counts the nodes that could be affected.
	FleetSize int `json:"fleet_size,omitempty"`
	// FleetCompiled counts those of them that were compiled with the patch. The rest were seen to read nothing that it changes.
	FleetCompiled int `json:"fleet_compiled,omitempty"`
	// Effects groups the nodes by what the patch does to them. The recorded node comes first, alone.
	Effects     []Effect     `json:"effects"`
	Findings    Findings     `json:"findings"`
	Notes       []Note       `json:"notes,omitempty"`
	Equivalents []Equivalent `json:"equivalents,omitempty"`
	Warnings    []string     `json:"warnings,omitempty"`
	Assumptions []string     `json:"assumptions,omitempty"`
	Rehearsal   *Rehearsal   `json:"rehearsal,omitempty"`
}

// Note is something in a reviewed patch that is probably not what its author meant. It blocks nothing.
type Note struct {
	// Kind is "unread_key" or "left_unmanaged".
	Kind     string          `json:"kind"`
	Summary  string          `json:"summary"`
	Location source.Location `json:"location"`
}

// Rehearsal is what came of trying a patch with real Puppet in a sandbox.
type Rehearsal struct {
	// Outcome is "passed", "failed", "replayed" where there were only faults to replay, or "not rehearsed".
	Outcome string   `json:"outcome"`
	Detail  string   `json:"detail"`
	LeftOut []string `json:"left_out,omitempty"`
}

// The outcomes of a Rehearsal that took place.
const (
	RehearsalPassed = "passed"
	RehearsalFailed = "failed"
	FaultsReplayed  = "replayed"
)

// Equivalent is a file that Puppet will rewrite once, to other bytes that should mean the same as the hot-fix.
type Equivalent struct {
	Path    string   `json:"path"`
	Rewrite FileDiff `json:"rewrite"`
	Assumed []string `json:"assumed,omitempty"`
}

// Effect is what a patch does to some nodes.
type Effect struct {
	Nodes    []string `json:"nodes" mask:"-"`
	Recorded bool     `json:"recorded_node,omitempty"`
	// Error is why they do not compile with the patch.
	Error string `json:"error,omitempty"`
	// Note says why there is nothing to compare.
	Note      string     `json:"note,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	Restarts  []string   `json:"restarts,omitempty"`
	// Acting has the references of the resources that are new or do something else. It is not masked, and never shown.
	Acting []string `json:"-" mask:"-"`
}

// Unchanged is whether the nodes are known to get the same catalog as before.
func (e Effect) Unchanged() bool { return e.Error == "" && e.Note == "" && len(e.Resources) == 0 }

// Resource is one resource that differs between two catalogs.
type Resource struct {
	Ref string `json:"resource"`
	// Action is "added", "removed" or "changed".
	Action     string    `json:"action"`
	Parameters []Value   `json:"parameters,omitempty"`
	Content    *FileDiff `json:"content,omitempty"`
}

// Findings sorts faults and unknowns by whose they are.
type Findings struct {
	Introduced []Finding `json:"introduced"`
	Fixed      []Finding `json:"mended"`
	Existing   []Finding `json:"already_there"`
}

// Finding is a fault, or something that could not be decided.
type Finding struct {
	Kind string `json:"kind"`
	// Verdict is Failed or Unknown.
	Verdict   Verdict           `json:"verdict"`
	Summary   string            `json:"summary"`
	Resources []string          `json:"resources,omitempty"`
	Locations []source.Location `json:"locations,omitempty"`
	// Witness tells, a line at a time, how to see the fault.
	Witness []string `json:"witness,omitempty"`
	// Picture shows the same for a fault of order.
	Picture *Picture `json:"-"`
	Remedy  string   `json:"remedy,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	// Rehearsal is the outcome of replaying the witness, if that was asked for.
	Rehearsal string `json:"rehearsal,omitempty"`
}

// Size counts the lines that the patch adds and removes.
func (c *Candidate) Size() (added, removed int) {
	for _, file := range c.Diff {
		plus, minus := file.Size()
		added += plus
		removed += minus
	}
	return added, removed
}

// Captured is whether the candidate, which may be nil, captures a change.
func (c *Candidate) Captured(change string) bool {
	return c != nil && slices.Contains(c.Captures, change)
}

// Conclude derives the overall verdict from the checks. While any is open, the patch is still being checked.
func (a *Analysis) Conclude() {
	a.Verdict = Proved
	for _, verdict := range []Verdict{Unknown, Failed, Checking} {
		if slices.ContainsFunc(a.Checks, func(c Check) bool { return c.Blocks() && c.Verdict == verdict }) {
			a.Verdict = verdict
		}
	}
	if len(a.Checks) == 0 {
		a.Verdict = Checking
	}
	a.Verified = a.Verdict == Proved
}

// Obstacle returns the check that most plainly keeps the patch from being verified, or nil.
func (a *Analysis) Obstacle() *Check {
	for _, verdict := range []Verdict{Failed, Unknown, Checking} {
		if i := slices.IndexFunc(a.Checks, func(c Check) bool { return c.Blocks() && c.Verdict == verdict }); i >= 0 {
			return &a.Checks[i]
		}
	}
	return nil
}

// Risks says what the patch would delete, replace or open up, as far as that is known yet.
func (a *Analysis) Risks() []string {
	for _, check := range a.Checks {
		if check.Name == NothingAtRisk && check.Blocks() && check.Summary != "" {
			return append([]string{check.Summary}, check.Details...)
		}
	}
	return nil
}

// Candidate returns the candidate with that ID, or nil.
func (r *Report) Candidate(id string) *Candidate {
	if i := slices.IndexFunc(r.Candidates, func(c Candidate) bool { return c.ID == id }); i >= 0 {
		return &r.Candidates[i]
	}
	return nil
}

// Uncaptured returns why no candidate captures a change, or nil.
func (r *Report) Uncaptured(change string) *Unexplained {
	if i := slices.IndexFunc(r.Unexplained, func(u Unexplained) bool { return u.Change == change }); i >= 0 {
		return &r.Unexplained[i]
	}
	return nil
}

// Left lists the changes that need code, and that a candidate does not capture whole. The candidate may be nil.
func (r *Report) Left(by *Candidate) []string {
	var left []string
	for _, change := range r.Changes {
		if change.Label.NeedsCode() && (!by.Captured(change.ID) || r.Uncaptured(change.ID) != nil) {
			left = append(left, change.ID)
		}
	}
	return left
}

// Captured counts the changes that need code, and those of them that a candidate captures whole. The candidate may be nil.
func (r *Report) Captured(by *Candidate) (captured, needed int) {
	for _, change := range r.Changes {
		if change.Label.NeedsCode() {
			needed++
		}
	}
	return needed - len(r.Left(by)), needed
}

// SettledBy is whether a candidate is verified and captures every change. With nil, it is whether nothing needs code.
func (r *Report) SettledBy(c *Candidate) bool {
	unlabelled := slices.ContainsFunc(r.Changes, func(change Change) bool { return change.Label == "" })
	return !unlabelled && len(r.Unexplained) == 0 && r.Left(c) == nil && (c == nil || c.Verified)
}
