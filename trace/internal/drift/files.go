package drift

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/snapshot"
)

func newKey() []byte { return []byte(rand.Text()) }

// read describes what lies at a path, with a file's content unless it is large. It is nil if that cannot be known.
func read(path string) *diffmodel.State {
	e, err := snapshot.Stat(path)
	if err != nil {
		return nil
	} else if !e.Exists() {
		return &diffmodel.State{Absent: true}
	}
	state := &diffmodel.State{
		Type: diffmodel.File, Mode: e.Mode, Owner: classify.UserName(e.UID), Group: classify.GroupName(e.GID), Target: e.Target,
		OwnerID: strconv.Itoa(int(e.UID)), GroupID: strconv.Itoa(int(e.GID)),
	}
	switch {
	case e.Kind == snapshot.Dir:
		state.Type = diffmodel.Directory
	case e.Kind == snapshot.Link:
		state.Type = diffmodel.Link
	case e.Kind != snapshot.File:
		state.Withheld = reason.WithheldSpecialFile.With().String()
	case e.Size > snapshot.MaxStored:
		state.Withheld = reason.WithheldTooLarge.With().String()
	default:
		if state.Content, err = os.ReadFile(path); err != nil {
			return nil
		}
	}
	return state
}

// addPath lists a path's change, with digests, and without the content that is secret.
func (f *finder) addPath(path string, before, after *diffmodel.State) {
	change := diffmodel.Change{Kind: cmp.Or(after.Type, before.Type), Name: path, Before: before, After: after}
	for _, state := range []*diffmodel.State{before, after} {
		if state.Type != diffmodel.File || state.Withheld != "" {
			continue
		}
		mac := hmac.New(sha256.New, f.key)
		mac.Write(state.Content)
		state.Digest = hex.EncodeToString(mac.Sum(nil)[:16])
		if why := session.Withhold(f.Config, path, state.Content); why.Given() {
			state.Withheld = why.String()
			state.Content = nil
			f.Secret[state.Digest] = true
		}
	}
	f.add(change)
}

var (
	ensuredKinds = map[string]diffmodel.Kind{"file": diffmodel.File, "directory": diffmodel.Directory, "link": diffmodel.Link}
	defaultModes = map[diffmodel.Kind]uint32{diffmodel.File: 0o644, diffmodel.Directory: 0o755, diffmodel.Link: 0o777}
)

func (f *finder) file(r *catalog.Resource) {
	actual := read(r.Name)
	if actual == nil || !filepath.IsAbs(r.Name) {
		f.skip(r, reason.CaptureUnreadable)
		return
	}
	ensure, linkTarget := r.Text("ensure"), r.LinkTarget()
	kind := ensuredKinds[ensure]
	switch {
	case ensure == "absent" || ensure == "false":
		if !actual.Absent && r.Flag("replace", true) && (actual.Type != diffmodel.Directory || r.Flag("force", false)) {
			f.addPath(r.Name, &diffmodel.State{Absent: true}, actual)
		}
		return
	case kind == "" && linkTarget != "":
		kind = diffmodel.Link
	case kind == "" && actual.Absent && ensure == "" && r.Content == nil && r.Type == "File":
		return // It only has properties if it exists.
	case kind == "" && (actual.Absent || ensure == "" && r.Param("content") != nil):
		kind = diffmodel.File
	}
	if actual.Type == diffmodel.Link && r.Text("links") == "follow" || !actual.Absent && !r.Flag("replace", true) {
		kind = ""
	}

	expected := *actual
	if kind != "" && kind != actual.Type {
		expected = diffmodel.State{Type: kind, Owner: "root", Group: "root", Mode: defaultModes[kind]}
	}
	expected.OwnerID = ""
	expected.GroupID = ""
	f.expectMetadata(r, &expected)
	differs := false
	if replaces := actual.Absent || r.Flag("replace", true); expected.Type == diffmodel.Link && replaces {
		expected.Target = cmp.Or(linkTarget, expected.Target)
	} else if expected.Type == diffmodel.File && replaces {
		differs = f.expectContent(r, &expected, actual)
	}
	if differs || expected.Type != actual.Type || expected.Mode != actual.Mode || expected.Owner != actual.Owner ||
		expected.Group != actual.Group || expected.Target != actual.Target {
		f.addPath(r.Name, &expected, actual)
	}
	switch recurses := r.Flag("recurse", false); {
	case actual.Type != diffmodel.Directory:
	case r.Param("source") != nil:
		f.copiedTree(r)
	case recurses && r.Flag("purge", false):
		f.findPurged(r, nil)
	case recurses && r.Text("mode")+r.Text("owner")+r.Text("group") != "":
		f.skip(r, reason.CaptureRecursive)
	}
}

