package learn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/internal/secret"
)

const (
	maxInputs = 20
	// maxLines bounds the lines of one file that a model may test.
	maxLines = 4
	// maxFollowedPaths ends a search through links that lead in a circle.
	maxFollowedPaths = 100_000
	// maxDraws bounds the search for states that were not tried yet.
	maxDraws = 200
)

// otherText is a content that no command knows, that most take for a comment, and that few patterns match.
func otherText(n int) string { return otherStart + strings.Repeat("~", n) + "\n" }

const otherStart = "#~~~"

func isOtherText(line string) bool { return strings.HasPrefix(line, otherStart) }

// How much reason there is to vary a path.
const (
	irrelevant = iota
	optional
	required
)

func (s *study) priority(name string) int {
	e := s.bases[0].before(name)
	isExec := s.resource.Type == "Exec"
	usedByChance := s.touched[name] < 2
	ofSystem := system.MatchString(name) && (s.site.named[name] == nil || s.programs[name] || e.Kind != sandbox.Absent)
	switch {
	case s.isBaseLayout(name, e), e.Kind == sandbox.Special, isAccountFile(name), within(name, provider.Workspace):
	case s.outputs[name], slices.Contains(s.creates, name):
		return required
	case !isExec && (s.unpacked[name] || system.MatchString(name)):
	case s.site.governed(name), s.site.shipped[name] && s.programs[name] && isExec:
		return required
	case s.opened[name] && e.Kind != sandbox.Absent && s.counts(name) && isExec:
		return optional
	case !isExec, usedByChance, !s.counts(name), ofSystem:
	case e.Kind != sandbox.Directory || s.site.shipped[name] || s.site.named[name] != nil:
		return optional
	}
	return irrelevant
}

// isBaseLayout is whether a path is a directory or a link that every machine has, and that the command only passes through.
func (s *study) isBaseLayout(name string, e sandbox.Entry) bool {
	if e.Kind != sandbox.Directory && e.Kind != sandbox.Link || s.outputs[name] || s.programs[name] {
		return false
	}
	nearRoot := strings.Count(name, "/") <= 2 && !slices.Contains([]string{"/etc", "/home", "/opt", "/srv"}, path.Dir(name))
	return nearRoot || within(name, "/usr") && !s.site.governed(name)
}

// updateInputs adds the things that the samples so far have used.
func (s *study) updateInputs() error {
	found := slices.Concat(slices.Sorted(maps.Keys(s.outputs)), s.creates, slices.Sorted(maps.Keys(s.touched)))
	rank, text := map[string]int{}, s.text
	for i := 0; i < len(found); i++ {
		name := found[i]
		if isAccount(name) {
			rank[name] = required
			continue
		}
		if s.resource.Type == "Package" && !s.site.matters(name) {
			continue
		}
		e := s.bases[0].before(name)
		rank[name] = s.priority(name)
		if rank[name] != irrelevant && e.Kind == sandbox.Link && len(found) < maxFollowedPaths {
			target := path.Join(path.Dir(name), e.Text)
			if path.IsAbs(e.Text) {
				target = path.Clean(e.Text)
			}
			if _, seen := rank[target]; !seen {
				found = append(found, target)
				s.touched[target] = s.touched[name]
			}
		} else if rank[name] != irrelevant && e.Kind == sandbox.File {
			text += "\n" + e.Text
			s.sawSecret = s.sawSecret || secret.Withhold(name, []byte(e.Text)) != ""
		}
	}
	for _, r := range s.site.cat.Resources {
		account := strings.ToLower(r.Type) + ":" + r.Name
		isVariable := (r.Type == "User" || r.Type == "Group") && r.Name != "root"
		if isVariable && s.resource.Type == "Exec" && regexp.MustCompile(`\b`+regexp.QuoteMeta(r.Name)+`\b`).MatchString(text) {
			found = append(found, account)
			rank[account] = required
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(rank[b], rank[a]) })
	for _, name := range found {
		switch {
		case rank[name] == irrelevant || slices.Contains(s.inputs, name):
		case len(s.inputs) < maxInputs:
			s.inputs = append(s.inputs, name)
		case rank[name] == required && !s.outputs[name]:
			return fmt.Errorf("it uses more than %d paths that matter", maxInputs)
		}
	}
	return nil
}

// hasContent is whether a thing is a file of data. Other content would only make a program another program.
func (s *study) hasContent(name string, e sandbox.Entry) bool {
	isCode := !s.outputs[name] && (s.programs[name] || scriptName.MatchString(name) || strings.HasPrefix(e.Text, "#!"))
	return e.Kind == sandbox.File && !isAccount(name) && !isCode && !e.Large
}

// mayBeDirectory is whether the catalog gives any reason to think so. The verifier considers no other kinds of a path.
func (s *study) mayBeDirectory(name string) bool {
	return s.site.holders[name] || slices.ContainsFunc(s.site.named[name], func(r *catalog.Resource) bool {
		if r.Type == "Exec" {
			return strings.Contains(fmt.Sprint(r.Params), " -d ")
		}
		return r.Type == "File" && slices.Contains([]string{"directory", "absent", "present"}, r.Text("ensure"))
	})
}

// ownOutput is what the command has left at a path, if it ever changed it.
func (s *study) ownOutput(name string) sandbox.Entry {
	for _, other := range s.samples {
		if e := other.changed[name]; e.Kind != sandbox.Absent {
			return e
		}
	}
	return sandbox.Entry{}
}

