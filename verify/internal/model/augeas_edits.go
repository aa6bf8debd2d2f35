package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// treeChange is a command of an augeas resource. For ins, the path is that of the node beside the new one, and the value is its label.
type treeChange struct {
	verb  string
	path  treePath
	value string
	// text is the path as it is written, with the context.
	text string
}

// treeEdit is all that an augeas resource does.
type treeEdit struct {
	changes []treeChange
	// goal is the change that its onlyif asks for. Once that has been made, none is.
	goal *treeChange
	// unclear says why it has no model.
	unclear string
}

var (
	sameVerbs     = map[string]string{"remove": "rm", "insert": "ins", "clear": "set"}
	matchesNone   = regexp.MustCompile(`^size\s*(==\s*0|<\s*1)$`)
	matchesSome   = regexp.MustCompile(`^size\s*(!=\s*0|>\s*0|>=\s*1)$`)
	leadingString = regexp.MustCompile(`^(?:'((?:[^\\']|\\.)*)'|"((?:[^\\"]|\\.)*)"|(\S*))`)
)

func readTreeEdit(r *Resource) *treeEdit {
	context := r.Text("context")
	if context == "" {
		context = "/files" + r.Text("incl")
	}
	e := &treeEdit{}
	for line := range strings.Lines(strings.Join(r.Texts("changes"), "\n")) {
		if strings.TrimSpace(line) != "" {
			e.changes = append(e.changes, readTreeChange(context, line))
		}
	}
	isUnread := func(c treeChange) bool {
		return c.path == nil || !slices.Contains([]string{"set", "touch", "rm", "ins"}, c.verb)
	}
	switch {
	case r.Flag("force", false) || cmp.Or(r.Text("root"), "/") != "/":
		e.unclear = "force and root are not modelled"
	case slices.ContainsFunc(e.changes, isUnread):
		e.unclear = "only set, clear, touch, rm and ins are modelled, on paths that count or compare one value"
	case r.Text("onlyif") != "":
		e.readGuard(readTreeChange(context, r.Text("onlyif")))
	case !e.leavesItselfDone():
		e.unclear = "a second run may find other nodes than the first"
	}
	return e
}

func readTreeChange(context, line string) treeChange {
	verb, at, argument := augeasWords(line)
	c := treeChange{verb: cmp.Or(sameVerbs[verb], verb), value: argument}
	switch c.verb {
	case "ins":
		c.value = at
		_, at, _ = augeasWords(argument)
	case "set":
		c.value = firstString(argument)
	}
	c.text = strings.TrimSuffix(at, "/")
	if !strings.HasPrefix(at, "/") {
		c.text = strings.TrimSuffix(context, "/") + "/" + c.text
	}
	c.path = parseTreePath(c.text)
	return c
}

// augeasWords splits a change, minding blanks within brackets and quotes.
func augeasWords(line string) (verb, at, argument string) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.TrimSpace(rest)
	depth, quoted := 0, false
	for i, c := range rest {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case depth == 0 && (c == '"' || c == '\''):
			quoted = !quoted
		case c == ' ' && depth == 0 && !quoted && rest[i-1] != '\\':
			return verb, strings.Trim(rest[:i], `"'`), strings.TrimSpace(rest[i:])
		}
	}
	return verb, strings.Trim(rest, `"'`), ""
}

// firstString reads a value as Puppet does, which drops what follows an unquoted word.
func firstString(text string) string {
	return strings.Join(leadingString.FindStringSubmatch(text)[1:], "")
}

// leavesItselfDone is whether each path leads to the same node again, and no change disturbs another.
func (e *treeEdit) leavesItselfDone() bool {
	for i, c := range e.changes {
		if c.verb == "ins" || !c.isFoundAgain(e.changes[:i+1]) {
			return false
		}
		for _, other := range e.changes {
			if c.undoes(other) || slices.ContainsFunc(other.path.conditions(), c.breaks) {
				return false
			}
		}
	}
	return true
}

