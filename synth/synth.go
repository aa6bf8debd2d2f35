// Package synth finds the edits to Puppet code that make its catalog agree with a hot-fix, and combines and ranks them.
// It proposes freely and confirms by compiling: every candidate has been compiled and compared with the changes.
package synth

import (
	"context"
	"strings"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/synth/internal/code"
)

// Problem is a hot-fix and the code that has to follow it.
type Problem struct {
	Puppet Puppet
	Solver smt.Solver
	// Dir is the root of the repo.
	Dir string
	// ReadOnly, if set, tells the files that no patch may edit, such as those of installed modules.
	ReadOnly    func(path string) bool
	Baseline    diffmodel.Baseline
	Assessments []diffmodel.Assessment
	// Others are the certnames of the other nodes, as far as they are known.
	Others []string
	// Scope is "node", "source" or the name of a Hiera level. Empty ranks as a maintainer would.
	Scope string
	// Scopes has a scope of their own for some changes, by their names or paths. Preferred is the team's, where Scope is empty.
	Scopes    map[string]string
	Preferred string
	// ForSeveral is set where other nodes had a fix too, so that the levels which they may share go first.
	ForSeveral bool
	// Overlay is a patch to search on top of. Baseline then has it too.
	Overlay source.Overlay
	// Limit is the most candidates to return, and Budget the longest to search. Zero means a default.
	Limit  int
	Budget time.Duration
	// Rotations are the new secrets that the operator has asked to have encrypted.
	Rotations []Rotation
	// Fields are values for the keys of new members, by name, where the hot-fix does not show them.
	Fields map[string]string
	// Pinned are the IDs of edits that every candidate has to make.
	Pinned []string
	// Progress, if set, is told what the search is doing. It may be called from several goroutines.
	Progress func(string)
	// Early, if set, is given the first patch that has compiled, while the search goes on for better ones.
	// It is called once at most, and the final result may rank another patch first.
	Early func(*Result)
}

// Result is what a search found.
type Result struct {
	// Candidates are ranked, best first.
	Candidates  []Candidate
	Unexplained []Unexplained
	// Questions are the fields without which no patch could add a member to the repo's own data.
	Questions []Question
	// NotTried says what was left when the budget ran out.
	NotTried []reason.Reason
	// Choices are the edits that could capture each change, best first.
	Choices map[string][]Edit
}

// Candidate is one whole patch.
type Candidate struct {
	// Title says what and where, and Why explains the rank.
	Title, Why string
	Scope      Scope
	// IsPrecaution is set where it starts a file for this node only so that no other node changes.
	IsPrecaution bool
	// IsForEach is set by a caller who has joined the patches for several nodes.
	IsForEach bool
	Patch     source.Patch
	Edits     []Edit
	// Captures names the changes that the patch captures.
	Captures []string
	// Remainders are the lines that it leaves of some of those.
	Remainders []Remainder
	Warnings   []reason.Reason
	// Comments are those that the operator wrote into files and that Puppet will not print.
	Comments []string
	// Catalog is the patched code's, with its graph.
	Catalog *catalog.Catalog
}

// Edit is one decision within a patch.
type Edit struct {
	// ID is the same in every search on the same code.
	ID, Title string
	Changes   []string
	// Path leads from the changed bytes to the place of the edit.
	Path []source.Step
}

// Unexplained is a change, or a part of one, that no candidate captures.
type Unexplained struct {
	Change string
	Reason reason.Reason
	// Details add to the reason, and Remedies say what to do.
	Details, Remedies []reason.Reason
	// Reverted is whether the next Puppet run undoes it.
	Reverted bool
}

// Explanation is the reason with its details, and with secrets masked.
func (u Unexplained) Explanation() string {
	return secret.Mask(strings.Join(append([]string{u.Reason.String()}, reason.Words(u.Details)...), "; "))
}

// Advice is the remedies as one text.
func (u Unexplained) Advice() string { return strings.Join(reason.Words(u.Remedies), " ") }

// Puppet compiles the code for the hot-fixed node. A fault in the code is a *catalog.CompileError.
type Puppet interface {
	Compile(ctx context.Context, overlay source.Overlay, options catalog.Options) (*catalog.Catalog, error)
	code.Parser
	Node() catalog.Node
}
