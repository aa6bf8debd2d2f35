package propose

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/synth/internal/code"
	"repair/synth/internal/guess"
)

// unrelated is the distance of a name for which nothing speaks.
const unrelated = 40

func nameDistance(name string, lines []string) int {
	name = name[strings.LastIndex(name, ":")+1:]
	words, distance := strings.Split(name, "_"), unrelated
	for _, line := range lines {
		shared := 0
		for _, word := range words {
			if len(word) > 2 && guess.Mentions(line, word) {
				shared++
			}
		}
		key := guess.Squash(firstWord.FindString(line))
		switch {
		case key == guess.Squash(name):
			return 0
		case len(name) > 2 && guess.Mentions(line, name), len(key) > 3 && guess.Mentions(name, key):
			distance = min(distance, 6)
		case shared > 0:
			distance = min(distance, 30-20*shared/len(words))
		}
	}
	return distance
}

func hintDistance(name string, hints map[string]int) int {
	if distance, ok := hints[strings.TrimLeft(name, "_")]; ok {
		return distance
	}
	return unrelated
}

var variableName = regexp.MustCompile(`(?:[@$]\{?|::|['"])_*([a-z]\w*)`)

// hints finds the variables that templates use close to where they print the words of the changed lines.
func (p *Proposer) hints(found []slot, lines []string) map[string]int {
	const reach = 4
	var patterns []string
	for _, line := range lines {
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '=' }) {
			if firstWord.MatchString(word) {
				patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(word, "")))
			}
		}
	}
	hints := map[string]int{}
	if len(patterns) == 0 {
		return hints
	}
	printed := regexp.MustCompile(`(?:^|[\s>"'])(?:` + strings.Join(patterns, "|") + `)(?:$|[\s<="'])`)
	for _, file := range p.templatesNear(found) {
		text := diff.Lines(string(p.tree.Read(file)))
		for at, line := range text {
			if !printed.MatchString(line) || strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			for up := 0; up <= min(at, reach); up++ {
				for _, match := range variableName.FindAllStringSubmatch(text[at-up], -1) {
					hints[match[1]] = min(hintDistance(match[1], hints), 1+3*up)
				}
			}
		}
	}
	return hints
}

// readings are the leads that come from matching an added line against the source of the templates.
func (p *Proposer) readings(found []slot, change *guess.Change) (leads []Lead) {
	const mostLines = 3
	for _, file := range p.templatesNear(found) {
		for _, line := range change.Added[:min(len(change.Added), mostLines)] {
			for _, match := range guess.Read(string(p.tree.Read(file)), line.Text) {
				if settings := settingsFor(found, match); settings != nil {
					leads = append(leads, Lead{settings: settings, doubt: guess.Patterned + 6})
				}
			}
		}
	}
	return leads
}

// settingsFor gives each parameter behind a match one value, since no edit can give it two: that of the variable
// whose name is closest to its own.
func settingsFor(found []slot, match []guess.Reading) (settings []setting) {
	length := func(r guess.Reading) int { return len(strings.TrimLeft(r.Variable, "_")) }
	for _, reading := range match {
		o := parameterBehind(found, reading.Variable)
		if o == nil || secret.IsName(o.Name) {
			continue
		}
		rivals := slices.DeleteFunc(slices.Clone(match), func(r guess.Reading) bool { return parameterBehind(found, r.Variable) != o })
		if slices.MinFunc(rivals, func(a, b guess.Reading) int { return length(a) - length(b) }).Variable == reading.Variable {
			settings = append(settings, setting{o, reading.Applied(o.Value)})
		}
	}
	return settings
}

// parameterBehind finds the parameter that a template's variable is called after, as _name and name_list are after name.
func parameterBehind(found []slot, variable string) (best *catalog.Origin) {
	for _, s := range found {
		o := s.origin
		if o.Kind == catalog.Parameter && strings.HasPrefix(strings.TrimLeft(variable, "_")+"_", o.Name+"_") && (best == nil || len(o.Name) > len(best.Name)) {
			best = o
		}
	}
	return best
}

// templatesNear lists the templates of the modules whose parameters are in reach, rendered or not.
func (p *Proposer) templatesNear(found []slot) []string {
	var modules, files []string
	for _, s := range found {
		module := code.Module(p.declaration(p.catalog.Resource(s.origin.Resource)).Definition.File)
		if module != "" && !slices.Contains(modules, module) {
			modules, files = append(modules, module), append(files, p.tree.Files(module+"/templates")...)
		}
	}
	return files
}
