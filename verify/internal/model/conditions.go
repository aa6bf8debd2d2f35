package model

import (
	"path"
	"slices"

	"repair/verify/internal/lang"
)

// Condition is a statement about a path, a package, a user, a group or a service, as verify.Condition describes it.
type Condition struct {
	Kind, Name, Test, Value string
	Not                     bool
}

var pathKinds = map[string]lang.Value{"file": lang.File, "directory": lang.Directory, "link": lang.Link}

func (b *builder) condition(c Condition) *lang.Expr {
	var holds *lang.Expr
	switch c.Kind {
	case "path":
		holds = b.pathCondition(c)
	case "package":
		p := b.software.pack(c.Name)
		b.learn(&p.inCondition)
		holds = lang.Has(b.software.installed(p))
	case "service":
		holds = lang.Has(b.serviceCell(c.Name, "running"))
	default:
		b.learn(&b.account(c.Kind, c.Name).managed)
		holds = lang.Has(b.accountState(c.Kind, c.Name))
	}
	if c.Not {
		return lang.Not(holds)
	}
	return holds
}

func (b *builder) pathCondition(c Condition) *lang.Expr {
	p := b.at(c.Name)
	b.learn(&p.inCondition)
	switch c.Test {
	case "exists":
		return b.exists(p)
	case "mode":
		change, _ := parseMode(c.Value, false)
		return lang.And(b.exists(p), allEqual(b.modeCells(p, change)))
	case "owner", "group":
		return lang.And(b.exists(p), lang.Eq(b.attribute(p.node, c.Test), b.word(c.Value)))
	}
	b.may(p.node, pathKinds[c.Test])
	return b.is(p, pathKinds[c.Test])
}

// widen lets a path have the kind that it is known to have.
func (b *builder) widen(c Condition) {
	if n, kind := b.nodes[canonical(c.Name)], pathKinds[c.Test]; kind != lang.Nothing && c.Kind == "path" && !c.Not {
		// A subdirectory matters to whatever lists its parent.
		if parent := b.nodes[path.Dir(canonical(c.Name))]; n != nil || parent != nil && parent.listed {
			b.may(b.node(canonical(c.Name)), kind)
		}
	}
}

// require narrows the starting states.
func (b *builder) require(c Condition) {
	holds := b.condition(c)
	b.Requirements = append(b.Requirements, holds)
	holds.Reads(func(id lang.CellID) { b.rule(b.World.Read(id), holds, false) })
}

func (b *builder) knownInstalled(name string) bool {
	return slices.Contains(b.Known, Condition{Kind: "package", Name: name, Test: "installed"})
}
