package synth

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"repair/internal/smt"
	"repair/synth/internal/propose"
)

// weigher turns ranks into the weights of soft constraints. One edit of a kind outweighs any number of a better kind, and so on
// through the fields of a rank.
type weigher struct{ base *big.Int }

// The digits of a weight, the least significant first. Those of the kinds follow.
const (
	placeDigit = iota
	detoursDigit
	editsDigit
	equivalentDigit
	kindDigits
)

// weigherFor makes each digit wide enough for the sum over some edits and goals.
func weigherFor(count int) weigher {
	const mostPerEdit = 1 << 10
	return weigher{big.NewInt(int64(count+1) * int64(max(count+1, mostPerEdit)))}
}

func (w weigher) digit(position, count int) *big.Int {
	weight := new(big.Int).Exp(w.base, big.NewInt(int64(position)), nil)
	return weight.Mul(weight, big.NewInt(int64(count)))
}

// Each kind has two digits, so that leaving out a comment can count as a little worse than writing it into a template.
func (w weigher) ofKind(kind propose.Kind, count int) *big.Int {
	return w.digit(kindDigits+2*int(kind), count)
}

func (w weigher) ofComment() *big.Int { return w.digit(kindDigits+2*int(propose.Lines)+1, 1) }

func (w weigher) ofChange() *big.Int { return w.ofKind(propose.ManyLines+1, 1) }

// ofEdit takes the edit's place in the list, which breaks ties so that the answer does not depend on the solver.
func (w weigher) ofEdit(rank propose.Rank, outOfScope, place int) *big.Int {
	weight := w.ofKind(rank.Kind, 1)
	weight.Add(weight, w.ofKind(propose.OutOfScope, outOfScope))
	if rank.Equivalent {
		weight.Add(weight, w.digit(equivalentDigit, 1))
	}
	weight.Add(weight, w.digit(editsDigit, rank.Edits))
	weight.Add(weight, w.digit(detoursDigit, rank.Detours))
	return weight.Add(weight, w.digit(placeDigit, place))
}

// choose has Z3 find the cheapest set of edits that captures the most changes, and holds none of the forbidden sets.
func (r *round) choose(ctx context.Context, st strategy, forbidden [][]*option) ([]*option, error) {
	var live []*option
	for _, o := range r.options {
		if st.only && !st.prefers(o) && !o.rejected && slices.Contains(r.Pinned, o.id()) {
			return nil, nil
		}
		if !o.rejected && len(o.covers) > 0 && !r.needlessLiteral(o) && (!st.only || st.prefers(o)) && r.mayChoose(o, st) {
			live = append(live, o)
		}
	}
	places := make(map[*option]int, len(r.options))
	for place, o := range r.options {
		places[o] = place
	}
	weights := weigherFor(len(r.options) + len(r.goalSets)*maxTextGoals)
	chosen := map[*option]bool{}
	for _, part := range independentParts(live, r.goalSets, forbidden) {
		result, err := r.answerTo(ctx, r.queryFor(part, st, weights, places))
		if err != nil || result.Status == smt.Unsat {
			return nil, err
		}
		for i, o := range part.options {
			chosen[o] = result.Bool(editName(i))
		}
	}
	return slices.DeleteFunc(live, func(o *option) bool { return !chosen[o] }), nil
}

func editName(index int) string { return fmt.Sprint("e", index) }

// queryFor names nothing outside the part, so that parts of one shape give one query.
func (r *round) queryFor(part *part, st strategy, weights weigher, places map[*option]int) smt.Query {
	var script strings.Builder
	var query smt.Query
	emit := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	changes, names := map[string]string{}, map[*option]string{}
	for _, s := range part.goalSets {
		if changes[s.change()] == "" {
			changes[s.change()] = fmt.Sprintf("c%d", len(changes))
			emit("(declare-const %s Bool) (assert-soft %[1]s :weight %d)", changes[s.change()], weights.ofChange())
		}
	}
	closers := map[*goal][]string{}
	for i, o := range part.options {
		names[o] = editName(i)
		query.Values = append(query.Values, names[o])
		rank, outOfScope := o.Rank, 0
		if st.prefers != nil && !st.prefers(o) {
			outOfScope = len(substantial(o.covers))
		}
		// Of several files that hold parts of a merged value, the node's own is not the source.
		if st.name == askSource && r.isOwn(o.Level) {
			rank.Detours++
		}
		weight := weights.ofEdit(rank, outOfScope, places[o]-places[part.options[0]])
		emit("(declare-const %s Bool) (assert-soft (not %[1]s) :weight %d)", names[o], weight)
		for _, g := range o.covers {
			closers[g] = append(closers[g], names[o])
			emit("(assert (=> %s %s))", names[o], changes[g.goalSet.change()])
		}
		if slices.Contains(r.Pinned, o.id()) {
			emit("(assert %s)", names[o])
		}
	}
	for _, s := range part.goalSets {
		for _, g := range s.goals {
			closing := strings.Join(closers[g], " ")
			if g.cosmetic {
				emit("(assert-soft (or false %s) :weight %d)", closing, weights.ofComment())
			} else {
				emit("(assert (=> %s (or false %s)))", changes[s.change()], closing)
			}
			emit("(assert ((_ at-most 1) false %s))", closing)
		}
	}
	for _, set := range part.forbidden {
		var terms []string
		for _, o := range set {
			terms = append(terms, names[o])
		}
		emit("(assert (not (and true %s)))", strings.Join(terms, " "))
	}
	query.Script = script.String()
	return query
}

// answerTo asks each query once in a round.
func (r *round) answerTo(ctx context.Context, query smt.Query) (smt.Result, error) {
	if result, known := r.answers[query.Script]; known {
		return result, nil
	}
	result, err := r.Solver.Check(ctx, query)
	if err != nil {
		return result, err
	}
	if result.Status == smt.Unknown {
		return result, fmt.Errorf("Z3 could not combine the edits: %s", result.Reason) //nolint:staticcheck // a name
	}
	r.answers[query.Script] = result
	return result, nil
}

// mayChoose keeps an edit of code for this node alone out of the plans that do not aim at that.
func (r *round) mayChoose(o *option, st strategy) bool {
	return !o.Tailored || st.isNarrow && st.prefers(o) || slices.Contains(r.Pinned, o.id())
}
