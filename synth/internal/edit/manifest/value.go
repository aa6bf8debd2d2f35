package manifest

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

type valueChange struct {
	node         *node
	old, changed any
}

// SetValue makes the expression whose AST node has this offset and length give another value. old is what it gives now:
// a literal array or hash is compared with it element by element, and those that are the same stay as written.
// Any expression that is not a literal is replaced whole.
func (e *Editor) SetValue(offset, length int, old, changed any) {
	n := e.file.expression(offset, length)
	if n == nil {
		e.fail(fmt.Errorf("there is no expression of %d bytes at byte %d", length, offset))
		return
	}
	if normal, err := splice.Normalize(old, checkOther); err == nil {
		old = normal
	}
	if n.parent.Kind == kindMinus && strings.HasPrefix(value.Text(old), "-") && n.Value.Value != nil {
		n = n.parent
	}
	e.setValue(n, old, e.checked(changed))
}

func (e *Editor) setValue(n *node, old, changed any) {
	i := slices.IndexFunc(e.values, func(change valueChange) bool { return change.node == n })
	if i < 0 {
		e.values = append(e.values, valueChange{n, old, changed})
		return
	}
	earlier := &e.values[i]
	if same(earlier.changed, changed) {
		return
	}
	merged, err := splice.Merge(old, earlier.changed, changed)
	// Old values differ where one expression is evaluated twice, and then it cannot serve both.
	if err != nil || !value.Equal(earlier.old, old) {
		e.fail(source.ErrOverlap)
		return
	}
	earlier.changed = merged
}

func (p *pass) setValue(n *node, old, changed any) {
	if same(old, changed) || p.setList(n, old, changed) || p.setHash(n, old, changed) || p.setInterpolated(n, changed) {
		return
	}
	text, isText := meaning(changed).(string)
	if was, ok := p.literal(n).(string); ok && isText && n.isString() && !p.becomesHeredoc(n, was, text) {
		if _, err := p.runsOf(n); err == nil {
			p.setText(n, was, text)
			return
		}
	}
	if earlier, ok := p.replaced[n]; ok {
		if !same(earlier, changed) {
			p.fail(source.ErrOverlap)
		}
		return
	}
	p.replaced[n] = changed
	p.rewrite(n.span, func() string { return p.format(changed, p.placeOf(n)) })
}

func (p *pass) becomesHeredoc(n *node, was, text string) bool {
	return n.Kind != kindHeredoc && !strings.Contains(was, "\n") && p.placeOf(n).endsLine && p.style.suitsHeredoc(text)
}

// setInterpolated handles an expression that is all of an interpolation, where a number or a word would name a variable.
func (p *pass) setInterpolated(n *node, changed any) bool {
	if n.parent.Kind != kindText {
		return false
	}
	whole := n.parent.parent
	if whole.Role == "text_expr" {
		whole = whole.parent
	}
	if edit := p.textEdit(whole); edit != nil {
		index := max(0, slices.IndexFunc(edit.runs, func(r Run) bool { return holds(r.Interpolation, n.span.Start) }))
		run := edit.runs[index]
		if code, ok := meaning(changed).(Code); ok {
			p.freeze(run, "")
			added := splice.Replacement{From: len(run.Text), To: len(run.Text), Text: "${" + braced(string(code)) + "}", Code: true}
			edit.replacements[index] = append(edit.replacements[index], added)
		} else {
			p.freeze(run, value.Text(changed))
		}
	}
	return true
}

// braced is code as it is written between ${ and }.
func braced(code string) string {
	if name, ok := strings.CutPrefix(code, "$"); ok && variableName.MatchString(name) {
		return name
	}
	return code
}

// listEdit is the new order of a literal array or hash.
type listEdit struct {
	origins []int
	fresh   []value.Entry // by position; arrays have no keys
	unwrap  bool          // a single element that is left stands without brackets
	set     bool          // a changed value has decided the order
}

func (p *pass) listEdit(n *node) *listEdit {
	edit, ok := p.lists[n]
	if !ok {
		edit = &listEdit{origins: sequence(len(n.children)), fresh: make([]value.Entry, len(n.children))}
		p.lists[n] = edit
		p.rewrite(n.span, func() string { return p.writeList(n, edit) })
	}
	return edit
}

func sequence(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

func (p *pass) arrange(n *node, origins []int, entries []value.Entry) {
	if slices.Equal(origins, sequence(len(n.children))) {
		return
	}
	edit := p.listEdit(n)
	if edit.set && (!slices.Equal(edit.origins, origins) || !value.Equal(value.Hash(edit.fresh), value.Hash(entries))) {
		p.fail(source.ErrOverlap)
	}
	edit.origins = origins
	edit.fresh = entries
	edit.set = true
}

func (p *pass) setList(n *node, old, changed any) bool {
	before, wasList := old.([]any)
	after, isList := changed.([]any)
	if !wasList || !isList || n.Kind != kindList {
		return false
	}
	before, after = p.foldSplat(n, before, after)
	if len(before) != len(n.children) {
		return false
	}
	plainBefore, _ := meaning(before).([]any)
	plainAfter, _ := meaning(after).([]any)
	origins := splice.Match(plainBefore, plainAfter)
	entries := make([]value.Entry, len(after))
	for j, i := range origins {
		entries[j].Value = after[j]
		if i != splice.Fresh {
			p.setValue(n.children[i], before[i], after[j])
		}
	}
	p.arrange(n, origins, entries)
	return true
}

// foldSplat puts the code of an array's splat in place of the elements that it gives, in after too if they are all still there.
func (p *pass) foldSplat(n *node, before, after []any) (foldedBefore, foldedAfter []any) {
	isSplat := func(child *node) bool { return child.Kind == "UnfoldExpression" }
	at := slices.IndexFunc(n.children, isSplat)
	if at < 0 {
		return before, after
	}
	count := len(before) - len(n.children) + 1
	if count < 0 || slices.ContainsFunc(n.children[at+1:], isSplat) {
		return nil, nil
	}
	code := []any{Code(p.Text(n.children[at].span))}
	foldedBefore = slices.Concat(before[:at], code, before[at+count:])
	foldedAfter = after
	if value.Equal(before[at:at+count], code) {
		return before, after
	}
	for k := range len(after) + 1 {
		j := (at + k) % (len(after) + 1)
		if j+count <= len(after) && value.Equal(after[j:j+count], before[at:at+count]) {
			return foldedBefore, slices.Concat(after[:j], code, after[j+count:])
		}
	}
	return foldedBefore, foldedAfter
}

func (p *pass) setHash(n *node, old, changed any) bool {
	before, wasHash := old.(value.Hash)
	after, isHash := changed.(value.Hash)
	if !wasHash || !isHash || n.Kind != kindHash || len(before) != len(n.children) || !strings.HasPrefix(p.Text(n.span), "{") ||
		slices.ContainsFunc(n.children, func(entry *node) bool { return entry.child("key").span.Len() == 0 }) {
		return false
	}
	origins := splice.MatchKeys(before, after)
	for j, i := range origins {
		if i != splice.Fresh {
			p.setValue(n.children[i].child("value"), before[i].Value, after[j].Value)
		}
	}
	p.arrange(n, origins, after)
	return true
}
