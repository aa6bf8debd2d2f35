package session

import (
	"context"
	"encoding/hex"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// Outcome is all that a session found, with its secrets still in it.
type Outcome struct {
	Node     catalog.Node
	Revision string
	Commands []Command
	Changes  []classify.Change
	// RawCatalog is the cached catalog's JSON, and Catalog the same as read. Both may be nil.
	RawCatalog []byte
	Catalog    *catalog.Catalog
	Packages   []catalog.Package
	// Digests has the digest of each file that did not change and could be copied, by path; Secret those of secret files.
	Digests  func(path string) string
	Secret   map[string]bool
	Warnings []string
}

// Finish scans everything once more and works out the net change. Once hurry ends, it waits no longer for facts or for
// the digests of large files. It tells progress about what takes long.
func (s *Session) Finish(ctx, hurry context.Context, source agent.NodeSource, progress func(string)) Outcome {
	s.gather(hurry, source)
	s.followAgent(ctx)
	if s.watcher != nil {
		s.add(s.scan(s.tree.Scan()))
	}
	// What only this scan finds came without an event, so nothing says that the prompt was idle then.
	s.idle = s.idle && s.watcher == nil
	s.askServices(ctx)
	last := s.scan(s.tree.ScanAll())
	s.addState(ctx, &last, true)
	s.add(last)
	s.hashLargeFiles(hurry, progress)
	s.reportGaps()

	history := classify.History{
		Start: s.start, Steps: s.steps, Tree: s.tree, Content: s.content, Catalog: s.catalog, Manager: s.manager,
		Watch: s.Config.Watch, PuppetDirs: []string{s.settings.Vardir, s.settings.SSLDir}, Home: s.Home, Lines: make([]shell.Line, len(s.commands)),
	}
	for i, command := range s.commands {
		history.Lines[i] = command.Line
	}
	outcome := Outcome{Commands: s.commands, RawCatalog: s.rawCatalog, Catalog: s.catalog, Secret: s.secretDigests()}
	outcome.Digests = func(path string) string { return digestOf(s.tree.Lookup(path)) }
	var warnings, changed []string
	outcome.Changes, warnings = classify.Changes(ctx, history)
	for _, warning := range warnings {
		s.warn("%s", warning)
	}
	for _, change := range outcome.Changes {
		if change.Kind == diffmodel.Package {
			changed = append(changed, change.Name)
		}
	}
	outcome.Packages = DescribePackages(ctx, changed, s.packages)
	outcome.Node = s.awaitNode(hurry)
	outcome.Revision = s.revision
	outcome.Warnings = slices.Clone(s.warnings)
	return outcome
}

func (s *Session) content(e snapshot.Entry) []byte {
	if !e.Stored {
		return nil
	}
	data, err := s.journal.Get(e.Blob)
	if err != nil {
		s.warn("A stored content could not be read back, so a listed change may be wrong: %v.", err)
	}
	return data
}

// hashLargeFiles gives a digest to the changed files that the scans had no time to read.
func (s *Session) hashLargeFiles(hurry context.Context, progress func(string)) {
	done := map[string]bool{}
	for _, step := range slices.Backward(s.steps) {
		for i := range step.Changes {
			change := &step.Changes[i]
			e := change.After
			if !done[change.Path] && e.Kind == snapshot.File && !e.Hashed && e.Size > snapshot.MaxStored && !s.isPlainNoise(change.Path) {
				if e.Size > 1<<30 {
					progress("hashing " + change.Path + "; Ctrl-C skips that")
				}
				change.After = s.tree.Hash(hurry, change.Path, e)
			}
			done[change.Path] = true
		}
	}
}

func (s *Session) isPlainNoise(path string) bool {
	return classify.PlainNoise(path) != "" && !slices.ContainsFunc(s.Config.Watch, func(dir string) bool { return classify.Within(path, dir) })
}

func digestOf(e snapshot.Entry) string {
	if !e.Hashed || e.Size == 0 {
		return ""
	}
	return hex.EncodeToString(e.Digest[:])
}

func (s *Session) secretDigests() map[string]bool {
	digests := map[string]bool{}
	note := func(e snapshot.Entry) {
		if e.Secret && digestOf(e) != "" {
			digests[digestOf(e)] = true
		}
	}
	for _, e := range s.tree.Below("/") {
		note(e)
	}
	for _, step := range s.steps {
		for _, change := range step.Changes {
			note(change.Before)
			note(change.After)
		}
	}
	return digests
}
