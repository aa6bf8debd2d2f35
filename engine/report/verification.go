package report

import (
	"io"

	"repair/internal/source"
)

// Verification is what `repair verify` found out about one node.
type Verification struct {
	Node string `json:"node"`
	// Resources counts those that Puppet applies.
	Resources     int    `json:"resources"`
	Deterministic Answer `json:"deterministic"`
	Idempotent    Answer `json:"idempotent"`
	// Proved counts the resources for which both hold, and Decided those with no unknown verdict. Unproved has all but the proved.
	Proved   int        `json:"proved"`
	Decided  int        `json:"decided"`
	Unproved []Unproved `json:"unproved"`
	// Findings are faults, Unknowns what could not be decided, and Warnings advice.
	Findings    []Fault        `json:"findings"`
	Unknowns    []Fault        `json:"unknowns"`
	Warnings    []Fault        `json:"warnings"`
	Assumptions []string       `json:"assumptions"`
	Learned     []LearnedModel `json:"learned,omitempty"`
	// Notes say what stood in for the node, and why lists or fixes are missing.
	Notes []string `json:"notes"`
}

// Unproved is a resource with a verdict other than yes, with the reason and what would settle it.
type Unproved struct {
	Resource      string          `json:"resource"`
	Location      source.Location `json:"location"`
	Deterministic Answer          `json:"deterministic"`
	Idempotent    Answer          `json:"idempotent"`
	Reason        string          `json:"reason"`
	Remedy        string          `json:"remedy"`
	// Key is that of the finding, unknown or warning behind it.
	Key string `json:"key,omitempty"`
}

// Answer is "yes", "no" or "unknown".
type Answer string

// Verdict is the answer as the verdict of a check.
func (a Answer) Verdict() Verdict {
	switch a {
	case "yes":
		return Proved
	case "no":
		return Failed
	}
	return Unknown
}

// The kinds of fault that are treated in a way of their own.
const (
	CycleFault       = "cycle"
	OrderFault       = "order"
	IdempotenceFault = "idempotence"
	UndecidedFault   = "undecided"
)

// Fault is a finding, an unknown or a warning, with all that the verifier knows of it.
type Fault struct {
	Kind      string            `json:"kind"`
	Key       string            `json:"key"`
	Summary   string            `json:"summary"`
	Resources []string          `json:"resources"`
	Locations []source.Location `json:"locations"`
	// Path is one way round a cycle.
	Path []string `json:"path,omitempty"`
	// Latent is whether manifest order hides the fault today.
	Latent  bool     `json:"latent,omitempty"`
	Witness *Witness `json:"witness,omitempty"`
	Remedy  string   `json:"remedy,omitempty"`
	// Orderings are edges that may each fix it, and Given those that the graph has among its resources.
	Orderings []Ordering `json:"orderings,omitempty"`
	Given     []Ordering `json:"-"`
	// Fix is a verified patch. It has to apply, so it is cut short of secrets and not masked.
	Fix       string  `json:"fix,omitempty" mask:"-"`
	FixTitle  string  `json:"fix_title,omitempty"`
	Rehearsal *Replay `json:"rehearsal,omitempty"`
}

// Replay is what real Puppet made of a witness.
type Replay struct {
	Outcome string `json:"outcome"`
	Detail  string `json:"detail"`
}

// Ordering puts one resource before another.
type Ordering struct {
	First string `json:"first"`
	Then  string `json:"then"`
}

// Witness shows a fault: from Start, the Runs end differently, or the second of them changes something.
type Witness struct {
	Start      []Fact `json:"start"`
	NewMachine bool   `json:"new_machine"`
	Runs       []Run  `json:"runs"`
}

// Fact is the state of one thing on a machine.
type Fact struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Property string `json:"property"`
	Value    string `json:"value"`
	Text     string `json:"text"`
}

// Run is one Puppet run, cut down to the resources that matter.
type Run struct {
	Order   []string `json:"order"`
	Failed  string   `json:"failed,omitempty"`
	Why     string   `json:"why,omitempty"`
	Changed []string `json:"changed,omitempty"`
	End     []Fact   `json:"end,omitempty"`
}

// LearnedModel is the model of a command that was learned in a sandbox.
type LearnedModel struct {
	Resource string `json:"resource"`
	Script   string `json:"script,omitempty"`
	Guard    string `json:"guard,omitempty"`
	Runs     int    `json:"runs"`
	Checked  int    `json:"checked"`
}

// WriteJSON prints the result with the version of its format.
func (v *Verification) WriteJSON(w io.Writer) error {
	return writeJSON(w, struct {
		Format int `json:"format"`
		*Verification
	}{Format, v})
}
