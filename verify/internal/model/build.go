// Package model turns resources into programs. Each type's model is one file that registers itself.
package model

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"repair/internal/catalog"
	"repair/verify/internal/lang"
)

// Input is a catalog with what is known of its node.
type Input struct {
	// Resources are the native ones, in the order in which Puppet applies them.
	Resources []*catalog.Resource
	// Refreshers lists the resources whose changes refresh the one at an index.
	Refreshers func(index int) []int
	// Before is whether the graph puts the resource at one index before that at another.
	Before func(i, j int) bool
	// Lacked are the packages that the distribution is known not to have.
	Lacked []string
	// Footprints has what providers were seen to do, for resources of types without a model.
	Footprints map[*catalog.Resource]Footprint
	// Packages are the available file lists, by name.
	Packages map[string]*catalog.Package
	// ForPatch leaves out the starting states that no code can cope with.
	ForPatch bool
	// RedHat selects that family's base system; otherwise it is Debian's.
	RedHat bool
	// Script returns simple commands that stand in for an exec's command or a package's install scripts, or "".
	Script func(*catalog.Resource) string
	// Guard returns a test that stands in for an exec's onlyif and unless, or "".
	Guard func(*catalog.Resource) string

	Known, Assume, Assert []Condition
}

// Catalog is the modelled catalog.
type Catalog struct {
	World *lang.World
	// Resources correspond to Input.Resources, and Goals to Input.Assert.
	Resources []*Resource
	Goals     []*lang.Expr
	// Requirements correspond to Input.Assume. Each is also a rule of its cells.
	Requirements []*lang.Expr
	// Assumptions are those that the models of these resources make, sorted.
	Assumptions []string
}

// Resource is a resource with its program.
type Resource struct {
	*catalog.Resource
	lang.Program
	// Rank is the place of its type in a conventional run: packages first, services last.
	Rank int
	// Opaque says why its effect is not known, and Names are the paths that it is assumed to keep to.
	Opaque string
	Names  []string
	// Doubtful is whether an opaque resource may or may not be quiet in a second run.
	Doubtful bool
	// Acted, if set, is whether a doubtful resource has acted in this run.
	Acted *lang.Expr
	// Expects are the accounts, paths, commands and services that it needs and nothing is known to make.
	Expects []Expectation
	// Unlisted is the package whose file list is missing. Puppet installs one that MayBeVirtual again in each run.
	Unlisted     string
	MayBeVirtual bool
	// Confined is set where an opaque or unlisted resource needs nothing but its own paths, and makes no directory.
	Confined bool
	// Writes is the file whose text it manages, and Configures the services that read that file.
	Writes     string
	Configures []*Resource

	// Churns is a running service that writes below the directory which the resource keeps recursively.
	Churns *Resource

	// index is its place in Input.Resources.
	index int
	// pending is set while a refresh waits for it.
	pending *lang.Expr
	// scripts are the texts of the shipped programs that it runs.
	scripts []string
}

// Expectation is something that has to come from outside the catalog. Stem is its name without directory or extension.
type Expectation struct {
	What, Stem string
	Account    bool
	// Directory is set for one that it makes something in, and that lies in none which the catalog makes.
	Directory bool
}

// Ranks of the types.
const (
	rankRepository = iota
	rankPackage
	rankGroup
	rankAccount
	rankFile
	rankEntry
	rankCommand
	rankService
)

// A model returns the program of one resource. It runs again whenever another model has taught the builder something new,
// such as a further path within a directory, and so must have no effect but on the builder.
type model func(b *builder, r *Resource) *lang.Stmt

type registration struct {
	rank  int
	model model
}

var registry = map[string]registration{}

func register(name string, rank int, m model) { registry[name] = registration{rank, m} }

const (
	maxPasses = 32
	maxNodes  = 300_000
)

type builder struct {
	Input
	*Catalog
	layout   *layout
	nodes    map[string]*node
	allNodes []*node
	cells    map[cellKey]*lang.Expr
	accounts map[cellKey]*account
	software *software
	byName   map[[2]string]*Resource
	assumed  map[string]bool
	formats  map[string]*format
	patterns map[string]*pattern
	words    map[string]*lang.Expr
	parser   *syntax.Parser
	// localFragments are the concat_fragments whose one source is a file on the node.
	localFragments []*Resource
	// refreshing has the resources that refresh some command, and writers those that wrote each file in the last pass.
	refreshing map[*Resource]bool
	writers    []*Resource
	// gauges has the values that the catalog gives to each cell which a command can print.
	gauges map[*lang.Expr][]string
	index  packageIndex
	augeas func() map[*Resource]*treeEdit

	current *Resource
	// senders has the indexes of the resources that refresh each one of a type which acts on that.
	senders map[*Resource][]int
	pass    int
	// dirty is whether this pass learned something, so that the programs built in it may be out of date.
	dirty bool
}

