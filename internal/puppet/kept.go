package puppet

import (
	"bytes"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"

	"repair/internal/cache"
	"repair/internal/catalog"
)

// keptOperations are those whose answers follow from the request and from files.
var keptOperations = []string{"version", "compile", "provenance", "layout", "puppetfile", "outline", "yaml", "facts_yaml", "lens"}

// keptAccess is what a request was seen to use of the code.
type keptAccess struct {
	catalog.Access
	Searched []string
}

// installation lists the files that change when Puppet, Ruby or their settings do. A worker loads those before it is watched.
func (p *Pool) installation() map[string]bool {
	program, _ := exec.LookPath("puppet")
	paths := map[string]bool{program: true, "/var/lib/dpkg/status": true, "/var/lib/rpm": true, "/usr/lib/sysimage/rpm": true}
	for _, path := range p.confinement.own {
		paths[path] = false
	}
	return paths
}

// questionOf is a request with what else decides its answer.
func (p *Pool) questionOf(request []byte) []byte {
	grants, _ := json.Marshal([]any{p.ruby, p.confinement.environment(p.ruby), p.confinement.grants})
	return slices.Concat(grants, request)
}

// recall returns the answer that an earlier run got, or nil.
func (p *Pool) recall(c *consultation, request []byte) []byte {
	if !p.cache.IsWarm() {
		return nil
	}
	var seen keptAccess
	kept := p.cache.Get(p.questionOf(request))
	if json.Unmarshal(kept.Remarks, &seen) != nil {
		return nil
	}
	if c.code.Dir != "" {
		c.access = seen.Access
		p.memory.add(c.code, seen.Access, seen.Searched)
	}
	return kept.Text
}

// keep saves an answer for a later run, unless it may rest on more than files.
func (p *Pool) keep(c *consultation, op string, request, answer []byte) {
	if p.cache == nil {
		return
	}
	isPassing := func(path string, _ bool) bool {
		return slices.ContainsFunc([]string{p.Scratch(), "/proc", "/sys", "/dev"}, func(dir string) bool { return below(path, dir) != "" })
	}
	// A worker may remember a file for its later answers, so the files count even where this answer is not kept.
	for _, used := range []map[string]bool{c.seen.opened, c.seen.own} {
		maps.DeleteFunc(used, isPassing)
		p.cache.Used(used)
	}
	isWatched := c.access.Watched || op != "compile"
	if !slices.Contains(keptOperations, op) || !isWatched || c.mayVary() ||
		bytes.Contains(request, []byte(p.Scratch())) || bytes.HasPrefix(answer, []byte(`{"failed"`)) {
		return
	}
	seen, _ := json.Marshal(keptAccess{c.access, c.searched})
	p.cache.Put(p.questionOf(request), cache.Answer{Text: answer, Remarks: seen})
}
