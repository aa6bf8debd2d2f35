package soak

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// machineRoots hold all that a case may change.
var machineRoots = []string{"/srv", "/home", hostsFile, aliasesFile, passwdFile, groupFile, "/etc/shadow", "/etc/gshadow"}

const (
	hostsFile   = "/etc/hosts"
	aliasesFile = "/etc/aliases"
	passwdFile  = "/etc/passwd"
	groupFile   = "/etc/group"

	file      = "file"
	directory = "directory"
	link      = "link"

	maxLinks = 40
)

// node is what lies at a path. The zero node is nothing.
type node struct {
	kind string
	// data is a file's content, or a link's target.
	data           string
	mode, uid, gid uint32
}

// tree is a state of the machine, by paths that lead through no link.
type tree map[string]node

func readTree(roots ...string) tree {
	t := tree{}
	for _, root := range roots {
		check(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			check(err)
			stat := must(entry.Info()).Sys().(*syscall.Stat_t)
			n := node{kind: directory, mode: stat.Mode & 0o7777, uid: stat.Uid, gid: stat.Gid}
			switch {
			case entry.Type() == fs.ModeSymlink:
				n.kind = link
				n.data = must(os.Readlink(name))
			case !entry.IsDir():
				n.kind = file
				n.data = string(must(os.ReadFile(name)))
			}
			t[name] = n
			return nil
		}))
	}
	return t
}

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// write makes the roots hold this tree, and leaves alone what is right already.
func (t tree) write(roots ...string) {
	now := readTree(roots...)
	for _, name := range slices.Backward(now.paths()) {
		if have, want := now[name], t[name]; have.kind != want.kind || have.data != want.data {
			check(os.Remove(name))
			delete(now, name)
		}
	}
	for _, name := range t.paths() {
		want := t[name]
		have, exists := now[name]
		if have == want {
			continue
		}
		if !exists {
			check(want.create(name))
		}
		check(os.Lchown(name, int(want.uid), int(want.gid)))
		if want.kind != link {
			check(syscall.Chmod(name, want.mode))
		}
	}
}

func (n node) create(name string) error {
	switch n.kind {
	case directory:
		return os.Mkdir(name, 0o700)
	case link:
		return os.Symlink(n.data, name)
	}
	return os.WriteFile(name, []byte(n.data), 0o600)
}

// put adds a node with the directories above it, up to root.
func (t tree) put(root, name string, n node) {
	t[path.Join(root, name)] = n
	if name != "." {
		t.put(root, path.Dir(name), node{kind: directory, mode: 0o755})
	}
}

// follow returns what a program finds that opens the path.
func (t tree) follow(name string) node {
	at := "/"
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		at = path.Join(at, rest[0])
		rest = rest[1:]
		if n := t[at]; n.kind == link {
			links++
			rest = append(strings.Split(n.data, "/"), rest...)
			at = path.Dir(at)
			if path.IsAbs(n.data) {
				at = "/"
			}
		}
	}
	return t[at]
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }
