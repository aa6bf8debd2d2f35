package manifest

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/source"
)

// DefinitionKind says what a Definition is.
type DefinitionKind string

// The kinds of Definition.
const (
	TopScope  DefinitionKind = "top scope"
	Class     DefinitionKind = "class"
	Define    DefinitionKind = "define"
	NodeBlock DefinitionKind = "node"
	Function  DefinitionKind = "function"
)

var definitionKinds = map[string]DefinitionKind{
	"HostClassDefinition": Class, "ResourceTypeDefinition": Define, "NodeDefinition": NodeBlock, "FunctionDefinition": Function,
}

// Definition is a class, a define, a node, a function, or the top scope of the file.
type Definition struct {
	Kind       DefinitionKind
	Name       string // of a node, its matches as written
	Span       source.Span
	Parameters []Parameter

	node *node
}

// Parameter is a parameter of a Definition.
type Parameter struct {
	Name    string      // without "$"
	Type    string      // as written, or empty
	Default source.Span // empty if there is none
	Span    source.Span

	node *node
}

// Parameter finds a parameter by name.
func (d *Definition) Parameter(name string) (Parameter, bool) {
	if i := slices.IndexFunc(d.Parameters, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return d.Parameters[i], true
	}
	return Parameter{}, false
}

func (f *File) noteDefinition(n *node) {
	kind, ok := definitionKinds[n.Kind]
	if !ok {
		return
	}
	d := &Definition{Kind: kind, Name: strings.TrimPrefix(n.name(), "::"), Span: n.span, node: n}
	if matches := n.all("host_matches"); len(matches) > 0 {
		d.Name = f.Text(between(matches[0].span.Start, matches[len(matches)-1].span.End))
	}
	for _, p := range n.all("parameters") {
		parameter := Parameter{Name: p.name(), Span: p.span, node: p}
		if typed := p.child("type_expr"); typed != nil {
			parameter.Type = f.Text(typed.span)
		}
		if fallback := p.child("value"); fallback != nil {
			parameter.Default = fallback.span
		}
		d.Parameters = append(d.Parameters, parameter)
	}
	f.definitions = append(f.definitions, d)
}

// Definitions lists the top scope, then the definitions in order.
func (f *File) Definitions() []*Definition { return f.definitions }

// DefinitionAt returns the innermost definition that holds this byte, which may be the top scope.
func (f *File) DefinitionAt(offset int) *Definition {
	return cmp.Or(innermost(f, f.definitions, offset, func(d *Definition) source.Span { return d.Span }), f.definitions[0])
}
