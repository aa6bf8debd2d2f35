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
	// Words are looked for in the branches of those. They are runs of lower-case ASCII letters and digits.
	Words []string `json:"words"`
	// Everywhere has them looked for in any branch that declares something, too.
	Everywhere bool `json:"everywhere"`
	// Samples are the values, by name, that each type is asked about.
	Samples value.Hash `json:"samples,omitempty"`
}

// Address is a place at which a compile can be given another value. One group of its fields is set.
type Address struct {
	// Name is a parameter of the class or instance Resource.
	Resource string `json:"resource,omitempty"`
	Name     string `json:"name,omitempty"`
	// Key is one of Hiera's.
	Key string `json:"key,omitempty"`
	// File, Offset and Length are those of a literal, or of a call of a function.
	File   string `json:"file,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Length int    `json:"length,omitempty"`
	// Beside is an instance of a define. The value holds the arguments of further instances, by their titles.
	Beside string `json:"beside,omitempty"`
}

// Probe puts a value in place of what the code gives, with no edit to any file.
type Probe struct {
	Address
	Value any `json:"value"`
}

// Provenance is where a catalog's values came from, as seen while Puppet evaluated them.
type Provenance struct {
	Declarations map[string]*Declaration
	Branches     []*Branch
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

// Branch is a stretch of a manifest or a template that runs or not as a whole: one side of a conditional, the body of a loop,
// or what lies outside all of those. It need not have run.
type Branch struct {
	// Resource is the class or instance whose code it is, or whose template.
	Resource string `json:"resource"`
	// Words are those of the query that its text holds. It has AllWords in all.
	Words    []string `json:"words"`
	AllWords int      `json:"all_words"`
	// Near is Words, for the nearest branch around it that has any text.
	Near     []string `json:"near"`
	Declares bool     `json:"declares"`
	// Spreads is set where it takes the attributes of resources from a hash.
	Spreads bool `json:"spreads"`
	// Keys are those that it or its test asks some hash for. Labels are the test's other literals.
	Keys   []string `json:"keys"`
	Labels []any    `json:"-"`
	// Tests are the variables that its test reads, and Outer those of the tests around it. Reads are its own.
	Tests, Outer, Reads []*Origin `json:"-"`
}

// Type is what a parameter takes. A nil Type takes anything.
type Type struct {
	// Takes names those of the query's samples that are of this type. Words are the values of an Enum.
	Takes []string `json:"takes"`
	Words []string `json:"words"`
	// Element is set if it takes arrays, Key and Entry if it takes hashes, and Fields if it takes a Struct.
	Element   *Type   `json:"element"`
	Key       *Type   `json:"key"`
	Entry     *Type   `json:"entry"`
	Fields    []Field `json:"fields"`
	Sensitive bool    `json:"sensitive"`
	// Integers is set if it takes some range of them, which may hold no sample.
	Integers bool `json:"integers"`
}

// Field is one key of a Struct.
type Field struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     *Type  `json:"type"`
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
	Select    OriginKind = "select"    // what lies at Path in its one input, if anything does: $hash[$key], or a loop's variable in one turn
	Key       OriginKind = "key"       // the last step of Path: a loop's variable in one turn through a hash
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
	// Tests are those of a Choice, the keys of a Select, or the tests of the conditionals around an assignment or a Title.
	// A Parameter has the argument that was undef, and so let it take another value.
	Tests []*Origin  `json:"-"`
	Parts []Part     `json:"-"`
	Path  value.Path `json:"-"`

	Resource string `json:"resource"`
	Given    Given  `json:"given"`
	Required bool   `json:"required"`
	// Settable is set for a parameter of a class or define, which may have a Type.
	Settable bool  `json:"settable"`
	Type     *Type `json:"type"`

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
			ValueAt  int          `json:"value"`
			InputsAt []int        `json:"inputs"`
			TestsAt  []int        `json:"tests"`
			LevelsAt []int        `json:"levels"`
			Steps    []value.JSON `json:"path"`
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
		Branches []struct {
			Branch
			Literals []value.JSON `json:"labels"`
			TestsAt  []int        `json:"tests"`
			OuterAt  []int        `json:"outer"`
			ReadsAt  []int        `json:"reads"`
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
		for _, step := range o.Steps {
			if index, isIndex := step.Value.(int64); isIndex {
				step.Value = int(index)
			}
			o.Path = append(o.Path, step.Value)
		}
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
	for i := range wire.Branches {
		b := &wire.Branches[i]
		b.Tests = many(b.TestsAt)
		b.Outer = many(b.OuterAt)
		b.Reads = many(b.ReadsAt)
		for _, label := range b.Literals {
			b.Labels = append(b.Labels, label.Value)
		}
		p.Branches = append(p.Branches, &b.Branch)
	}
	return nil
}
