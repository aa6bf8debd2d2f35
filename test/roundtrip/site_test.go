package roundtrip_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth"
)

const hierarchy = `version: 5
hierarchy:
  - {name: Node, path: 'nodes/%{trusted.certname}.yaml'}
  - {name: Role, path: role.yaml}
  - {name: Common, path: common.yaml}
`

var solver = sync.OnceValues(func() (*smt.Z3, error) { return smt.NewZ3(smt.Options{}) })

// site is a control repo, compiled for one node.
type site struct {
	*testing.T
	dir      string
	puppet   *puppet.Site
	baseline *catalog.Catalog
}

func newSite(t *testing.T, pool *puppet.Pool, files map[string]string) (*site, error) {
	s := &site{T: t, dir: puppettest.Repo(t, files)}
	node := puppettest.Node()
	node.Facts = node.Facts.With("lsbmajdistrelease", "12").With("lsbdistid", "Debian").With("root_home", "/root")
	s.puppet = pool.Site(puppet.Code{Dir: s.dir}, node)
	var err error
	s.baseline, err = s.puppet.Compile(t.Context(), nil, catalog.Options{Graph: true})
	s.puppet.Baseline = s.baseline
	return s, err
}

func stateOf(r *catalog.Resource) *diffmodel.State {
	if r == nil || r.Text("ensure") == "absent" {
		return &diffmodel.State{Absent: true}
	}
	state := &diffmodel.State{Type: diffmodel.File, Mode: 0o644, Owner: "root", Group: "root", Content: r.Content.Bytes}
	_, _ = fmt.Sscanf(r.Text("mode"), "%o", &state.Mode)
	for name, field := range map[string]*string{"owner": &state.Owner, "group": &state.Group} {
		*field = cmp.Or(strings.TrimPrefix(r.Text(name), "0"), "root")
	}
	return state
}

func differences(a, b *catalog.Catalog) []catalog.Difference {
	return slices.DeleteFunc(catalog.Diff(a, b), func(d catalog.Difference) bool { return strings.HasPrefix(d.Ref, "Concat_fragment[") })
}

// hotfix lists the edits by hand that give a machine the other catalog. It is nil unless that differs in files of text alone.
func (s *site) hotfix(other *catalog.Catalog) (changes []diffmodel.Change) {
	for _, d := range differences(s.baseline, other) {
		hasText := func(r *catalog.Resource) bool {
			return r == nil || r.Content != nil && r.Content.Unknown == "" && r.Text("ensure") != "absent" && r.Flag("replace", true)
		}
		if !hasText(d.Old) || !hasText(d.New) || d.Params != nil && !slices.Equal(d.Params, []string{"content"}) {
			return nil
		}
		name := cmp.Or(d.New, d.Old).Name
		changes = append(changes, diffmodel.Change{Kind: diffmodel.File, Name: name, Before: stateOf(d.Old), After: stateOf(d.New)})
	}
	// To drop a resource removes no file, so such an edit is no patch for its own difference.
	baseline := diffmodel.Baseline{Catalog: s.baseline}
	if len(diffmodel.NewTarget(diffmodel.Compare(changes, baseline), baseline).Gaps(other)) > 0 {
		return nil
	}
	return changes
}

// edited compiles the code with some files in place of its own.
func (s *site) edited(files map[string]string) (*catalog.Catalog, error) {
	overlay := source.Overlay{}
	for name, text := range files {
		overlay[name] = []byte(text)
	}
	return s.puppet.Compile(s.Context(), overlay, catalog.Options{Graph: true})
}

// firstPatch returns nil if there is none.
func (s *site) firstPatch(changes []diffmodel.Change) *synth.Candidate {
	z3, err := solver()
	if err != nil {
		s.Fatal(err)
	}
	baseline := diffmodel.Baseline{Catalog: s.baseline}
	result, err := synth.Search(s.Context(), synth.Problem{
		Puppet: s.puppet, Solver: z3, Dir: s.dir, Baseline: baseline, Assessments: diffmodel.Compare(changes, baseline), Limit: 1,
	})
	if err != nil {
		s.Fatal(err)
	}
	if len(result.Candidates) == 0 || len(result.Unexplained) > 0 {
		return nil
	}
	return &result.Candidates[0]
}

// hasSameData reports whether two catalogs give a class the same parameters, whatever the order of keys and the type of a number.
func hasSameData(a, b *catalog.Catalog, class string) bool {
	return canonical(a.Resource(class).Params) == canonical(b.Resource(class).Params)
}

func canonical(v any) string {
	var members []string
	for key, member := range value.Members(v) {
		members = append(members, fmt.Sprint(key, ":", canonical(member)))
	}
	slices.Sort(members)
	if value.IsScalar(v) {
		return value.Text(v)
	}
	return "(" + strings.Join(members, " ") + ")"
}

func describeMiss(changes []diffmodel.Change, patch *synth.Candidate) string {
	var text strings.Builder
	for _, c := range changes {
		removed, added := diff.Changed(string(c.Before.Content), string(c.After.Content))
		fmt.Fprintf(&text, "  %s: %.300q became %.300q\n", c.Name, strings.Join(removed, ""), strings.Join(added, ""))
	}
	if patch == nil {
		return text.String() + "  no patch"
	}
	for line := range strings.Lines(patch.Patch.Unified()) {
		if strings.HasPrefix(line, "+") && line != "+---\n" || strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "---") {
			text.WriteString("  " + line)
		}
	}
	return text.String()
}

func asJSON(v any) string {
	text, err := value.JSON{Value: v}.MarshalJSON()
	if err != nil {
		panic(err)
	}
	return string(text)
}

func editsOnlyData(patch *synth.Candidate) bool {
	return !slices.ContainsFunc(patch.Patch.Paths(), func(path string) bool { return strings.HasPrefix(path, "modules/") })
}
