package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"repair/verify/internal/lang"
)

// OtherFile names the one child that stands for all files in a directory which nothing names.
const OtherFile = "some-other-file"

const maxLinks = 8

// node is a path that matters to the catalog, with what the models have taught about it so far.
type node struct {
	name     string
	parent   *node
	children []*node
	family   *family

	// kinds are those that it may have besides absent, by lang.Value.
	kinds [lang.Link + 1]bool
	// suggested are the kinds that it has if nothing else gives it one.
	suggested [lang.Link + 1]bool
	// base is the kind that it has on every machine, if any.
	base lang.Value
	// made and removed are whether any resource may create or remove it, and wanted whether any needs it.
	made, removed, wanted bool
	// listed is whether some resource depends on all that is within it, and byName whether also on the names.
	listed, byName bool
	// inCondition is whether a condition speaks of it.
	inCondition bool
	// givesGroup is whether it may be a directory that a resource gives the set-group-ID bit.
	givesGroup bool
	// shipped is whether a package has it.
	shipped bool
	// supplied is whether it is taken to come from an archive or a repository.
	supplied bool

	kind       *lang.Expr
	attributes map[string]*lang.Expr
	order      []*lang.Expr
}

// place is a path as a resource names it. It leads to its node while the links on the way are in place.
type place struct {
	*node
	via *lang.Expr
}

// node returns the node of a canonical path.
func (b *builder) node(name string) *node {
	if n := b.nodes[name]; n != nil {
		return n
	}
	n := &node{name: name}
	n.family = &family{members: []*node{n}}
	if dir := path.Dir(name); dir != name {
		n.parent = b.node(dir)
		n.parent.children = append(n.parent.children, n)
		n.parent.kinds[lang.Directory] = true
	}
	if b.layout.base["directories"][name] {
		n.base = lang.Directory
		n.kinds[lang.Directory] = true
	} else if b.layout.base["files"][name] {
		n.base = lang.File
		n.kinds[lang.File] = true
	}
	b.nodes[name] = n
	b.allNodes = append(b.allNodes, n)
	b.dirty = true
	return n
}

// at resolves an absolute path through the links that the catalog manages, but for its last component.
func (b *builder) at(name string) place {
	name, via := canonical(absolute("/", name)), lang.True
	for hops := 0; hops < maxLinks && len(b.layout.links) > 0; hops++ {
		link := b.outermostLink(name)
		if link == "" {
			break
		}
		via = lang.And(via, b.linkInPlace(b.node(link)))
		name = canonical(absolute(path.Dir(link), b.layout.links[link]) + name[len(link):])
	}
	return place{b.node(name), via}
}

func (b *builder) outermostLink(name string) string {
	for i := 1; i < len(name); i++ {
		if name[i] != '/' {
			continue
		}
		if _, ok := b.layout.links[name[:i]]; ok {
			return name[:i]
		}
	}
	return ""
}

func (b *builder) linkInPlace(n *node) *lang.Expr {
	return lang.And(b.kindIs(n, lang.Link), lang.Eq(b.attribute(n, "content"), b.linkTarget(b.layout.links[n.name])))
}

func (b *builder) linkTarget(target string) *lang.Expr {
	return b.World.Constant("l"+target, lang.Meaning{Label: "a link to " + target, LinkTarget: target})
}

// target is where a managed link leads, and the condition that it does. That is False for any other path.
func (b *builder) target(p place) (place, *lang.Expr) {
	inPlace := lang.False
	for hops := 0; hops < maxLinks; hops++ {
		written, ok := b.layout.links[p.name]
		if !ok {
			break
		}
		if hops == 0 {
			inPlace = lang.True
		}
		inPlace = lang.And(inPlace, p.via, b.linkInPlace(p.node))
		p = b.at(absolute(path.Dir(p.name), written))
	}
	return p, inPlace
}

// following is a test that follows a link, as stat does.
func (b *builder) following(p place, test func(place) *lang.Expr) *lang.Expr {
	target, inPlace := b.target(p)
	if inPlace == lang.False {
		return test(p)
	}
	if !target.made && !target.removed && (strings.HasPrefix(target.name, "/usr/") || strings.HasPrefix(target.name, "/etc/")) {
		b.assume("A link into /usr or /etc does not dangle, unless the catalog manages its target.")
		return test(p)
	}
	return lang.Or(lang.And(inPlace, test(target)), lang.And(lang.Not(inPlace), test(p)))
}

// through is an action that follows a link, as open does.
func (b *builder) through(p place, action func(place) *lang.Stmt) *lang.Stmt {
	target, inPlace := b.target(p)
	if inPlace == lang.False {
		return action(p)
	}
	return lang.IfElse(inPlace, action(target), action(p))
}

func (b *builder) child(p place, name string) place {
	return place{b.node(path.Join(p.name, name)), p.via}
}

func (p place) up() place {
	if p.parent == nil {
		return p
	}
	return place{p.parent, p.via}
}

// may teaches that a path can have a kind.
func (b *builder) may(n *node, kind lang.Value) { b.learn(&n.kinds[kind]) }