// variants are the other ways that a thing is tried: absent, with other content, a directory, and as the command leaves it.
// n tells one other content from another.
func (s *study) variants(name string, now sandbox.Entry, n int) []sandbox.Entry {
	all := []sandbox.Entry{{}}
	own := s.ownOutput(name)
	model := cmp.Or(now, own, sandbox.Entry{Kind: sandbox.File, Mode: 0o644})
	altered := model
	if s.outputs[name] { // This shows whether it sets the mode and the owner, or only leaves them.
		altered.Mode ^= 0o004
		if s.asRoot {
			altered.UID = provider.Nobody
			altered.GID = provider.Nobody
		}
	}
	switch directory := (sandbox.Entry{Kind: sandbox.Directory, Mode: 0o755}); {
	case isAccount(name):
	case s.hasContent(name, model):
		altered.Text = otherText(n)
		all = append(all, altered, own)
		if s.mayBeDirectory(name) {
			all = append(all, directory)
		}
		for _, r := range s.site.named[name] {
			if given := model; r.Content != nil && r.Content.Unknown == "" && r.Type != "Concat_fragment" {
				given.Text = string(r.Content.Bytes)
				all = append(all, given)
			}
		}
	case s.outputs[name] && !model.Large:
		all = append(all, altered)
	}
	var distinct []sandbox.Entry
	for _, e := range all {
		if e != now && !slices.Contains(distinct, e) && !e.Large {
			distinct = append(distinct, e)
		}
	}
	return distinct
}

func (from state) with(name string, e sandbox.Entry) state {
	changes := map[string]sandbox.Entry{}
	maps.Copy(changes, from.changes)
	changes[name] = e
	return state{from.base, changes}
}

func (from state) equals(other state) bool {
	return from.base == other.base && maps.Equal(from.changes, other.changes)
}

// sampled returns the sample of a state, or nil.
func (s *study) sampled(from state) *sample {
	if at := slices.IndexFunc(s.samples, func(other *sample) bool { return from.equals(other.state) }); at >= 0 {
		return s.samples[at]
	}
	return nil
}

func (s *study) sample(ctx context.Context, from state) (*sample, error) {
	if known := s.sampled(from); known != nil {
		return known, nil
	}
	return s.observe(ctx, from)
}

// varyEach changes one thing at a time, until no run uses a new one.
func (s *study) varyEach(ctx context.Context) error {
	for i := 0; ; i++ {
		if err := s.updateInputs(); err != nil || i == len(s.inputs) {
			return err
		}
		for _, base := range s.bases {
			if base.created && !slices.Contains(s.creates, s.inputs[i]) {
				continue
			}
			for _, e := range s.variants(s.inputs[i], base.before(s.inputs[i]), 0) {
				if _, err := s.sample(ctx, base.with(s.inputs[i], e)); err != nil {
					return err
				}
			}
		}
	}
}

// course sums up how a run went, but for what it wrote.
func course(s *sample) string {
	return fmt.Sprint(s.passed, s.ok, slices.Sorted(maps.Keys(s.changed)))
}

func linesOf(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
}

// findLines halves each file whose content changes the course of a run, in search of the one line that does it.
func (s *study) findLines(ctx context.Context) error {
	for _, name := range s.inputs {
		for _, base := range s.bases {
			e := base.before(name)
			if !s.hasContent(name, e) || base.created {
				continue
			}
			courseWith := func(lines []string) (string, error) {
				e.Text = otherText(0) + strings.Join(append(slices.Clone(lines), ""), "\n")
				result, err := s.sample(ctx, base.with(name, e))
				if err != nil {
					return "", err
				}
				return course(result), nil
			}
			lines := linesOf(e.Text)
			plain, err := courseWith(nil)
			for err == nil && plain != course(base) && len(lines) > 0 {
				var got string
				half := lines[:(len(lines)+1)/2]
				if got, err = courseWith(half); got == course(base) && len(half) == 1 {
					s.noteLines(name, half)
					break
				} else if got == course(base) {
					lines = half
				} else {
					lines = lines[len(half):]
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *study) noteLines(name string, lines []string) {
	for _, line := range lines {
		if !slices.Contains(s.lines[name], line) && len(s.lines[name]) < maxLines && isPlain(line) && !isOtherText(line) {
			s.lines[name] = append(s.lines[name], line)
		}
	}
}

// unseenStates changes up to three things at once, with contents that no earlier state had.
func (s *study) unseenStates(random *rand.Rand, round int) (unseen []state) {
	wanted := heldOut
	if s.resource.Type == "Package" {
		wanted = 2 // Each is an installation.
	}
	for attempt := 0; len(unseen) < wanted && attempt < maxDraws && len(s.inputs) > 0; attempt++ {
		base := s.bases[random.IntN(len(s.bases))]
		from := base.state
		for _, at := range random.Perm(len(s.inputs))[:min(len(s.inputs), 1+random.IntN(3))] {
			name := s.inputs[at]
			now := base.before(name)
			choices := s.variants(name, now, 1+3*round+random.IntN(3))
			if longer := now; s.hasContent(name, now) && strings.HasSuffix(now.Text, "\n") {
				longer.Text += otherText(10 + round)
				choices = append(choices, longer)
			} else if !s.outputs[name] && random.IntN(3) > 0 {
				continue // Without its program a run only fails, so that is tried less often.
			}
			if len(choices) > 0 {
				from = from.with(name, choices[random.IntN(len(choices))])
			}
		}
		held := slices.ContainsFunc(s.creates, func(name string) bool {
			e, changed := from.changes[name]
			return changed && e.Kind != sandbox.Absent || !changed && base.created
		})
		if !held && s.sampled(from) == nil && !slices.ContainsFunc(unseen, from.equals) {
			unseen = append(unseen, from)
		}
	}
	return unseen
}
