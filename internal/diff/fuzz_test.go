package diff

import (
	"encoding/binary"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

func seedPairs(f *testing.F) {
	draw := func(t *rapid.T) string {
		return generate.Chain(t, 12, "a\n", "a\n", "b\n", "key: 1\n", "}", "\n", "\r\n", "é", "\xff", " ")
	}
	for _, pair := range generate.Examples(150, func(t *rapid.T) [2]string { return [2]string{draw(t), draw(t)} }) {
		f.Add(pair[0], pair[1])
	}
}

// applyDelta reads the instructions that delta writes. TestADiscreetPatchAppliesAndQuotesNoSecret has git read them.
func applyDelta(t *testing.T, before, instructions []byte) []byte {
	oldSize, n := binary.Uvarint(instructions)
	newSize, m := binary.Uvarint(instructions[n:])
	var after []byte
	for rest := instructions[n+m:]; len(rest) > 0; {
		if size := int(rest[0]); rest[0] != copyInstruction {
			after = append(after, rest[1:1+size]...)
			rest = rest[1+size:]
			continue
		}
		after = append(after, before[binary.LittleEndian.Uint32(rest[1:]):][:binary.LittleEndian.Uint16(rest[5:])]...)
		rest = rest[7:]
	}
	if int(oldSize) != len(before) || int(newSize) != len(after) {
		t.Errorf("the sizes are given as %d and %d", oldSize, newSize)
	}
	return after
}

func FuzzDelta(f *testing.F) {
	seedPairs(f)
	f.Add(strings.Repeat("same\n", 20_000)+"old\n", strings.Repeat("same\n", 20_000)+"new\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := applyDelta(t, []byte(before), delta([]byte(before), []byte(after))); string(got) != after {
			t.Errorf("got %q", got)
		}
	})
}

func FuzzAlignAndOrigins(f *testing.F) {
	seedPairs(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		lines := Align(before, after)
		Emphasise(lines)
		for without, want := range map[Op]string{Added: before, Removed: after} {
			var side strings.Builder
			for _, line := range lines {
				if line.Op != without && line.NoNewline {
					side.WriteString(line.Text)
				} else if line.Op != without {
					side.WriteString(line.Text + "\n")
				}
			}
			if side.String() != want {
				t.Errorf("the lines without %c give %q", without, &side)
			}
		}
		a := Lines(before)
		b := Lines(after)
		previous := Unmatched
		origins := Origins(a, b)
		for j, line := range b {
			if i := origins[j]; i != Unmatched && (i <= previous || a[i] != line) {
				t.Fatalf("the origins are %v", origins)
			}
			previous = max(previous, origins[j])
		}
	})
}
