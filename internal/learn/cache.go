package learn

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// version is part of every key, so that no release takes another's way of learning for its own.
const version = 1

// DefaultCache is the user's folder for learned models, or "" if there is none.
func DefaultCache() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "repair", "learned")
}

// recall returns a model of the command that was learned when all that it touched was as it is now, or nil.
func (l *Learner) recall(site *site, key string) *model {
	if _, loaded := l.known[key]; !loaded && l.options.Cache != "" {
		var stored model
		if data, err := os.ReadFile(filepath.Join(l.options.Cache, key+".json")); err == nil && json.Unmarshal(data, &stored) == nil && stored.Script != "" {
			l.known[key] = []*model{&stored}
		}
	}
	for _, m := range l.known[key] {
		current := true
		for path, fingerprint := range m.Touched {
			current = current && site.fingerprint(path) == fingerprint
		}
		if current {
			return m
		}
	}
	return nil
}

// remember keeps a failure for this run only, since its cause may pass. A cache that cannot be written is done without.
func (l *Learner) remember(key string, m *model) {
	l.known[key] = append(l.known[key], m)
	if m.Reason != "" || m.secret || l.options.Cache == "" || os.MkdirAll(l.options.Cache, 0o700) != nil {
		return
	}
	if data, err := json.Marshal(m); err == nil {
		_ = renameio.WriteFile(filepath.Join(l.options.Cache, key+".json"), data, 0o600)
	}
}
