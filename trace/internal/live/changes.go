package live

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
)

// Evidence is all that bears on the state outside files.
type Evidence struct {
	// Lines has one entry for each command.
	Lines []shell.Line
	// Recorded are the changes that the snapshots found.
	Recorded    []classify.Change
	Differences []Difference
	Last        agent.Readings
	Catalog     *catalog.Catalog
}

// typedEffect is an effect with the index of its command.
type typedEffect struct {
	shell.Effect
	command int
}

// Changes returns a change for each difference, and for each command whose effect neither a reading nor a file accounts for.
func Changes(e Evidence) []classify.Change {
	added := addedLines(e.Recorded)
	inFile := func(words []string) bool {
		return slices.ContainsFunc(added, func(line []string) bool { return holdsAll(line, words) })
	}
	effects := slices.DeleteFunc(e.effects(), func(effect typedEffect) bool { return inFile(effect.Words) })
	var changes []classify.Change
	accounted := make([]bool, len(effects))
	for _, d := range e.Differences {
		name := shell.Tokens(d.title)
		change := classify.Change{Change: d.change(e.Catalog, e.lastNaming(name, nil) != classify.NoCommand)}
		change.During = e.lastNaming(name, shell.Understood)
		words := append(wordsOf(d.title, d.before, d.after), strings.ToLower(d.Type))
		for i, effect := range effects {
			if holdsAll(words, effect.Words) {
				accounted[i] = true
				change.During = max(change.During, effect.command)
			}
		}
		byOperator := change.During != classify.NoCommand
		switch {
		case !d.declared() && !d.after.Absent && inFile(name):
			change.Noise = reason.NoiseSetInFile.With().String()
		case byOperator:
		case !d.declared() && d.cameOrWent():
			change.Background = len(effects) == 0
		case !d.declared() || !slices.ContainsFunc(d.changed, d.isPuppets):
			change.Noise = reason.NoiseChangedByItself.With().String()
		}
		changes = append(changes, change)
	}
	for i, effect := range effects {
		change := effect.change()
		listed := slices.ContainsFunc(changes, func(c classify.Change) bool { return c.String() == change.String() })
		if !accounted[i] && !listed && !e.wasSetAlready(effect) {
			changes = append(changes, change)
		}
	}
	return changes
}

// isPuppets reports whether Puppet manages a property, or could. Any other is a figure that the provider only reports.
func (d Difference) isPuppets(name string) bool {
	return d.after.Properties[name].Managed || d.cameOrWent() || d.settable(name)
}

func (t typedEffect) change() classify.Change {
	after := &diffmodel.State{Attrs: map[string]string{"changes": t.Subject}}
	change := diffmodel.Change{Kind: diffmodel.Unread, Name: t.Call, Before: &diffmodel.State{Absent: true}, After: after}
	return classify.Change{Change: change, During: t.command}
}

// effects lists those of all commands, with only the last for each setting.
func (e Evidence) effects() []typedEffect {
	var effects []typedEffect
	for command, line := range e.Lines {
		for _, effect := range line.Effects {
			effects = slices.DeleteFunc(effects, func(earlier typedEffect) bool { return effect.Setting != "" && earlier.Setting == effect.Setting })
			effects = append(effects, typedEffect{effect, command})
		}
	}
	return effects
}

// lastNaming is the last command with a call that has all the words. skip, if set, leaves programs out.
func (e Evidence) lastNaming(words []string, skip func(program string) bool) int {
	for command, line := range slices.Backward(e.Lines) {
		for _, call := range line.Calls {
			if (skip == nil || !skip(call[0])) && holdsAll(shell.Tokens(strings.Join(call[1:], " ")), words) {
				return command
			}
		}
		if skip == nil && slices.ContainsFunc(line.Effects, func(effect shell.Effect) bool { return holdsAll(effect.Words, words) }) {
			return command
		}
	}
	return classify.NoCommand
}

// wasSetAlready reports whether a reading has the value that a command gave a setting.
func (e Evidence) wasSetAlready(effect typedEffect) bool {
	if effect.Setting == "" {
		return false
	}
	for _, read := range e.Last {
		for title, reading := range read.Resources {
			if holdsAll(wordsOf(title, reading), effect.Words) {
				return true
			}
		}
	}
	return false
}

// addedLines has the tokens of each line, but for comments, that the fix added to a file.
func addedLines(changes []classify.Change) (lines [][]string) {
	for _, c := range changes {
		if c.Noise != "" || c.Background || c.Before == nil || c.Before.Withheld != "" {
			continue
		}
		old := map[string]bool{}
		for _, line := range diff.Lines(string(c.Before.Content)) {
			old[line] = true
		}
		for _, line := range diff.Lines(string(c.After.Content)) {
			if !old[line] && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				lines = append(lines, shell.Tokens(line))
			}
		}
	}
	return lines
}

// holdsAll is false for no words, since those identify nothing.
func holdsAll(text, words []string) bool {
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(text, word) })
}
