// Package code reads a control repo, and turns operations on its files into patched text.
package code

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"repair/internal/source"
	"repair/synth/internal/edit/hiera"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/edit/template"
)

// Parser is Puppet's own parsers.
type Parser interface {
	manifest.Parser
	hiera.Parser
}

// Tree is a repo with some of its files replaced. It is not safe for concurrent use.
type Tree struct {
	Overlay source.Overlay
	*repo
}

// repo is what the trees of one repo share.
type repo struct {
	// texts has the files that were read from disk.
	texts  sync.Map
	ctx    context.Context //nolint:containedctx // a tree lives within one search
	dir    string
	parser Parser
	owners *owners
	parsed map[string]parsed
	// Unreadable says, by file, why it could not be opened for editing.
	Unreadable map[string]error
}

type parsed struct {
	file any
	err  error
}

// Open returns the repo in dir as it is on disk. readOnly, which may be nil, tells the files that are not to be edited.
func Open(ctx context.Context, dir string, parser Parser, readOnly func(path string) bool) *Tree {
	return &Tree{repo: &repo{
		ctx: ctx, dir: dir, parser: parser, owners: &owners{dir: dir, readOnly: readOnly},
		parsed: map[string]parsed{}, Unreadable: map[string]error{},
	}}
}

// With returns the tree with these files in place of its own.
func (t *Tree) With(overlay source.Overlay) *Tree {
	merged := source.Overlay{}
	maps.Copy(merged, t.Overlay)
	maps.Copy(merged, overlay)
	return &Tree{Overlay: merged, repo: t.repo}
}

// Patch is how the tree differs from the disk.
func (t *Tree) Patch() source.Patch { return source.NewPatch(t.Overlay, t.onDisk) }

// Read returns a file's text, or nil if there is no such file.
func (t *Tree) Read(path string) []byte {
	if text, ok := t.Overlay[path]; ok {
		return text
	}
	return t.onDisk(path)
}

func (r *repo) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

// onDisk reads each file once, so that the whole search sees one text.
func (r *repo) onDisk(path string) []byte {
	known, isRead := r.texts.Load(path)
	if !isRead {
		text, err := os.ReadFile(r.absolute(path))
		if err != nil {
			text = nil
		}
		known, _ = r.texts.LoadOrStore(path, slices.Clip(text))
	}
	return known.([]byte)
}

// Files lists the files on disk below a directory.
func (t *Tree) Files(subdir string) []string {
	var files []string
	root := t.absolute(subdir)
	_ = filepath.WalkDir(root+"/", func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, filepath.Join(subdir, strings.TrimPrefix(path, root)))
		}
		return nil
	})
	return files
}

// Module returns the directory of the module that holds a file, or "".
func Module(path string) string {
	parts := strings.Split(path, "/")
	for i := 2; i < len(parts)-1; i++ {
		if slices.Contains([]string{"manifests", "templates", "files", "functions", "data"}, parts[i]) {
			return strings.Join(parts[:i], "/")
		}
	}
	return ""
}

// Writable reports whether a patch may change a file.
func (t *Tree) Writable(path string) bool { return path != "" && !t.owners.isReadOnly(path) }

func open[T any](t *Tree, path string, parse func([]byte) (*T, error)) *T {
	text := t.Read(path)
	key := path + "\x00" + string(text)
	result, ok := t.parsed[key]
	if !ok {
		result.file, result.err = parse(text)
		t.parsed[key] = result
	}
	if result.err != nil {
		t.Unreadable[path] = result.err
		return nil
	}
	file, _ := result.file.(*T)
	return file
}

// Manifest opens a manifest that may be edited, or returns nil.
func (t *Tree) Manifest(path string) *manifest.File {
	if !strings.HasSuffix(path, ".pp") || !t.Writable(path) {
		return nil
	}
	return open(t, path, func(text []byte) (*manifest.File, error) { return manifest.Parse(t.ctx, t.parser, text) })
}

// Template opens a template that may be edited, or returns nil.
func (t *Tree) Template(path string, flavor template.Flavor) *template.File {
	if !t.Writable(path) || strings.HasSuffix(path, ".pp") {
		return nil
	}
	return open(t, path, func(text []byte) (*template.File, error) { return template.Open(text, flavor) })
}

// Parse reads a text as YAML or JSON. It returns nil if it is neither.
func (t *Tree) Parse(text string) *hiera.Document {
	result, known := t.parsed[text]
	if !known {
		result.file, result.err = hiera.Parse(t.ctx, t.parser, []byte(text))
		t.parsed[text] = result
	}
	document, _ := result.file.(*hiera.Document)
	return document
}

// HasAlias is whether a link in a file's own directory leads to it.
func (t *Tree) HasAlias(path string) bool {
	target, err := os.Stat(t.absolute(path))
	entries, _ := os.ReadDir(filepath.Dir(t.absolute(path)))
	return err == nil && slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if entry.Type()&os.ModeSymlink == 0 {
			return false
		}
		linked, err := os.Stat(filepath.Join(filepath.Dir(t.absolute(path)), entry.Name()))
		return err == nil && os.SameFile(linked, target)
	})
}

// Data opens a Hiera file, which need not exist or be writable. It returns nil if the file cannot be read.
func (t *Tree) Data(path string) *hiera.Document {
	return open(t, path, func(text []byte) (*hiera.Document, error) {
		if len(text) == 0 && strings.HasSuffix(path, ".json") {
			return hiera.OpenJSON(nil)
		}
		return hiera.Parse(t.ctx, t.parser, text)
	})
}
