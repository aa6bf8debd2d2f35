package verify

import (
	"slices"

	"repair/internal/source"
)

// Verdict answers one question about a catalog.
type Verdict string

// A verdict is proved, refuted with a witness, or unknown with the reason in Report.Unknowns.
const (
	Yes     Verdict = "yes"
	No      Verdict = "no"
	Unknown Verdict = "unknown"
)

// Kind classifies a Finding.
type Kind string

// The kinds in Report.Findings.
const (
	// Cycle is a dependency cycle: Puppet applies nothing.
	Cycle Kind = "cycle"
	// Order is an outcome that depends on an order which the graph leaves open.
	Order Kind = "order"
	// Idempotence is a second run that changes something or fails.
	Idempotence Kind = "idempotence"
	// Assertion is a postcondition that some run breaks.
	Assertion Kind = "assertion"
	// AlwaysFails is a run that fails from every starting state.
	AlwaysFails Kind = "always-fails"
)

// The kinds in Report.Unknowns.
const (
	// Opaque is a command, or a resource of some type, whose effect is not modelled.
	Opaque Kind = "opaque"
	// NoPackageList is a package whose files are not known.
	NoPackageList Kind = "no-package-list"
	// Undecided is a question that ran out of time or was too large.
	Undecided Kind = "undecided"
)

// The kinds in Report.Warnings.
const (
	// FailsWhenNew is a run that fails on a new machine, in every order.
	FailsWhenNew Kind = "fails-when-new"
	// NoRefresh is a service's configuration file whose changes do not reach the service.
	NoRefresh Kind = "no-refresh"
	// InstallScript is a resource that seems to need what a package's install script makes, and does not wait for the package.
	InstallScript Kind = "install-script"
	// MissingDirectory is a directory that resources write into, and that nothing is known to make.
	MissingDirectory Kind = "missing-directory"
	// ServiceWrites is a recursive file resource that corrects what a running service writes.
	ServiceWrites Kind = "service-writes"
	// LateFact is a resource that depends on a fact which only the first run brings about.
	LateFact Kind = "late-fact"
	// LostRefresh is a refresh that ends in a class which holds no resource.
	LostRefresh Kind = "lost-refresh"
)

// Report is what the analysis found out about one catalog. Its lists are in a stable order.
type Report struct {
	Deterministic Verdict `json:"deterministic"`
	Idempotent    Verdict `json:"idempotent"`
	// Resources counts those that Puppet applies. Both verdicts are proved for each that is not in Unproved.
	Resources int        `json:"resources"`
	Unproved  []Unproved `json:"unproved"`
	// Findings are faults, each with a witness.
	Findings []Finding `json:"findings"`
	// Unknowns say what could not be decided, and why.
	Unknowns []Finding `json:"unknowns"`
	// Warnings are advice. Only ServiceWrites and LateFact bear on a verdict: they leave idempotence open.
	Warnings []Finding `json:"warnings"`
	// Assumptions are those that the verdicts rest on.
	Assumptions []string `json:"assumptions"`
	// Needs are what the verdicts take to exist, although neither the catalog nor the base system is known to provide it.
	Needs []Need `json:"-"`
	// Learned are the models that the verdicts rest on and that came from running commands. Analyze runs nothing and leaves it empty.
	Learned []Learned `json:"learned,omitempty"`

	// unproved has the place of each resource in Unproved.
	unproved map[string]int
}

// Learned is the model of an exec, or of a package's install scripts, as Options.Script and Options.Guard gave it.
type Learned struct {
	Resource string `json:"resource"`
	// Script and Guard are left out where they may hold a secret.
	Script string `json:"script,omitempty"`
	Guard  string `json:"guard,omitempty"`
	// Runs counts the states that it was learned from, and Checked the others that it was then found to hold on.
	Runs    int `json:"runs"`
	Checked int `json:"checked"`
}

