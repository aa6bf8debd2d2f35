package synth

import (
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

// Rotation gives an encrypted value of the repo a new secret. The catalog then has Token where it had Replaces.
type Rotation struct {
	Replaces, Token string
	// Text is all of File, with the new value.
	File string
	Text []byte
}

// proposeRotations offers each rotation for the goals that ask for its token.
func (r *round) proposeRotations(s *goalSet) {
	for _, rotation := range r.Rotations {
		goals := slices.DeleteFunc(slices.Clone(s.goals), func(g *goal) bool {
			if s.isText() {
				return !strings.Contains(s.with(g), rotation.Token)
			}
			return !strings.Contains(value.Text(g.gap.Want), rotation.Token)
		})
		if len(goals) > 0 && r.tree.Writable(rotation.File) {
			const title = "Encrypt the new secret"
			r.add([]propose.Option{{
				Ops: []code.Op{code.WriteFile(rotation.File, rotation.Text)}, Does: []string{title}, EditsData: true,
				Path: []source.Step{{Location: source.Location{File: rotation.File}, What: title}},
			}}, goals, false)
		}
	}
}
