package diffmodel

import (
	"testing"

	"repair/internal/catalog"
	"repair/internal/value"
)

func TestLabelsOfReadings(t *testing.T) {
	type attrs = map[string]string
	absent := &State{Absent: true}
	for name, c := range map[string]struct {
		params        value.Hash
		before, after *State
		label         Label
		blocked       bool
	}{
		"another value":      {params: value.Hash{{Key: "port", Value: int64(1)}}, after: &State{Attrs: attrs{"port": "2"}}, label: Reverted},
		"a list of one text": {params: value.Hash{{Key: "port", Value: int64(2)}}, after: &State{Attrs: attrs{"port": `["2"]`}}, label: Agreed},
		"not managed":        {after: &State{Attrs: attrs{"port": "2"}}, label: Unmanaged},
		"the type's default": {after: &State{Attrs: attrs{"port": "2", "port" + NoteDefault: "1"}}, label: Reverted},
		"a munged value": {
			params: value.Hash{{Key: "port", Value: "ssh"}}, label: Agreed,
			after: &State{Attrs: attrs{"port": "22", "port" + NoteInSyncWith: "ssh"}},
		},
		"in sync before and after": {
			params: value.Hash{{Key: "port", Value: "any"}}, label: Unmanaged,
			before: &State{Attrs: attrs{"port": "1", "port" + NoteInSyncWith: "any"}},
			after:  &State{Attrs: attrs{"port": "2", "port" + NoteInSyncWith: "any"}},
		},
		"removed":         {params: value.Hash{{Key: "ensure", Value: "present"}}, after: absent, label: Reverted},
		"removed as told": {params: value.Hash{{Key: "ensure", Value: "absent"}}, after: absent, label: Agreed},
		"a secret":        {after: &State{Attrs: attrs{"pin": catalog.SensitivePrefix + "ab>"}}, label: Unmanaged, blocked: true},
		"read-only":       {after: &State{Attrs: attrs{"port": "2", "port" + NoteUnsettable: "true"}}, label: Unmanaged, blocked: true},
	} {
		cat := &catalog.Catalog{Resources: []*catalog.Resource{{Type: "Rule", Title: "web", Name: "100 web", Native: true, Params: c.params}}}
		assessments := Compare([]Change{{Kind: Reading, Name: "Rule[web]", Before: c.before, After: c.after}}, Baseline{Catalog: cat})
		gaps := NewTarget(assessments, Baseline{Catalog: cat}).Gaps(cat)
		if blocked := len(gaps) > 0 && gaps[0].Blocked.Given(); assessments[0].Label != c.label || blocked != c.blocked {
			t.Errorf("%s: %s, with the gaps %+v", name, assessments[0].Label, gaps)
		}
	}
}
