package fleet

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// search reports whether the text of a file may name something that a patch changes.
type search func(file string, text []byte) bool

// literal matches as much of a path as is written out. Whatever it is a prefix of may be meant.
const literal = `([^\s'"$%#*?{<\[,)]*)`

// assetSearch looks for "module/name", as template(), epp(), file() and a source write it, and for the asset's own path.
func assetSearch(module, dir, kind, asset string) search {
	const variable = `(?:[$#%]\{[^}]*\}|\$[\w:]+)`
	name := regexp.QuoteMeta(module)
	named := regexp.MustCompile(`(?:(?:modules/|['"\s(])` + name + `/|/` + name + `/` + kind + `/)` + literal + `|modules/` + name +
		`(?:['"\s]|$)`)
	computed := regexp.MustCompile(`(?:modules/|(?:template|epp|file)\(\s*")(` + variable + `)/?` + literal +
		`|(\$\{?(?:caller_)?module_name\}?)/` + literal)
	couldBe := func(written []byte) bool {
		prefix := strings.TrimLeft(string(written), "/")
		return strings.HasPrefix(asset, prefix) || strings.HasPrefix(kind+"/"+asset, prefix)
	}
	return func(file string, text []byte) bool {
		if bytes.Contains(text, []byte(module)) &&
			slices.ContainsFunc(named.FindAllSubmatch(text, -1), func(match [][]byte) bool { return couldBe(match[1]) }) {
			return true
		}
		return slices.ContainsFunc(computed.FindAllSubmatch(text, -1), func(match [][]byte) bool {
			elsewhere := strings.Trim(string(match[1])+string(match[3]), "${}") == "module_name" && !strings.HasPrefix(file, dir+"/")
			return !elsewhere && couldBe(append(slices.Clone(match[2]), match[4]...))
		})
	}
}

// dataSearch looks for code that reads a Hiera file by its path, as loadyaml does.
func dataSearch(hierarchy []Level, data string) search {
	at := slices.IndexFunc(hierarchy, func(l Level) bool { return strings.HasPrefix(data, l.Datadir+"/") })
	directory := path.Base(hierarchy[at].Datadir)
	rest := strings.TrimPrefix(data, hierarchy[at].Datadir+"/")
	named := regexp.MustCompile(`[/'"]` + regexp.QuoteMeta(directory) + `/` + literal)
	return func(file string, text []byte) bool {
		return slices.Contains([]string{".pp", ".rb", ".erb", ".epp"}, path.Ext(file)) && bytes.Contains(text, []byte(directory+"/")) &&
			slices.ContainsFunc(named.FindAllSubmatch(text, -1), func(match [][]byte) bool { return strings.HasPrefix(rest, string(match[1])) })
	}
}

// defineSearch looks for virtual instances, which are checked against the define and yet are in no catalog.
func defineSearch(name string) search {
	virtual := regexp.MustCompile(`@(?:::)?` + regexp.QuoteMeta(name) + `(?:\s*\{|['"])`)
	return func(file string, text []byte) bool { return path.Ext(file) == ".pp" && virtual.Match(text) }
}

var searched = []string{".pp", ".erb", ".epp", ".rb", ".yaml", ".yml", ".eyaml", ".json"}

// scan adds to names each class or define in which a search finds something. It fails if the place is any other,
// if a link gives a patched file a second name, or if some code cannot be read.
func scan(code Code, patched []string, searches []search, names map[string]bool) bool {
	root, err := filepath.EvalSymlinks(code.Dir)
	if err != nil {
		return false
	}
	s := scanner{code: code, root: root, patched: patched, searches: searches, names: names, seen: map[string]bool{}}
	for _, dir := range code.Modules {
		if filepath.IsAbs(dir) && !s.walk(dir, dir) {
			return false
		}
	}
	return s.walk(root, ".")
}

type scanner struct {
	code     Code
	root     string
	patched  []string
	searches []search
	names    map[string]bool
	// seen holds the targets of links, so that a loop ends.
	seen map[string]bool
}

// walk visits what lies at onDisk, and Puppet knows as name.
func (s scanner) walk(onDisk, name string) bool {
	entries, err := os.ReadDir(onDisk)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !s.visit(filepath.Join(onDisk, entry.Name()), path.Join(name, entry.Name()), entry.Type())
	})
}

func (s scanner) visit(onDisk, name string, mode fs.FileMode) bool {
	_, inside := s.code.moduleOf(name)
	if path.Base(name) == ".git" || inert.MatchString(inside+"/") || inside == "metadata.json" {
		return true
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := filepath.EvalSymlinks(onDisk)
		info, statErr := os.Stat(onDisk)
		if err != nil || statErr != nil {
			// The patch may create what the link leads to.
			written, _ := os.Readlink(onDisk)
			return !slices.ContainsFunc(s.patched, func(file string) bool { return path.Base(file) == filepath.Base(written) })
		}
		if slices.ContainsFunc(s.patched, func(file string) bool { return strings.HasPrefix(filepath.Join(s.root, file)+"/", target+"/") }) {
			return false
		}
		mode = info.Mode().Type()
		if mode.IsDir() && s.seen[target] {
			return true
		}
		s.seen[target] = true
	}
	if mode.IsDir() {
		return s.walk(onDisk, name)
	}
	if len(s.searches) == 0 || !mode.IsRegular() || !slices.Contains(searched, path.Ext(name)) {
		return true
	}
	text, err := os.ReadFile(onDisk)
	if err != nil {
		return false
	}
	code := text
	if ext := path.Ext(name); ext != ".erb" && ext != ".epp" {
		code = comment.ReplaceAll(text, nil)
	}
	if !slices.ContainsFunc(s.searches, func(finds search) bool { return finds(name, code) }) {
		return true
	}
	holder, _ := s.code.definitionIn(name, text)
	s.names[holder] = true
	return holder != ""
}
