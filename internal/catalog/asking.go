package catalog

import (
	"cmp"

	"repair/internal/value"
)

// Question has real providers apply resources, each by itself, to the same few files.
type Question struct {
	Steps []Step
	// Paths are all that the machine holds, by name.
	Paths map[string]Path
	// UntilWrite ends the question after the first step that writes.
	UntilWrite bool
	// Unwatched saves the time that it takes to see which paths the providers look for.
	Unwatched bool
}

// Step is one resource to apply.
type Step struct {
	Resource *Resource
	// Beside are declared too, and not applied. A purge spares them.
	Beside []*Resource
	// Then are applied after it, in the same run.
	Then []*Resource
}

// Path is a file, a directory or a link. The zero value is none.
type Path struct {
	// Kind is "file", "directory" or "link".
	Kind string `json:"kind"`
	Mode uint32 `json:"mode"`
	// Bytes are a file's content, or a link's target.
	Bytes []byte `json:"bytes"`
}

// Answer is what the provider of one step did.
type Answer struct {
	// Unasked says why Puppet gave no answer, as where there is no sandbox or the provider hangs.
	Unasked string `json:"-"`
	// Failure is why the resource failed, and Warning the first one that was logged.
	Failure string `json:"failure"`
	Warning string `json:"warning"`
	// Failed and Changed are the references of the resources that failed, and that reported a change.
	Failed  []string `json:"failed"`
	Changed []string `json:"changed"`
	// OutOfSync is whether Puppet found something to change, and Found has the value of each such property before that.
	OutOfSync bool       `json:"out_of_sync"`
	Found     value.Hash `json:"found"`
	// Written are the paths that are different afterwards.
	Written map[string]Path `json:"written"`
	// Looked are the paths that it looked for, besides the system's own. Unrecorded are those that the question does not have.
	Looked     []string `json:"-"`
	Unrecorded []string `json:"-"`
	// Mentioned are the paths in the source of a type that failed.
	Mentioned []string `json:"mentioned"`
}

// Trouble says why an answer cannot be relied on, or is "".
func (a Answer) Trouble() string { return cmp.Or(a.Unasked, a.Failure, a.Warning) }