func (n *node) onlyKind() (only lang.Value, ok bool) {
	count := 0
	for kind, possible := range n.kinds {
		if possible {
			only = lang.Value(kind)
			count++
		}
	}
	return only, count == 1
}

func (b *builder) kind(n *node) *lang.Expr {
	if _, single := n.onlyKind(); n.base != lang.Nothing && single && !n.removed {
		return lang.Const(n.base)
	}
	if n.kind == nil {
		n.kind = b.World.Add(&lang.Cell{Kind: "path", Name: n.name, Property: "state"})
	}
	return n.kind
}

func (b *builder) kindIs(n *node, kind lang.Value) *lang.Expr {
	if !n.kinds[kind] {
		return lang.False
	}
	return lang.Is(b.kind(n), kind)
}

// attribute is a cell that holds Nothing while the path is absent.
func (b *builder) attribute(n *node, property string) *lang.Expr {
	return b.attributeAs(n, property, "path", property, anyValue)
}

func (b *builder) attributeAs(n *node, key, kind, property string, domain []lang.Value) *lang.Expr {
	cell := n.attributes[key]
	if cell == nil {
		if n.attributes == nil {
			n.attributes = map[string]*lang.Expr{}
		}
		cell = b.World.Add(&lang.Cell{Kind: kind, Name: n.name, Property: property, Domain: domain})
		n.attributes[key] = cell
		n.order = append(n.order, cell)
		b.dirty = true
	}
	return cell
}

// within lists a directory's children, and has the tree show all kinds of thing that it may hold.
func (b *builder) within(p place) []place {
	b.learn(&p.listed)
	places := make([]place, len(p.children))
	for i, n := range p.children {
		places[i] = place{n, p.via}
	}
	return places
}

// completeTree adds what follows from the paths known so far: the packages' files and the unnamed children.
func (b *builder) completeTree() {
	b.software.matchPaths()
	for i := 0; i < len(b.allNodes); i++ {
		n := b.allNodes[i]
		if !slices.Contains(n.kinds[:], true) {
			n.kinds = n.suggested
			n.kinds[lang.File] = n.kinds[lang.File] || !n.kinds[lang.Directory]
		}
		if n.listed && n.kinds[lang.Directory] {
			b.node(path.Join(n.name, OtherFile))
		}
	}
}

// finishTree states which trees are possible, and what a new machine has.
func (b *builder) finishTree() {
	fresh, used := map[*node]bool{}, map[*node]bool{}
	for _, n := range slices.Backward(b.allNodes) {
		needed := n.base != lang.Nothing || n.wanted && !n.made
		used[n] = used[n] || needed
		fresh[n] = fresh[n] || needed && (n.base != lang.Nothing || n.madeAncestor() == nil)
		used[n.parent] = used[n.parent] || used[n]
		fresh[n.parent] = fresh[n.parent] || fresh[n]
	}
	for _, n := range b.allNodes {
		kind := b.kind(n)
		for _, attribute := range n.order {
			holder := lang.Has(kind)
			if cell := b.World.Of(attribute); cell.Kind == "entry" || cell.Property == "content" {
				holder = lang.Or(b.kindIs(n, lang.File), b.kindIs(n, lang.Link))
			}
			b.rule(attribute, lang.Implies(lang.Has(attribute), holder), true)
		}
		if kind.Op == lang.OpCell {
			b.finishKind(n, fresh[n], used[n])
		}
		b.markModeBits(n)
	}
}

// markModeBits tells the cells that modeBit has made for a path which bit each is.
func (b *builder) markModeBits(n *node) {
	if !n.family.bitwise {
		return
	}
	for bit := uint32(1); bit <= syscall.S_ISUID; bit <<= 1 {
		if cell := n.attributes[fmt.Sprintf("mode bit %04o", bit)]; cell != nil {
			b.World.Of(cell).ModeBit = bit
		}
	}
}

func (b *builder) finishKind(n *node, fresh, used bool) {
	cell := b.World.Of(n.kind)
	cell.Domain = []lang.Value{lang.Nothing}
	for kind, possible := range n.kinds {
		if possible {
			cell.Domain = append(cell.Domain, lang.Value(kind))
		}
	}
	usual := n.base
	switch {
	case usual != lang.Nothing:
		b.rule(n.kind, lang.Has(n.kind), false)
	case n.kinds[lang.Directory]:
		usual = lang.Directory
	case n.kinds[lang.File]:
		usual = lang.File
	default:
		usual = lang.Link
	}
	if fresh && cell.Fresh == lang.Nothing {
		cell.Fresh = usual
	}
	if used && cell.Used == lang.Nothing {
		cell.Used = usual
	}
	if n.parent != nil {
		b.rule(n.kind, lang.Implies(lang.Has(n.kind), b.kindIs(n.parent, lang.Directory)), true)
	}
}

// madeAncestor is the nearest directory above that a new machine lacks and the catalog makes.
func (n *node) madeAncestor() *node {
	for n = n.parent; n != nil && n.base == lang.Nothing; n = n.parent {
		if n.made {
			return n
		}
	}
	return nil
}
