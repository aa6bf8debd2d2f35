package session

import (
	"context"
	"encoding/hex"
	"iter"
	"slices"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/live"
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
	Digests func(path string) string
	Secret  map[string]bool
	// Seen yields what the changed files held at each step.
	Seen iter.Seq[Seen]
	// DigestKey goes into the recording, unlike the key of the files' digests.
	DigestKey secret.Key
	// ReadSecrets are the values of the secret properties that providers read.
	ReadSecrets []string
	// UnaffectedTypes are the resource types that keep no state in the changed files.
	UnaffectedTypes []string
	Warnings        []reason.Reason
}

// Seen is a file at one moment.
type Seen struct {
	Path    string
	Mode    uint32
	Content []byte
}

// Finish scans everything once more and works out the net change. Once hurry ends, it waits no longer for facts, providers,
// validators or the digests of large files. It tells progress about what takes long.
func (s *Session) Finish(ctx, hurry context.Context, source agent.NodeSource, progress func(string)) Outcome {
	s.node.start(hurry, s.agent, source, nil)
	s.awaitRun(ctx, hurry, progress)
	s.lastScan(ctx)
	s.hashLargeFiles(hurry, progress)
	s.files.reportGaps(s.timeline.commands)

	changes, warnings := classify.Changes(ctx, s.history())
	s.notices.warn(warnings...)
	live.Validate(hurry, s.agent.catalog, changes)
	read := s.readAgain(hurry, changes)
	changes = append(changes, read.changes...)
	var changedPackages []string
	for _, change := range changes {
		if change.Kind == diffmodel.Package {
			changedPackages = append(changedPackages, change.Name)
		}
	}
	packages := DescribePackages(ctx, changedPackages, s.machine.packages)
	node := s.node.await(hurry, s.agent.settings)
	return Outcome{
		Node: node, Revision: s.node.revision, Commands: s.timeline.commands, Changes: changes,
		RawCatalog: s.agent.rawCatalog, Catalog: s.agent.catalog, Packages: packages,
		Digests: func(path string) string { return digestOf(s.files.tree.Lookup(path)) },
		Secret:  s.secretDigests(), ReadSecrets: read.secrets, UnaffectedTypes: read.unaffectedTypes, Seen: s.seen,
		Warnings: slices.Clone(s.notices.warnings),
	}
}

// maxRunWait bounds the wait for a run of Puppet that hangs.
const maxRunWait = 10 * time.Minute

// awaitRun lets a run that is under way end, since no lock stops it. Only then is it known what it has reverted.
func (s *Session) awaitRun(ctx, hurry context.Context, progress func(string)) {
	s.followAgent(ctx)
	if s.files.watcher == nil || !s.runIsUnderWay() {
		return
	}
	s.add(s.scan())
	s.timeline.running = classify.NoCommand
	s.timeline.idle = true
	progress("waiting for the run of Puppet that is under way, which may revert the fix; Ctrl-C goes on without it")
	for deadline := time.Now().Add(maxRunWait); s.runIsUnderWay(); time.Sleep(pollInterval) {
		if hurry.Err() != nil || time.Now().After(deadline) {
			s.notices.warn(reason.RecordingRunUnfinished.With())
			return
		}
	}
	s.markers.noteRun(false)
}

func (s *Session) runIsUnderWay() bool {
	return s.agent.exists() && (s.agent.settings.Running() || new(agent.Applies).Running())
}

func (s *Session) lastScan(ctx context.Context) {
	s.followAgent(ctx)
	if s.files.watcher != nil {
		s.add(s.scan())
		// What only the full scan finds came without an event, so nothing says that the prompt was idle then.
		s.timeline.idle = false
	}
	if s.rebooted {
		s.scanAfterBoot(ctx)
		return
	}
	if s.machine.now.Services != nil {
		s.machine.askServices(ctx)
	}
	last := s.stepOf(s.files.scan(true))
	s.machine.addChanges(ctx, &last, true)
	s.add(last)
}

// scanAfterBoot leaves services and mounts as the journal has them, since the boot has reset them. A file that had not reached
// the disk is as it was at the start, so the boot counts as a run of Puppet that reports nothing: it can only revert.
func (s *Session) scanAfterBoot(ctx context.Context) {
	s.timeline.agentRun.begin()
	last := s.stepOf(s.files.scan(true))
	last.HasReport = true
	// A file system may also have kept a file's name, and lost its content.
	last.Changes = slices.DeleteFunc(last.Changes, func(c snapshot.Change) bool {
		return c.Before.Kind == snapshot.File && c.After.Kind == snapshot.File && c.After.Size == 0
	})
	if s.machine.manager != nil {
		s.machine.addPackages(ctx, &last)
	}
	s.add(last)
}

func (s *Session) history() classify.History {
	var lines []shell.Line
	for _, command := range s.timeline.commands {
		lines = append(lines, command.Line)
	}
	return classify.History{
		Start: s.machine.start, Steps: s.timeline.steps, Lines: lines, Tree: s.files.tree, Content: s.files.content,
		Catalog: s.agent.catalog, Manager: s.machine.manager, Watch: s.Config.Watch, Home: s.Home,
		LastRun: s.agent.lastRun, PuppetDirs: []string{s.agent.settings.Vardir, s.agent.settings.SSLDir},
	}
}

// maxQuietHash is the size of the largest file that is hashed without a word to the operator.
const maxQuietHash = 1 << 30

// hashLargeFiles gives a digest to the changed files that the scans had no time to read.
func (s *Session) hashLargeFiles(hurry context.Context, progress func(string)) {
	done := map[string]bool{}
	for _, step := range slices.Backward(s.timeline.steps) {
		for i := range step.Changes {
			change := &step.Changes[i]
			e := change.After
			if !done[change.Path] && e.Kind == snapshot.File && !e.Hashed && e.Size > snapshot.MaxStored && !s.isNoisePath(change.Path) {
				if e.Size > maxQuietHash {
					progress("hashing " + change.Path + "; Ctrl-C skips that")
				}
				change.After = s.files.tree.Hash(hurry, change.Path, e)
			}
			done[change.Path] = true
		}
	}
}

func (s *Session) isNoisePath(path string) bool {
	return classify.PathNoise(path).Given() && !classify.WithinAny(path, s.Config.Watch...)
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
	for _, e := range s.files.tree.Below("/") {
		note(e)
	}
	for _, step := range s.timeline.steps {
		for _, change := range step.Changes {
			note(change.Before)
			note(change.After)
		}
	}
	return digests
}

// maxSeenBytes bounds the content that is searched for the secrets of earlier steps.
const maxSeenBytes = 64 << 20

// seen leaves out what packages wrote, and yields each content once.
func (s *Session) seen(yield func(Seen) bool) {
	done, room := map[snapshot.Digest]bool{}, int64(maxSeenBytes)
	for _, step := range s.timeline.steps {
		for _, change := range step.Changes {
			for _, e := range []snapshot.Entry{change.Before, change.After} {
				if !e.Stored || e.Secret || done[e.Digest] || change.Inside && !change.Outside || e.Size > min(room, maxSmallFile) {
					continue
				}
				done[e.Digest] = true
				room -= e.Size
				if !yield(Seen{Path: change.Path, Mode: e.Mode, Content: s.files.content(e)}) {
					return
				}
			}
		}
	}
}