type cellKey struct{ kind, name, property string }

// Build models a catalog.
func Build(input Input) (*Catalog, error) {
	b, err := build(input)
	if err != nil {
		return nil, err
	}
	return b.Catalog, nil
}

func build(input Input) (*builder, error) {
	// Directories that are copied into each other would give paths without end. Then such copies are left opaque.
	for _, flat := range []bool{false, true} {
		known := newLayout(input)
		known.flat = flat
		if b := converge(input, known); b != nil {
			return b, nil
		}
	}
	return nil, errors.New("the catalog's paths nest without end")
}

// converge runs the models until they learn nothing more. It returns nil if they do not stop.
func converge(input Input, known *layout) *builder {
	// Commands may add links and directories, which change what every path means. So they are read once beforehand.
	scout := newBuilder(input, known)
	for _, r := range scout.Catalog.Resources {
		if r.Type == "Exec" || r.Type == "Package" && input.Script != nil {
			scout.runModel(r)
		}
	}
	b := newBuilder(input, known)
	b.runModels()
	// The packages' files come in now. Showing them first to the few models that act on many paths often saves a pass over all.
	b.completeTree()
	b.software.forget()
	for _, r := range b.Catalog.Resources {
		if r.Rank != rankEntry && (r.Type != "File" || recurses(r.Resource)) {
			b.runModel(r)
		}
	}
	for b.pass = 1; b.pass < maxPasses && len(b.allNodes) < maxNodes; b.pass++ {
		b.completeTree()
		b.dirty = false
		b.runModels()
		if !b.dirty {
			b.finish()
			return b
		}
	}
	return nil
}

func newBuilder(input Input, known *layout) *builder {
	size := len(input.Resources)
	b := &builder{
		Input: input, layout: known, Catalog: &Catalog{World: lang.NewWorld()},
		nodes: make(map[string]*node, size), cells: map[cellKey]*lang.Expr{}, accounts: map[cellKey]*account{},
		byName: make(map[[2]string]*Resource, size), assumed: map[string]bool{}, formats: map[string]*format{},
		patterns: map[string]*pattern{}, words: map[string]*lang.Expr{}, parser: syntax.NewParser(),
	}
	b.senders = map[*Resource][]int{}
	b.gauges = map[*lang.Expr][]string{}
	for i, r := range input.Resources {
		modelled := &Resource{Resource: r, Rank: rankCommand, index: i}
		if r.Type == "Exec" || r.Flag("refreshonly", false) {
			b.senders[modelled] = input.Refreshers(i)
		}
		if r.Type == "Concat_fragment" && len(r.Texts("source")) == 1 && localSource(r.Texts("source")[0]) != "" {
			b.localFragments = append(b.localFragments, modelled)
		}
		if registered, ok := registry[r.Type]; ok {
			modelled.Rank = registered.rank
		}
		b.Catalog.Resources = append(b.Catalog.Resources, modelled)
		b.byName[[2]string{r.Type, name(r)}] = modelled
	}
	b.refreshing = map[*Resource]bool{}
	for _, senders := range b.senders {
		for _, sender := range senders {
			b.refreshing[b.Catalog.Resources[sender]] = true
		}
	}
	b.software = newSoftware(b)
	b.augeas = sync.OnceValue(b.treeEdits)
	return b
}

func name(r *catalog.Resource) string { return cmp.Or(r.Name, r.Title) }

func (b *builder) runModel(r *Resource) {
	b.current = r
	*r = Resource{Resource: r.Resource, Rank: r.Rank, index: r.index, pending: r.pending}
	registered, ok := registry[r.Type]
	switch {
	case r.Flag("noop", false):
	case ok:
		r.Body = registered.model(b, r)
	default:
		r.Body = unknownType(b, r)
	}
	if r.Opaque != "" && r.Body == nil {
		// It changes something on a new machine, and so sends its refreshes.
		r.Body = keep(b.cell("other", r.Ref(), "is applied", yesOrNo), present)
	}
	if r.Param("schedule") != nil {
		b.assume("A resource with a schedule is applied in every run.")
	}
}

