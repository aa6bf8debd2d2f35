package provider

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"

	"repair/internal/cache"
	"repair/internal/catalog"
)

// keptAnswer has the fields that a provider does not report by itself too.
type keptAnswer struct {
	catalog.Answer
	Looked, Unrecorded []string
}

// recall takes over an earlier run's answer, if there is one.
func (a *Asker) recall(key [sha256.Size]byte) bool {
	var kept keptAnswer
	if json.Unmarshal(a.options.Cache.Get(slices.Concat(a.identity[:], key[:])).Text, &kept) != nil {
		return false
	}
	kept.Answer.Looked, kept.Answer.Unrecorded = kept.Looked, kept.Unrecorded
	a.answers[key] = kept.Answer
	return true
}

func (a *Asker) keep(key [sha256.Size]byte, answer catalog.Answer) {
	if a.options.Cache == nil || answer.Unasked != "" {
		return
	}
	text, _ := json.Marshal(keptAnswer{answer, answer.Looked, answer.Unrecorded})
	a.options.Cache.Put(slices.Concat(a.identity[:], key[:]), cache.Answer{Text: text})
}

// notePlugins has the kept answers go once a module's Ruby code changes.
func (a *Asker) notePlugins() {
	if a.options.Cache == nil {
		return
	}
	paths := map[string]bool{}
	for _, dir := range a.options.Modules {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			paths[path] = true
			return nil
		})
	}
	a.options.Cache.Used(paths)
}
