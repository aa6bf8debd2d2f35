package code

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/edit/template"
)

// Op is one operation on one file. Equal keys mean equal operations.
type Op struct {
	File, Key string
	apply     func(*draft) error
}

// draft collects operations, so that those on one file, list or declaration are written together.
type draft struct {
	tree      *Tree
	manifests map[string]*manifest.Editor
	templates map[string]*template.Editor
	data      map[string]value.Hash
	documents map[string]any
	whole     source.Overlay
}

// Apply returns the tree with the operations made. It fails if they contradict each other or cannot be written.
func (t *Tree) Apply(ops []Op) (*Tree, error) {
	d := draft{t, map[string]*manifest.Editor{}, map[string]*template.Editor{}, map[string]value.Hash{}, map[string]any{}, source.Overlay{}}
	done := map[string]bool{}
	var problems []error
	for _, op := range ops {
		if !done[op.Key] {
			done[op.Key] = true
			problems = append(problems, op.apply(&d))
		}
	}
	keep := func(path string) func([]byte, error) {
		return func(text []byte, err error) { d.whole[path], problems = text, append(problems, err) }
	}
	for path, editor := range d.manifests {
		keep(path)(editor.Bytes())
	}
	for path, editor := range d.templates {
		keep(path)(editor.Bytes())
	}
	for path, keys := range d.data {
		editor := t.Data(path).Edit()
		for _, entry := range keys {
			editor.Set(entry.Key, entry.Value)
		}
		keep(path)(editor.Bytes())
	}
	for path, document := range d.documents {
		if _, taken := d.whole[path]; taken {
			problems = append(problems, source.ErrOverlap)
		}
		editor := t.Data(path).Edit()
		editor.Replace(document)
		keep(path)(editor.Bytes())
	}
	return t.With(d.whole), errors.Join(problems...)
}

func key(file string, parts []any) string { return fmt.Sprintf("%s %#v", file, parts) }

// OnManifest is an operation on a manifest that the tree has opened. identity tells it from all others on that file.
func OnManifest(file string, edit func(*manifest.Editor), identity ...any) Op {
	return Op{file, key(file, identity), func(d *draft) error {
		if d.manifests[file] == nil {
			d.manifests[file] = d.tree.Manifest(file).Edit()
		}
		edit(d.manifests[file])
		return nil
	}}
}

// OnTemplate is OnManifest for a template.
func OnTemplate(file string, flavor template.Flavor, edit func(*template.Editor), identity ...any) Op {
	return Op{file, key(file, identity), func(d *draft) error {
		if d.templates[file] == nil {
			d.templates[file] = d.tree.Template(file, flavor).Edit()
		}
		edit(d.templates[file])
		return nil
	}}
}

// SetKey changes a key of a Hiera file from old, which is what the change started from, to changed.
func SetKey(file, name string, old, changed any) Op {
	return Op{file, key(file, []any{name, changed}), func(d *draft) error {
		result := changed
		if other, ok := d.data[file].Get(name); ok {
			if result, ok = merge(old, changed, other); !ok {
				return source.ErrOverlap
			}
		}
		d.data[file] = d.data[file].With(name, result)
		return nil
	}}
}

// SetDocument changes all that a YAML or JSON file holds from old to changed.
func SetDocument(file string, old, changed any) Op {
	return Op{file, key(file, []any{changed}), func(d *draft) error {
		result := changed
		if other, ok := d.documents[file]; ok {
			if result, ok = merge(old, changed, other); !ok {
				return source.ErrOverlap
			}
		}
		d.documents[file] = result
		return nil
	}}
}

// WriteFile gives a file this text, or deletes it if text is nil.
func WriteFile(file string, text []byte) Op {
	return Op{file, key(file, []any{string(text), text == nil}), func(d *draft) error {
		result := text
		if other, ok := d.whole[file]; ok {
			merged, ok := merge(string(d.tree.Read(file)), string(text), string(other))
			if !ok {
				return source.ErrOverlap
			}
			result = []byte(value.Text(merged))
		}
		d.whole[file] = result
		return nil
	}}
}

// merge makes in other the change that turns old into changed.
func merge(old, changed, other any) (any, bool) {
	if value.Equal(old, changed) || value.Equal(changed, other) {
		return other, true
	}
	if value.Equal(old, other) {
		return changed, true
	}
	switch changed := changed.(type) {
	case value.Hash:
		was, _ := old.(value.Hash)
		if merged, ok := other.(value.Hash); ok {
			return mergeHashes(was, changed, merged)
		}
	case []any:
		was, _ := old.([]any)
		if others, ok := other.([]any); ok {
			return mergeLists(was, changed, others)
		}
	case string:
		was, wasText := old.(string)
		if others, ok := other.(string); ok && wasText {
			merged, ok := diff.Merge(diff.Tokens(was), diff.Tokens(changed), diff.Tokens(others))
			return strings.Join(merged, ""), ok
		}
	}
	return nil, false
}

func mergeHashes(old, changed, other value.Hash) (any, bool) {
	for _, entry := range old {
		if _, kept := changed.Get(entry.Key); !kept {
			other = other.Without(entry.Key)
		}
	}
	for _, entry := range changed {
		was, existed := old.Get(entry.Key)
		theirs, exists := other.Get(entry.Key)
		if existed && !exists {
			continue
		}
		merged, ok := merge(was, entry.Value, theirs)
		if !ok {
			return nil, false
		}
		if !exists {
			other = value.InsertKey(other, changed, entry.Key)
		}
		other = other.With(entry.Key, merged)
	}
	return other, true
}

func mergeLists(old, changed, other []any) (any, bool) {
	items := map[string]any{}
	names := func(list []any) (texts []string) {
		for _, item := range list {
			texts = append(texts, fmt.Sprintf("%#v", item))
			items[texts[len(texts)-1]] = item
		}
		return texts
	}
	merged, ok := diff.Merge(names(old), names(changed), names(other))
	list := make([]any, len(merged))
	for i, name := range merged {
		list[i] = items[name]
	}
	if ok || len(old) != len(changed) || len(old) != len(other) {
		return list, ok
	}
	list = slices.Clone(other)
	for i := range list {
		if list[i], ok = merge(old[i], changed[i], other[i]); !ok {
			return nil, false
		}
	}
	return list, true
}