// isFoundAgain is whether the changes so far make each node on the way such that the path finds it.
func (c treeChange) isFoundAgain(soFar []treeChange) bool {
	if c.verb == "rm" {
		return !slices.ContainsFunc(c.path, treeStep.counts)
	}
	for i, step := range c.path {
		node := c.path[:i+1]
		first := soFar[slices.IndexFunc(soFar, func(other treeChange) bool { return node.holds(other.path) })]
		previous := node.previous()
		makesPrevious := func(other treeChange) bool { return other.verb != "rm" && previous.holds(other.path) }
		switch {
		case step.label == anyLabel || step.appends():
			return false
		case step.key != "" && (first.verb != "set" || first.value != step.value || !slices.Equal(first.path, node.tested())):
			return false
		case previous != nil && !slices.ContainsFunc(soFar, makesPrevious):
			return false
		}
	}
	return true
}

// readGuard takes an onlyif which the changes themselves make false.
func (e *treeEdit) readGuard(guard treeChange) {
	wanted, isDifferent := strings.CutPrefix(guard.value, "!=")
	removes := func(c treeChange) bool { return c.verb == "rm" }
	switch {
	case guard.path == nil:
	case guard.verb == "match" && matchesSome.MatchString(guard.value):
		if len(e.changes) == 1 && removes(e.changes[0]) && slices.Equal(e.changes[0].path, guard.path) && e.leavesItselfDone() {
			return
		}
	case slices.ContainsFunc(e.changes, removes):
	case guard.verb == "match" && matchesNone.MatchString(guard.value):
		e.goal = &treeChange{verb: "touch", path: guard.path, text: guard.text}
	case guard.verb == "get" && isDifferent:
		e.goal = &treeChange{verb: "set", path: guard.path, text: guard.text, value: firstString(strings.TrimSpace(wanted))}
	}
	if e.goal == nil || !e.reachesGoal() {
		e.unclear = "its changes are not seen to make its onlyif false"
		return
	}
	e.nameNewNode()
}

func (e *treeEdit) reachesGoal() bool {
	goal := e.goal.path
	end, above := goal[len(goal)-1], goal[:len(goal)-1]
	isPlain := func(step treeStep) bool { return step.key == "" && !step.counts() && step.label != anyLabel }
	switch {
	case slices.ContainsFunc(above, func(step treeStep) bool { return !isPlain(step) }):
		return false
	case e.goal.verb == "set":
		return isPlain(end) && e.leaves(goal, e.goal.value)
	case end.key != "":
		node := goal.tested()
		node[len(above)] = treeStep{label: end.label}
		return !end.isNumbered() && e.leaves(node, end.value)
	}
	return isPlain(end) && slices.ContainsFunc(e.changes, func(c treeChange) bool { return c.verb != "ins" && goal.holds(c.path) })
}

// leaves is whether the last change that may set some such node gives it a value. The path has no conditions.
func (e *treeEdit) leaves(node treePath, value string) bool {
	hasLabel := func(wanted, step treeStep) bool { return wanted.label == anyLabel || wanted.label == step.label }
	for _, c := range slices.Backward(e.changes) {
		if c.verb == "set" && node.mayBe(c.path) {
			return c.value == value && slices.EqualFunc(node, c.path, hasLabel)
		}
	}
	return false
}

// nameNewNode gives the node that the first change appends the condition of the goal, which tells it from those that others append.
func (e *treeEdit) nameNewNode() {
	level := len(e.goal.path) - 1
	above, name, first := e.goal.path[:level], e.goal.path[level], e.changes[0]
	if name.key == "" || first.verb == "ins" || len(first.path) <= level || !first.path[level].appends() {
		return
	}
	again := first.path[level]
	if again.position == afterLast {
		again.position = lastNode
	}
	newNode := append(slices.Clone(above), again)
	if !above.holds(first.path) || slices.ContainsFunc(e.changes[1:], func(c treeChange) bool { return !newNode.holds(c.path) }) {
		return
	}
	for _, c := range e.changes {
		c.path[level] = name
	}
}