func (b *builder) runModels() {
	clear(b.assumed)
	b.software.forget()
	for _, r := range b.Catalog.Resources {
		b.runModel(r)
	}
	b.writers = slices.DeleteFunc(slices.Clone(b.Catalog.Resources), func(r *Resource) bool { return r.Writes == "" })
	b.current = &Resource{Resource: &catalog.Resource{Type: "Condition"}}
	b.Goals = nil
	for _, c := range b.Assert {
		b.Goals = append(b.Goals, b.condition(c))
	}
	for _, c := range b.Assume {
		b.condition(c)
	}
	for _, c := range b.Known {
		b.widen(c)
	}
}

func (b *builder) finish() {
	b.software.finish()
	b.finishAccounts()
	b.findChurn()
	for _, c := range b.Assume {
		b.require(c)
	}
	b.finishTree()
	b.connectRefreshes()
	b.Assumptions = slices.Sorted(maps.Keys(b.assumed))
}

// connectRefreshes makes each resource that changes leave a refresh for those that act on one.
func (b *builder) connectRefreshes() {
	signals := map[int][]*lang.Stmt{}
	for _, r := range b.Catalog.Resources {
		if r.pending == nil {
			continue
		}
		signal := lang.Shared("refresh", r.Ref(), lang.Set(r.pending, present))
		for _, sender := range b.senders[r] {
			signals[sender] = append(signals[sender], signal)
		}
	}
	for sender, sent := range signals {
		r := b.Catalog.Resources[sender]
		r.Body = r.Body.OnChange(lang.Do(sent...))
	}
}

// onRefresh runs steps if an event has reached the current resource.
func (b *builder) onRefresh(steps ...*lang.Stmt) *lang.Stmt {
	r := b.current
	if len(b.senders[r]) == 0 {
		return nil
	}
	r.pending = b.runCell("refresh", r.Ref(), nothing)
	return lang.If(lang.Has(r.pending), lang.Changed, lang.Set(r.pending, nothing), lang.Do(steps...))
}

var (
	nothing  = lang.Const(lang.Nothing)
	present  = lang.Const(lang.Present)
	yesOrNo  = []lang.Value{lang.Nothing, lang.Present}
	anyValue []lang.Value
)

// cell returns a cell that is no part of the file tree, and makes it on first use.
func (b *builder) cell(kind, name, property string, domain []lang.Value) *lang.Expr {
	key := cellKey{kind, name, property}
	if b.cells[key] == nil {
		b.cells[key] = b.World.Add(&lang.Cell{Kind: kind, Name: name, Property: property, Domain: domain})
	}
	return b.cells[key]
}

// runCell is a flag that each run begins by computing.
func (b *builder) runCell(property, name string, begin *lang.Expr) *lang.Expr {
	flag := b.cell("other", name, property, yesOrNo)
	b.World.Of(flag).Begin = begin
	return flag
}

// word is a value that may be shown, such as a user's name.
func (b *builder) word(text string) *lang.Expr {
	if b.words[text] == nil {
		b.words[text] = b.World.Constant("w"+text, lang.Meaning{Label: text})
	}
	return b.words[text]
}

// setting is a value that is never shown, since it may be a secret. The empty one is Nothing.
func (b *builder) setting(text string) *lang.Expr {
	if text == "" {
		return nothing
	}
	ref := b.current.Ref()
	return b.World.Constant("s"+text, lang.Meaning{Label: "as " + ref + " has it", Resource: ref})
}

// keep sets a cell, and reports a change if it held something else.
func keep(cell, want *lang.Expr) *lang.Stmt {
	return lang.Correct(lang.Eq(cell, want), lang.Set(cell, want))
}

// ensures records what a cell holds once the current resource has succeeded.
func (b *builder) ensures(cell *lang.Expr, v lang.Value) {
	if cell.Op == lang.OpCell {
		b.current.Ensures = append(b.current.Ensures, lang.Fact{Cell: cell.Cell, Value: v})
	}
}

func (b *builder) assume(sentence string) { b.assumed[sentence] = true }

// learn sets a flag, and has the models run again if it is news.
func (b *builder) learn(flag *bool) {
	b.dirty = b.dirty || !*flag
	*flag = true
}

func (b *builder) rule(on *lang.Expr, holds *lang.Expr, invariant bool) {
	if on.Op == lang.OpCell && holds != lang.True {
		cell := b.World.Of(on)
		cell.Rules = append(cell.Rules, lang.Rule{Holds: holds, Invariant: invariant})
	}
}

func (b *builder) before(first, then *Resource) bool { return b.Before(first.index, then.index) }

func absent(r *Resource) bool { return r.Text("ensure") == "absent" }