// Finding is one fault, unknown or warning.
type Finding struct {
	Kind Kind `json:"kind"`
	// Key names the same item in the report of an edited catalog. It holds neither line numbers nor content.
	Key string `json:"key"`
	// Summary is one sentence for the operator.
	Summary string `json:"summary"`
	// Resources are references. Those of a cycle begin with its Path.
	Resources []string `json:"resources"`
	// Locations has the place where each of Resources is declared.
	Locations []source.Location `json:"locations"`
	// Path is one way round a cycle: each comes before the next, and the last before the first.
	Path []string `json:"path,omitempty"`
	// Latent is whether manifest order hides the fault today.
	Latent  bool     `json:"latent,omitempty"`
	Witness *Witness `json:"witness,omitempty"`
	// Remedy says what to do.
	Remedy string `json:"remedy,omitempty"`
	// Orderings are edges that may each fix the fault, best first.
	Orderings []Ordering `json:"orderings,omitempty"`
	// Fix is a re-verified patch. Analyze sees no code and leaves it empty.
	Fix string `json:"fix,omitempty"`
	// FixTitle says what the patch does.
	FixTitle string `json:"fix_title,omitempty"`
	// Rehearsal is what real Puppet made of the witness. Analyze runs nothing and leaves it nil.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
}

// Rehearsal is the replay of a witness in a sandbox.
type Rehearsal struct {
	Outcome string `json:"outcome"`
	// Detail says what was seen, or what stood in the way.
	Detail string `json:"detail"`
}

// The outcomes of a Rehearsal.
const (
	Reproduced    = "reproduced"
	NotReproduced = "not reproduced"
	NotRehearsed  = "not rehearsed"
)

// Ordering puts one resource before another.
type Ordering struct {
	First string `json:"first"`
	Then  string `json:"then"`
}

// Witness shows a fault: from Start, the Runs end differently, or the second of them is not quiet.
type Witness struct {
	// Start is the part of the starting state that matters.
	Start []Fact `json:"start"`
	// Lacks are the things that the runs use and that do not exist at the start, whether or not that matters.
	Lacks []Fact `json:"-"`
	// New is whether Start is a new machine, with only what the catalog needs from elsewhere.
	New bool `json:"new_machine"`
	// Runs are two orders from Start for an Order fault, and two runs in a row for an Idempotence fault.
	Runs []Run `json:"runs"`
}

// Fact is the state of one thing on a machine.
type Fact struct {
	// Kind is "path", "package", "user", "group", "service", "entry" (a part of the file Name) or "other".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Property is "state", or an attribute such as "mode", "owner" or "content"; for an entry, its key.
	Property string `json:"property"`
	// Value is such as "absent", "directory", "installed" or "0644". It never holds a file's content.
	Value string `json:"value"`
	// Text is the fact as a phrase.
	Text string `json:"text"`
	// Resource is the reference of the resource that gives this content or entry, if one does.
	Resource string `json:"-"`
	// LinkTarget is set for the content of a link, and ModeBit where the fact is about one bit of a mode.
	LinkTarget string `json:"-"`
	ModeBit    uint32 `json:"-"`
}

// Run is one Puppet run, cut down to the resources that matter.
type Run struct {
	Order []string `json:"order"`
	// Failed is the first resource that fails, if any, and Why is its reason.
	Failed string `json:"failed,omitempty"`
	Why    string `json:"why,omitempty"`
	// Changed are the resources that report a change.
	Changed []string `json:"changed,omitempty"`
	// End is what differs from the other order at the end.
	End []Fact `json:"end,omitempty"`
}

// Faults are the items that keep a patch from being verified if it introduces them.
func (r *Report) Faults() []Finding {
	isAdvice := func(f Finding) bool { return f.Kind != ServiceWrites && f.Kind != LateFact }
	return slices.Concat(r.Findings, r.Unknowns, slices.DeleteFunc(slices.Clone(r.Warnings), isAdvice))
}
