package manifest

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/source"
)

// Body is one title, or array of titles, of a resource declaration, with its attributes.
type Body struct {
	Type          string      // as written: "file", "class", "profile::vhost"
	Span          source.Span // from the title to the closing brace or semicolon
	Title         source.Span
	Titles        []string // those that are literal
	TitleIsArray  bool     // the title is a literal array
	Attributes    []Attribute
	Definition    *Definition
	InLambda      bool
	InConditional bool

	node *node
	list source.Span // from the colon to the closing brace or semicolon, without them
}

// Attribute is an attribute of a Body. A splat is named "*".
type Attribute struct {
	Name  string
	Span  source.Span
	Value source.Span

	value *node
}

// Attribute finds an attribute by name.
func (b *Body) Attribute(name string) (Attribute, bool) {
	if i := b.index(name); i >= 0 {
		return b.Attributes[i], true
	}
	return Attribute{}, false
}

func (b *Body) index(name string) int {
	return slices.IndexFunc(b.Attributes, func(a Attribute) bool { return a.Name == name })
}

func (f *File) noteBody(n *node) {
	if n.Kind != "ResourceBody" || n.inString() {
		return
	}
	title := n.child("title")
	b := &Body{
		Type: "class", Title: title.span, TitleIsArray: title.Kind == kindList,
		Definition: f.DefinitionAt(title.span.Start), InLambda: n.inside("LambdaExpression"),
		InConditional: n.inside(conditionalKinds...), node: n,
	}
	if written := n.parent.child("type_name").span; written.Len() > 0 {
		b.Type = f.Text(written)
	}
	for _, element := range titleElements(title) {
		if text, ok := f.literal(element).(string); ok {
			b.Titles = append(b.Titles, text)
		}
	}
	colon := f.tokenFrom(title.span.End)
	end := colon.End
	for _, op := range n.all("operations") {
		a := Attribute{Name: op.name(), Span: op.span, value: op.children[0]}
		a.Value = a.value.span
		if op.Kind == "AttributesOperation" {
			a.Name = "*"
		}
		b.Attributes = append(b.Attributes, a)
		end = op.span.End
	}
	closer := f.tokenFrom(end)
	if closer.kind == "COMMA" {
		closer = f.tokenFrom(closer.End)
	}
	b.list = between(colon.End, closer.Start)
	b.Span = between(title.span.Start, closer.End)
	f.bodies = append(f.bodies, b)
}

func titleElements(title *node) (elements []*node) {
	if title.Kind != kindList {
		return []*node{title}
	}
	for _, child := range title.children {
		elements = append(elements, titleElements(child)...)
	}
	return elements
}

// Bodies lists the bodies of all resource declarations, in order. Defaults, overrides and collectors have none.
func (f *File) Bodies() []*Body { return f.bodies }

// BodyAt returns the innermost body that holds this byte, or nil.
func (f *File) BodyAt(offset int) *Body {
	return innermost(f, f.bodies, offset, func(b *Body) source.Span { return b.Span })
}

// BodyOnLine returns the body that declares a resource of a catalog, given the line that the catalog names, or nil.
func (f *File) BodyOnLine(line int, resourceType, title string) (found *Body) {
	best := -1
	for _, b := range f.bodies {
		declaration := b.node.parent.span
		if line < f.Line(declaration.Start) || line > f.Line(declaration.End) || !b.mayBeOf(resourceType) {
			continue
		}
		_, score := f.findTitle(b, title)
		if score >= 0 && f.Line(b.Title.Start) == line {
			score += exactTitle / 2
		}
		if score > best {
			found = b
			best = score
		}
	}
	return found
}

func (b *Body) mayBeOf(resourceType string) bool {
	kind := b.node.parent.child("type_name").Kind
	return kind != kindWord && kind != "QualifiedReference" || sameName(b.Type, resourceType)
}

func sameName(a, b string) bool {
	return strings.EqualFold(strings.TrimPrefix(a, "::"), strings.TrimPrefix(b, "::"))
}

const exactTitle = 1 << 20

// findTitle returns the elements of the body's title that fit a title best, and how well: exactTitle for a literal,
// the length of the literal text for an interpolated string, 0 for another expression, and -1 if none can be it.
func (f *File) findTitle(b *Body, title string) (found []*node, best int) {
	best = -1
	for _, element := range titleElements(b.node.child("title")) {
		score := f.titleScore(element, title)
		if text, ok := f.literal(element).(string); ok && b.Type == "class" && sameName(text, title) {
			score = exactTitle
		}
		if score > best {
			found = nil
			best = score
		}
		if score == best && score >= 0 {
			found = append(found, element)
		}
	}
	return found, best
}

func (f *File) titleScore(element *node, title string) int {
	if element.Kind == "LiteralDefault" {
		return -1
	}
	if !element.isString() {
		return 0
	}
	runs, err := f.runsOf(element)
	if err != nil {
		return 0
	}
	known := 0
	patterns := make([]string, len(runs))
	for i, run := range runs {
		patterns[i] = regexp.QuoteMeta(run.Text)
		known += len(run.Text)
	}
	if fits, _ := regexp.MatchString(`(?s)^`+strings.Join(patterns, ".*")+`$`, title); !fits {
		return -1
	}
	if len(runs) == 1 {
		return exactTitle
	}
	return known
}
