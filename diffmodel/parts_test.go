package diffmodel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomEdit(random *rand.Rand) Change {
	var before, after strings.Builder
	for i := range random.IntN(12) {
		line := fmt.Sprintf("setting%d on\n", i)
		switch random.IntN(5) {
		case 0:
			before.WriteString(line)
		case 1:
			fmt.Fprintf(&after, "added%d\n", i)
		case 2:
			before.WriteString(line)
			fmt.Fprintf(&after, "setting%d off\n", i)
		default:
			before.WriteString(line)
			after.WriteString(line)
		}
	}
	state := func(text string) *State { return &State{Type: File, Content: []byte(text)} }
	return Change{Kind: File, Name: "/etc/a:b", Before: state(before.String()), After: state(after.String())}
}

func TestAnyLinesCanBeNamedAndLeftOut(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := randomEdit(random)
		if got := c.Without(c.Parts()).After.Content; string(got) != string(c.Before.Content) {
			t.Fatalf("seed %d: without all parts it is %q, not %q", seed, got, c.Before.Content)
		}
		some := slices.DeleteFunc(c.Parts(), func(Part) bool { return random.IntN(2) == 0 })
		if len(some) == 0 {
			continue
		}
		name := NameParts(c.Name, some)
		if got := c.NamedParts(name); !slices.Equal(got, some) {
			t.Fatalf("seed %d: %s names %v, not %v", seed, name, got, some)
		}
		left := string(c.Without(some).After.Content)
		for _, part := range c.Parts() {
			isUndone := slices.Contains(some, part)
			if part.New != "" && strings.Contains(left, part.New) == isUndone || part.Old != "" && strings.Contains(left, part.Old) != isUndone {
				t.Fatalf("seed %d: without %s, %q is wrong about %v", seed, name, left, part)
			}
		}
	}
}

func TestGrantsAccess(t *testing.T) {
	created := func(kind Kind, name string) Change {
		return Change{Kind: kind, Name: name, Before: &State{Absent: true}, After: &State{Type: File, Content: []byte("x\n")}}
	}
	removed := Change{Kind: User, Name: "erin", Before: &State{}, After: &State{Absent: true}}
	for change, want := range map[*Change]bool{
		new(created(User, "erin")): true, new(created(AuthorizedKey, "erin@laptop")): true, new(created(File, "/etc/sudoers.d/erin")): true,
		new(created(File, "/etc/motd")): false, &removed: false,
	} {
		if change.GrantsAccess() != want {
			t.Errorf("%s: want %t", change, want)
		}
	}
}
