package model

import (
	"fmt"
	"strconv"
	"syscall"

	"repair/internal/conffile"
	"repair/verify/internal/lang"
)

// A mode is one cell, or twelve where something tests or changes single bits.

const allBits = conffile.AllModeBits

// modeChange sets some bits, keeps some and clears the rest.
type modeChange struct{ set, kept uint32 }

// parseMode says what chmod does to each bit of a directory or a file, which is not possible for a copy such as g=u.
// On a file, X keeps each execute bit. That is exact unless only some owners may execute the file.
func parseMode(text string, directory bool) (modeChange, bool) {
	mode, ok := conffile.ParseMode(text)
	if !ok || mode.CopiesBits() {
		return modeChange{kept: allBits}, false
	}
	set := mode.ByChmod(0, directory)
	return modeChange{set: set, kept: mode.ByChmod(allBits, directory) &^ set}, true
}

// modeByPuppet is parseMode for a file resource, which has rules of its own.
func modeByPuppet(text string, directory bool) (modeChange, bool) {
	mode, understood := conffile.ParseMode(text)
	set, applies := mode.ByPuppet(0, directory)
	kept, _ := mode.ByPuppet(allBits, directory)
	return modeChange{set: set, kept: kept &^ set}, understood && applies && !mode.CopiesBits()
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
	if change.set&(syscall.S_ISUID|syscall.S_ISGID) != 0 && p.kinds[lang.File] {
		b.learn(&p.family.setsID)
	}
	if change.set&syscall.S_ISGID != 0 && p.kinds[lang.Directory] {
		b.learn(&p.givesGroup)
	}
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

// dropSetID is what chown(2) does to the mode of a file, also for root.
func (b *builder) dropSetID(p place) *lang.Stmt {
	if !p.family.setsID {
		return nil
	}
	return lang.If(b.kindIs(p.node, lang.File), lang.Set(b.modeBit(p, syscall.S_ISUID), nothing),
		lang.If(lang.Has(b.modeBit(p, syscall.S_IXGRP)), lang.Set(b.modeBit(p, syscall.S_ISGID), nothing)))
}

// inherits is whether a new path gets the group of its directory.
func (b *builder) inherits(p place, by creator) *lang.Expr {
	if by.inheritsNothing || !p.up().givesGroup {
		return lang.False
	}
	return lang.Has(b.modeBit(p.up(), syscall.S_ISGID))
}

func (b *builder) groupOfNew(p place, by creator) *lang.Expr {
	inherits := b.inherits(p, by)
	if inherits == lang.False {
		return by.group
	}
	// A new machine's directories are root's, though their cells hold Nothing.
	above := b.attribute(p.parent, "group")
	return lang.Choose(inherits, lang.Choose(lang.Has(above), above, b.word("root")), by.group)
}

// inheritSetGroupID passes that bit on to a new directory.
func (b *builder) inheritSetGroupID(p place, kind lang.Value, by creator) *lang.Stmt {
	inherits := b.inherits(p, by)
	if kind != lang.Directory || inherits == lang.False {
		return nil
	}
	return lang.If(inherits, setAll(b.modeCells(p, modeChange{set: syscall.S_ISGID, kept: allBits &^ syscall.S_ISGID})))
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
