package model

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"repair/verify/internal/lang"
)

// A mode is one cell, or twelve where something tests or changes single bits.

const allBits = 0o7777

// modeChange sets some bits, keeps some and clears the rest.
type modeChange struct{ set, kept uint32 }

var modeClause = regexp.MustCompile(`^([ugoa]*)([-+=])([rwxXst]*)$`)

// parseMode reads an octal or a symbolic mode, as it applies to a directory or to a file.
func parseMode(text string, directory bool) (modeChange, bool) {
	if octal, err := strconv.ParseUint(text, 8, 12); err == nil {
		return modeChange{set: uint32(octal)}, true
	}
	change := modeChange{kept: allBits}
	for clause := range strings.SplitSeq(text, ",") {
		parts := modeClause.FindStringSubmatch(clause)
		if parts == nil {
			return change, false
		}
		who := maskOf(parts[1], map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': allBits})
		if who == 0 {
			who = allBits
		}
		rights := map[rune]uint32{'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000}
		if directory {
			rights['X'] = 0o111
		}
		bits := who & maskOf(parts[3], rights)
		cleared := map[string]uint32{"=": who, "-": bits}[parts[2]]
		change = modeChange{set: change.set &^ cleared, kept: change.kept &^ cleared}
		if parts[2] != "-" {
			change = modeChange{set: change.set | bits, kept: change.kept &^ bits}
		}
	}
	return change, true
}

func maskOf(letters string, masks map[rune]uint32) (mask uint32) {
	for _, letter := range letters {
		mask |= masks[letter]
	}
	return mask
}

var modeNames = func() (names [allBits + 1]string) {
	for mode := range names {
		names[mode] = strconv.FormatInt(int64(allBits+1+mode), 8)[1:]
	}
	return names
}()

func (b *builder) modeBit(p place, bit uint32) *lang.Expr {
	b.learn(&p.family.bitwise)
	property := fmt.Sprintf("mode bit %04o", bit)
	return b.attributeAs(p.node, property, "path", property, yesOrNo)
}

// modeCells pairs the cells that a change sets with their new values.
func (b *builder) modeCells(p place, change modeChange) [][2]*lang.Expr {
	if change.kept == 0 && !p.family.bitwise {
		return [][2]*lang.Expr{{b.attribute(p.node, "mode"), b.word(modeNames[change.set])}}
	}
	var pairs [][2]*lang.Expr
	for bit := uint32(1); bit < allBits; bit <<= 1 {
		if change.kept&bit == 0 {
			pairs = append(pairs, [2]*lang.Expr{b.modeBit(p, bit), lang.Flag(lang.Truth(change.set&bit != 0))})
		}
	}
	return pairs
}

func (b *builder) setMode(p place, mode uint32) *lang.Stmt {
	return setAll(b.modeCells(p, modeChange{set: mode}))
}

func (b *builder) copyMode(from, to place) *lang.Stmt {
	b.relate(from.node, to.node)
	pairs := b.modeCells(to, modeChange{})
	for i, source := range b.modeCells(from, modeChange{}) {
		pairs[i][1] = source[0]
	}
	return setAll(pairs)
}

func setAll(pairs [][2]*lang.Expr) *lang.Stmt {
	steps := make([]*lang.Stmt, len(pairs))
	for i, pair := range pairs {
		steps[i] = lang.Set(pair[0], pair[1])
	}
	return lang.Do(steps...)
}

func allEqual(pairs [][2]*lang.Expr) *lang.Expr {
	equal := lang.True
	for _, pair := range pairs {
		equal = lang.And(equal, lang.Eq(pair[0], pair[1]))
	}
	return equal
}
