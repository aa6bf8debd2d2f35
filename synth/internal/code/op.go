package code

import (
	"errors"
	"fmt"

	"repair/synth/internal/edit/splice"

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
	d := draft{
		tree: t, manifests: map[string]*manifest.Editor{}, templates: map[string]*template.Editor{},
		data: map[string]value.Hash{}, documents: map[string]any{}, whole: source.Overlay{},
	}
	done := map[string]bool{}
	var problems []error
	for _, op := range ops {
		if !done[op.Key] {
			done[op.Key] = true
			problems = append(problems, op.apply(&d))
		}
	}
	render := func(path string, editor interface{ Bytes() ([]byte, error) }) {
		text, err := editor.Bytes()
		d.whole[path] = text
		problems = append(problems, err)
	}
	for path, editor := range d.manifests {
		render(path, editor)
	}
	for path, editor := range d.templates {
		render(path, editor)
	}
	for path, keys := range d.data {
		editor := t.Data(path).Edit()
		for _, entry := range keys {
			editor.Set(entry.Key, entry.Value)
		}
		render(path, editor)
	}
	for path, document := range d.documents {
		if _, taken := d.whole[path]; taken {
			problems = append(problems, source.ErrOverlap)
		}
		editor := t.Data(path).Edit()
		editor.Replace(document)
		render(path, editor)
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
		earlier, edited := d.data[file].Get(name)
		if !edited {
			earlier = old
		}
		merged, err := splice.Merge(old, earlier, changed)
		if err == nil {
			d.data[file] = d.data[file].With(name, merged)
		}
		return err
	}}
}

// SetDocument changes all that a YAML or JSON file holds from old to changed.
func SetDocument(file string, old, changed any) Op {
	return Op{file, key(file, []any{changed}), func(d *draft) error {
		earlier, edited := d.documents[file]
		if !edited {
			earlier = old
		}
		merged, err := splice.Merge(old, earlier, changed)
		if err == nil {
			d.documents[file] = merged
		}
		return err
	}}
}

// WriteFile gives a file this text, or deletes it if text is nil.
func WriteFile(file string, text []byte) Op {
	return Op{file, key(file, []any{string(text), text == nil}), func(d *draft) error {
		earlier, edited := d.whole[file]
		switch {
		case !edited:
			d.whole[file] = text
			return nil
		case text == nil || earlier == nil:
			return source.ErrOverlap
		}
		merged, err := splice.Merge(string(d.tree.Read(file)), string(earlier), string(text))
		if err == nil {
			d.whole[file] = []byte(value.Text(merged))
		}
		return err
	}}
}
