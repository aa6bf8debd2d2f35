package learn

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"repair/internal/secret"

	"repair/internal/sandbox"
)

const (
	// nothing is the script of a command that has no effect which matters.
	nothing = "true"
	// maxText is the size of the longest text that a model spells out, and maxScript that of the longest that the verifier reads.
	maxText   = 4 << 10
	maxScript = 16 << 10
)

// quote writes a text as one word. A text with a NUL, which no word can hold, is known by its digest alone.
func quote(text string) string {
	word, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return digest([]byte(text))
	}
	return word
}

// holdsSecret looks at a script, and at each of its words without the quoting, whose escapes would hide where lines start.
func holdsSecret(script string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || secret.Mask(script) != script {
		return true
	}
	for node := range syntax.Preorder(file) {
		if word, ok := node.(*syntax.Word); ok {
			if text, err := expand.Literal(&expand.Config{}, word); err != nil || secret.Mask(text) != text {
				return true
			}
		}
	}
	return false
}

func isPlain(text string) bool {
	return len(text) <= maxText && utf8.ValidString(text) && !strings.ContainsAny(text, "\x00\r")
}

func lineTest(name, line string) string { return "grep -qxF -e " + quote(line) + " " + quote(name) }

func textTest(name, text string) string {
	return "printf %s " + quote(text) + " | cmp -s - " + quote(name)
}

func accountTest(account string) string {
	if user, isUser := strings.CutPrefix(account, userPrefix); isUser {
		return "id -u " + quote(user)
	}
	return "getent group " + quote(strings.TrimPrefix(account, groupPrefix))
}

// write turns the trees into scripts.
func (s *study) write(m *model, guard, command *decision) error {
	for _, e := range command.effects() {
		if s.guarded[e.name] && e.op != makeOther && (!isPlain(e.text) || s.ownOutput(e.name).Large) {
			return errors.New("a guard reads " + e.name + ", whose content is too long for a model")
		}
	}
	m.Script = command.statement()
	if guard != nil {
		m.Guard = guard.condition()
	}
	if max(len(m.Script), len(m.Guard)) > maxScript {
		return errors.New("its model would be too long")
	}
	return nil
}

func (d *decision) effects() []*effect {
	if d.test != nil {
		return slices.Concat(d.yes.effects(), d.no.effects())
	}
	outcome, _ := d.leaf.(success)
	return outcome.effects
}

func (d *decision) statement() string {
	if d.test == nil {
		return d.leaf.script()
	}
	return "if " + d.test.script + "; then " + d.yes.statement() + "; else " + d.no.statement() + "; fi"
}

func (d *decision) condition() string {
	if d.test == nil {
		return d.leaf.script()
	}
	switch {
	case d.yes.leaf == answer(true) && d.no.leaf == answer(false):
		return d.test.script
	case d.yes.leaf == answer(false) && d.no.leaf == answer(true):
		return "! " + d.test.script
	}
	return fmt.Sprintf("( %s && ( %s ) ) || ( ! %[1]s && ( %[3]s ) )", d.test.script, d.yes.condition(), d.no.condition())
}

// script makes groups, then users, then what it reads from other files, and removes last, since a source may be among that.
func (o success) script() string {
	phase := func(e *effect) int {
		switch {
		case isAccount(e.name):
			return 0
		case e.kind == sandbox.Directory && e.op != remove:
			return 1
		case e.source != "" || e.others != nil:
			return 2
		case e.op != remove:
			return 3
		}
		return 4
	}
	var steps []string
	for _, e := range slices.SortedStableFunc(slices.Values(o.effects), func(a, b *effect) int { return cmp.Compare(phase(a), phase(b)) }) {
		steps = append(steps, o.steps(e)...)
	}
	return cmp.Or(strings.Join(steps, " && "), nothing)
}

// literal is a text for printf. One that is long or binary is known by its digest alone.
func literal(text string) string {
	if !isPlain(text) {
		text = digest([]byte(text)) + "\n"
	}
	return "printf %s " + quote(text)
}

func (s *study) steps(e *effect) (steps []string) {
	name := quote(e.name)
	fresh, always := s.settings(e)
	create := func(first string) {
		steps = append(steps, "{ test -e "+name+" || { "+strings.Join(append([]string{first}, fresh...), " && ")+"; }; }")
	}
	switch {
	case e.op == keep:
	case e.op == remove:
		return []string{"rm -rf " + name}
	case isAccount(e.name):
		return []string{"{ " + accountTest(e.name) + " || " + s.addAccount(e) + "; }"}
	case e.kind == sandbox.Link:
		return []string{"ln -sfn " + quote(e.text) + " " + name}
	case e.kind == sandbox.Directory:
		create("mkdir " + name)
	case e.op == seed:
		create(literal(e.text) + " >" + name)
	case fresh != nil:
		create("touch " + name)
	}
	switch e.op {
	case write:
		steps = append(steps, literal(e.text)+" >"+name)
	case extend:
		steps = append(steps, literal(e.text)+" >>"+name)
	case duplicate:
		steps = append(steps, "cat "+quote(e.source)+" >"+name)
	case derive: // It differs wherever its sources do, and has the lines that it was seen to have.
		first := "true"
		if e.source != "" {
			first = "cat " + quote(e.source)
		}
		steps = append(steps, first+" >"+name, literal(cmp.Or(e.text, "derived\n"))+" >>"+name)
		for _, other := range e.others {
			steps = append(steps, "{ "+textTest(other, s.pivot.before(other).Text)+" || "+literal("from another "+other+"\n")+" >>"+name+"; }")
		}
	case edit:
		for _, line := range e.dropped {
			steps = append(steps, "sed -Ei "+quote("/^"+strings.ReplaceAll(regexp.QuoteMeta(line), "/", `\/`)+"$/d")+" "+name)
		}
		for _, line := range e.added {
			steps = append(steps, "{ "+lineTest(e.name, line)+" || "+literal(line+"\n")+" >>"+name+"; }")
		}
	}
	if e.op == keep && always != nil {
		return []string{"{ ! test -e " + name + " || { " + strings.Join(always, " && ") + "; }; }"}
	}
	return append(steps, always...)
}

// settings are the commands that set the mode and the owners: on what is new, and in any case.
func (s *study) settings(e *effect) (fresh, always []string) {
	usual := [3]uint32{0o644, 0, 0}
	if e.kind == sandbox.Directory {
		usual[0] = 0o755
	}
	plainly := s.asRoot && s.resource.Param("umask") == nil && s.resource.Param("group") == nil
	commands := [3]string{
		fmt.Sprintf("chmod %04o", e.attributes[0].value),
		"chown " + quote(s.seenAccounts.Users.Name(e.attributes[1].value)),
		"chgrp " + quote(s.seenAccounts.Groups.Name(e.attributes[2].value)),
	}
	for i, a := range e.attributes {
		switch command := commands[i] + " " + quote(e.name); {
		case a.always:
			always = append(always, command)
		case a.known && (a.value != usual[i] || !plainly):
			fresh = append(fresh, command)
		}
	}
	return fresh, always
}

func (s *study) addAccount(e *effect) string {
	if group, isGroup := strings.CutPrefix(e.name, groupPrefix); isGroup {
		return "groupadd " + quote(group)
	}
	groups := s.seenAccounts.Groups
	return "useradd -g " + quote(groups.Name(groups.ID(e.text))) + " " + quote(strings.TrimPrefix(e.name, userPrefix))
}
