package propose

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/guess"
)

// Flags guesses which value guards the declaration of a resource that the catalog lacks.
func (p *Proposer) Flags(gap diffmodel.Gap) []Lead {
	var leads []Lead
	words := slices.DeleteFunc(strings.Split(gap.Name, "/"), func(word string) bool { return len(word) < 3 || word == "etc" || word == "var" })
	for _, conditional := range p.trace.Conditionals {
		text := p.guarded(conditional)
		shared := 0
		for _, word := range words {
			if strings.Contains(text, word) {
				shared++
			}
		}
		if strings.Contains(text, strings.TrimSuffix(path.Base(gap.Name), path.Ext(gap.Name))) {
			shared += 2
		}
		own := p.tree.Writable(conditional.File)
		if shared < 2 && !own {
			continue
		}
		for _, s := range slots(conditional.Tests) {
			doubt := 10 + 2*s.distance - 3*shared - map[bool]int{true: 8}[p.mentionsTitle(s.origin, gap.Name)]
			for _, v := range otherwise(s.origin, gap) {
				if p.settable(s.origin) && !slices.ContainsFunc(leads, func(l Lead) bool { return l.settings[0].origin == s.origin && value.Equal(l.settings[0].value, v) }) {
					leads = append(leads, Lead{settings: []setting{{s.origin, v}}, doubt: doubt})
				}
			}
		}
	}
	slices.SortStableFunc(leads, ByDoubt)
	return leads
}

// switchOff flips the flag that guards a resource. That alone would leave the thing on other machines, so it is also declared absent.
func (p *Proposer) switchOff(r *catalog.Resource) []Option {
	at := p.placeNear(r)
	var flips []Option
	for _, s := range slots(p.declaration(r).Title.Tests) {
		if flag, ok := s.origin.Value.(bool); ok && s.distance == 0 && at != nil {
			// The new declaration holds wherever its class does, and would clash where the flag stays.
			flips = append(flips, slices.DeleteFunc(slices.Clone(p.follow(s.origin, want{value: !flag, name: s.origin.Name})), func(o Option) bool { return o.Level != nil })...)
		}
	}
	if len(flips) == 0 || !isInstance(p.container(r)) {
		return nil
	}
	d := manifest.Declaration{Type: strings.ToLower(r.Type), Title: r.Title, Attributes: value.Hash{{Key: "ensure", Value: manifest.Word("absent")}}}
	if services, _ := p.related(r, "notify", "Service"); services != nil {
		d.Attributes = d.Attributes.With("notify", references(services))
	}
	return together(flips, single(at.declare(d), costSplit, "Declare "+r.Ref()+" absent", at.location))
}

var branchLabel = regexp.MustCompile(`['"]([\w.-]+)['"]\s*(?::|=>)`)

// otherBranch changes what a case or selector tests, where another of its branches holds the wanted value already.
func (p *Proposer) otherBranch(o *catalog.Origin, w want) []Option {
	if len(o.Tests) == 0 || w.adding || !value.IsScalar(w.value) || p.tree.Manifest(o.Tests[0].File) == nil {
		return nil
	}
	test, file := o.Tests[0], p.tree.Manifest(o.Tests[0].File)
	wanted := regexp.MustCompile(`[\s'">]` + regexp.QuoteMeta(strings.ToValidUTF8(value.Text(w.value), "")) + `(?:[\s'",]|$)`)
	for _, conditional := range file.Conditionals() {
		text := file.Text(conditional.Span)
		if at := wanted.FindStringIndex(text); at != nil && conditional.Test.Start <= test.Offset && test.Offset < conditional.Test.End {
			if labels := branchLabel.FindAllStringSubmatch(text[:at[0]+1], -1); labels != nil {
				return p.follow(test, want{value: labels[len(labels)-1][1], name: w.name})
			}
		}
	}
	return nil
}

func (p *Proposer) mentionsTitle(o *catalog.Origin, name string) bool {
	r := p.catalog.Resource(o.Resource)
	return isInstance(r) && strings.Contains(name, r.Title)
}

// guarded is the code of a conditional, or where its extent is not known, of the lines that follow its test.
func (p *Proposer) guarded(conditional catalog.Conditional) string {
	if file := p.tree.Manifest(conditional.File); file != nil {
		for _, known := range file.Conditionals() {
			if known.TestOffset == conditional.Offset {
				return file.Text(known.Span)
			}
		}
	}
	const guessedLength = 400
	text := p.tree.Read(conditional.File)
	return string(text[min(len(text), conditional.Offset):min(len(text), conditional.Offset+guessedLength)])
}

// otherwise lists the values that could make a test come out the other way.
func otherwise(o *catalog.Origin, gap diffmodel.Gap) []any {
	var values []any
	if flag, ok := o.Value.(bool); ok {
		return []any{!flag}
	}
	for _, shape := range o.Accepts {
		if word, ok := strings.CutPrefix(shape, "="); ok && !value.Equal(o.Value, word) {
			values = append(values, word)
		} else if o.Value == nil && (shape == "boolean" || shape == "any") {
			values = append(values, true)
		} else if o.Value == nil && shape == "string" {
			values = append(values, gap.Name)
			for _, g := range guess.Between("", string(gap.Change.After.Content)).Values(nil, []string{shape}) {
				values = append(values, g.Value)
			}
		}
	}
	return values
}
