package catalog

import (
	"encoding/json"
	"fmt"

	"repair/internal/source"
	"repair/internal/value"
)

// Query says which part of a compile's provenance is wanted.
type Query struct {
	// Resources are references. Their containers, and the classes and defines that feed them, come along.
	Resources []string `json:"resources"`
	// Conditions asks for the conditionals that guard declarations.
	Conditions bool `json:"conditions"`
}

// Probe puts Value in place of a parameter of a class or define, or of what Hiera answers for Key, with no edit to any file.
type Probe struct {
	Resource string `json:"resource,omitempty"`
	Name     string `json:"name,omitempty"`
	Key      string `json:"key,omitempty"`
	Value    any    `json:"value"`
}

// Provenance is where a catalog's values came from, as seen while Puppet evaluated them.
type Provenance struct {
	Declarations map[string]*Declaration
	Conditionals []Conditional
	// Levels are the Hiera files that this node reads, whether they exist or not. Those of modules come last.
	Levels []Level
}

// Declaration is how one resource got its title and parameters.
type Declaration struct {
	// Title is placed at the resource's body, if it has one in a manifest.
	Title      *Origin
	Parameters []*Origin
	// Definition is where the class or define is written.
	Definition source.Location
}

// Parameter returns the origin of one parameter, or nil.
func (d *Declaration) Parameter(name string) *Origin {
	for _, parameter := range d.Parameters {
		if parameter.Name == name {
			return parameter
		}
	}
	return nil
}

// Conditional is one evaluation of an if, unless or case. Offset is that of its test.
type Conditional struct {
	source.Location
	Offset int
	Tests  []*Origin
}

// Level is one file of the Hiera hierarchy.
type Level struct {
	Name    string `json:"name"`
	File    string `json:"file"`
	Pattern string `json:"pattern"`
	Backend string `json:"backend"`
	// Module is set for a level of a module's own hierarchy.
	Module string `json:"module"`
}

// OriginKind is the sort of step that gave a value.
type OriginKind string

// The kinds of origin.
const (
	Literal   OriginKind = "literal"
	Array     OriginKind = "array"     // Inputs are the elements
	Hash      OriginKind = "hash"      // Inputs are keys and values in turn
	String    OriginKind = "string"    // interpolated or a heredoc; has Parts
	EPP       OriginKind = "epp"       // has Parts; Inputs are the variables that it read
	ERB       OriginKind = "erb"       // has Parts; Inputs are the variables that it names
	Variable  OriginKind = "variable"  // no Inputs for a fact
	Choice    OriginKind = "choice"    // Inputs is the branch taken, and Tests chose it
	Parameter OriginKind = "parameter" // of Resource
	Title     OriginKind = "title"     // of Resource
	Lookup    OriginKind = "lookup"    // Name is the key; Inputs are the lookups that its data interpolates
	Computed  OriginKind = "computed"  // by a function, an operator, Ruby or a binding, from Inputs and Files
	FileText  OriginKind = "file text" // of File, which a function read
	FileData  OriginKind = "file data" // the same, read as YAML or JSON
)

// Given is how a parameter got its value.
type Given string

// The ways of giving a parameter. One that is not set at all has none.
const (
	ByArgument Given = "argument"
	BySpread   Given = "spread"    // a splat or create_resources
	Inherited  Given = "inherited" // a resource default, an override or a collector
	ByHiera    Given = "hiera"
	ByDefault  Given = "default"
)

// Origin is one step of an evaluation with the value that it gave.
type Origin struct {
	Kind OriginKind `json:"kind"`
	Name string     `json:"name"`
	source.Location
	// Offset and Length are those of Puppet's syntax tree, which are exact only for leaves.
	Offset int `json:"offset"`
	Length int `json:"length"`

	Value  any       `json:"-"`
	Inputs []*Origin `json:"-"`
	// Tests are those of a Choice, or of the conditionals around an assignment or a Title.
	Tests []*Origin `json:"-"`
	Parts []Part    `json:"-"`

	Resource string `json:"resource"`
	Given    Given  `json:"given"`
	Required bool   `json:"required"`
	// Accepts is what a parameter's type takes: boolean, integer, float, string, array, hash, undef, sensitive, any,
	// and "=word" for each value of an Enum.
	Accepts []string `json:"accepts"`

	// Hits are the data files in which a lookup found its key.
	Hits     []string `json:"hits"`
	Merge    string   `json:"merge"`
	Knockout string   `json:"knockout"`
	// Levels are those that a lookup went through, in order, each with its file for that key.
	Levels []*Level `json:"-"`
	// Files are those that a function read.
	Files []string `json:"files"`
}

// Part is a stretch of a string's or a template's output: literal text, or what Origin gave.
type Part struct {
	Text   string
	Origin *Origin
	// At is a byte offset in EPP. In ERB it counts the literal stretches before this one, or is an expression's line.
	At int
}

// UnmarshalJSON links the worker's table of origins, in which they refer to each other by index.
func (p *Provenance) UnmarshalJSON(data []byte) error {
	var wire struct {
		Origins []struct {
			Origin
			ValueAt  int   `json:"value"`
			InputsAt []int `json:"inputs"`
			TestsAt  []int `json:"tests"`
			LevelsAt []int `json:"levels"`
			PartsAt  []struct {
				Text   string
				Origin *int
				At     int
			} `json:"parts"`
		}
		Values       []value.JSON
		Declarations map[string]struct {
			Title      *int
			Parameters []int
			Definition source.Location
		}
		Conditionals []struct {
			source.Location
			Offset int
			Tests  []int
		}
		Levels []Level
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return fmt.Errorf("reading provenance: %w", err)
	}
	one := func(index *int) *Origin {
		if index == nil {
			return nil
		}
		return &wire.Origins[*index].Origin
	}
	many := func(indexes []int) []*Origin {
		origins := make([]*Origin, len(indexes))
		for i := range indexes {
			origins[i] = one(&indexes[i])
		}
		return origins
	}
	for i := range wire.Origins {
		o := &wire.Origins[i]
		o.Value = wire.Values[o.ValueAt].Value
		o.Inputs = many(o.InputsAt)
		o.Tests = many(o.TestsAt)
		for _, at := range o.LevelsAt {
			o.Levels = append(o.Levels, &wire.Levels[at])
		}
		for _, part := range o.PartsAt {
			o.Parts = append(o.Parts, Part{Text: part.Text, Origin: one(part.Origin), At: part.At})
		}
	}
	*p = Provenance{Declarations: map[string]*Declaration{}, Levels: wire.Levels}
	for ref, d := range wire.Declarations {
		p.Declarations[ref] = &Declaration{Title: one(d.Title), Parameters: many(d.Parameters), Definition: d.Definition}
	}
	for _, c := range wire.Conditionals {
		p.Conditionals = append(p.Conditionals, Conditional{Location: c.Location, Offset: c.Offset, Tests: many(c.Tests)})
	}
	return nil
}