func (f *finder) expectMetadata(r *catalog.Resource, expected *diffmodel.State) {
	name := func(param string, byNumber func(uint32) string, otherwise string) string {
		given := r.Texts(param)
		for i, text := range given {
			if number, err := strconv.ParseUint(text, 10, 32); err == nil {
				given[i] = byNumber(uint32(number))
			}
		}
		if len(given) == 0 || slices.Contains(given, otherwise) {
			return otherwise
		}
		return given[0]
	}
	expected.Owner = name("owner", classify.UserName, expected.Owner)
	expected.Group = name("group", classify.GroupName, expected.Group)
	switch mode, err := strconv.ParseUint(r.Text("mode"), 8, 12); {
	case r.Text("mode") == "" || expected.Type == diffmodel.Link:
	case err != nil:
		f.skip(r, reason.CaptureSymbolicMode)
	case expected.Type == diffmodel.Directory:
		expected.Mode = uint32(mode | mode&0o444>>2) // Puppet adds a search bit for each read bit.
	default:
		expected.Mode = uint32(mode)
	}
}

// expectContent sets the content that the catalog asks for, and reports whether the file's is another.
func (f *finder) expectContent(r *catalog.Resource, expected, actual *diffmodel.State) bool {
	if r.Content == nil {
		return false
	}
	content, known := r.Content.Bytes, r.Content.Unknown == ""
	if !known {
		content, known = f.source(r)
	}
	if known && actual.Withheld == "" {
		expected.Content = content
		return !bytes.Equal(content, actual.Content)
	}
	short, long := md5.Sum(actual.Content), sha256.Sum256(actual.Content)
	checksum := f.checksums[r.Title]
	hasChecksum := strings.HasPrefix(checksum, "{md5}") || strings.HasPrefix(checksum, "{sha256}")
	switch {
	case actual.Type == diffmodel.File && (actual.Withheld != "" || !hasChecksum):
		f.skip(r, reason.CaptureNoContent)
		return false
	case checksum == "{md5}"+hex.EncodeToString(short[:]) || checksum == "{sha256}"+hex.EncodeToString(long[:]):
		return false
	}
	expected.Content = nil
	expected.Withheld = reason.WithheldNotInCatalog.With().String()
	return true
}

var (
	moduleSource = regexp.MustCompile(`^puppet:///(modules|scripts|tasks)/([^/]+)/(.+)$`)
	// mountDirs has the directory of a module that each mount serves.
	mountDirs = map[string]string{"modules": "files", "scripts": "scripts", "tasks": "tasks"}
)

// source reads a file's source, if that is on this machine.
func (f *finder) source(r *catalog.Resource) ([]byte, bool) {
	for _, source := range r.Texts("source") {
		paths := []string{strings.TrimPrefix(source, "file://")}
		if parts := moduleSource.FindStringSubmatch(source); parts != nil {
			subdir := mountDirs[parts[1]]
			module := parts[2]
			name := parts[3]
			paths = nil
			for _, pattern := range f.ModuleDirs {
				dirs, _ := filepath.Glob(pattern)
				for _, dir := range dirs {
					paths = append(paths, filepath.Join(dir, module, subdir, name))
				}
			}
		}
		for _, path := range paths {
			if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
				if state := read(resolved); state != nil && state.Type == diffmodel.File && state.Withheld == "" {
					return state.Content, true
				}
			}
		}
	}
	return nil, false
}

// findPurged lists what Puppet would purge from a directory, which its sources give the copied paths.
func (f *finder) findPurged(dir *catalog.Resource, copied map[string]bool) {
	limit, err := strconv.Atoi(dir.Text("recurselimit"))
	limited := err == nil
	_ = filepath.WalkDir(dir.Name, func(path string, entry fs.DirEntry, _ error) error {
		if path == dir.Name || copied[path] {
			return nil
		}
		ignored := slices.ContainsFunc(dir.Texts("ignore"), func(pattern string) bool {
			matched, _ := filepath.Match(pattern, entry.Name())
			return matched
		})
		if ignored || f.hasOwnResource(path, dir.Name) || limited && strings.Count(path[len(dir.Name):], "/") > limit {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if state := read(path); state != nil && !state.Absent && (!entry.IsDir() || dir.Flag("force", false)) {
			f.addPath(path, &diffmodel.State{Absent: true}, state)
		}
		return nil
	})
}
