package classify

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/snapshot"
)

// maxContents bounds what one recording carries.
const maxContents = 200 << 20

var kinds = map[snapshot.Kind]diffmodel.Kind{
	snapshot.File: diffmodel.File, snapshot.Dir: diffmodel.Directory, snapshot.Link: diffmodel.Link, snapshot.Special: diffmodel.File,
}

func (a *analysis) listPaths(ctx context.Context) {
	paths := sortedKeys(a.trails)
	from := a.findRenames(paths)
	for _, old := range from {
		if t := a.trails[old]; t != nil {
			t.done = true
		}
	}
	var links linkIndex
	if len(paths) > 0 {
		links = indexLinks(a.findLinks())
	}
	first, room := len(a.changes), int64(maxContents)
	for _, path := range paths {
		t := a.trails[path]
		if t.done {
			continue
		}
		before := t.before()
		after := t.end()
		moments := t.moments
		kind := cmp.Or(kinds[after.Kind], kinds[before.Kind], kinds[t.states[0].Kind], diffmodel.File)
		change := diffmodel.Change{Kind: kind, Name: a.spell(path), Noise: t.noise.String()}
		if t.noise.Given() {
			before = t.start
		}
		if old := from[path]; old != "" {
			change.Kind = diffmodel.Rename
			change.From = a.spell(old)
			before = snapshot.Entry{}
			if origin := a.trails[old]; origin != nil {
				before = origin.before()
			} else {
				change.Noise = reason.NoiseMovedUnseen.With().String()
			}
		}
		links.noteAliases(&change, path, from[path])
		change.InSetGID = a.Tree.Lookup(filepath.Dir(path)).Mode&syscall.S_ISGID != 0
		var omitted reason.Reason
		if change.Noise != "" && !t.holdsEntries {
			omitted = reason.WithheldNoise.With()
		} else {
			room -= before.Blob.Length + after.Blob.Length
			if room < 0 {
				omitted = reason.WithheldRecordingFull.With()
			}
		}
		change.Before = a.state(a.first, before, omitted)
		change.After = a.state(a.last, after, omitted)
		a.explainWithheld(&change, before, after)
		samePermissions := before.Mode == after.Mode && before.UID == after.UID && before.GID == after.GID
		if before.Kind == snapshot.Dir && after.Kind == snapshot.Dir && !samePermissions {
			change.Unchanged = a.unchangedBelow(path)
		}
		change.Background = a.isBusy(t)
		a.add(change, moments)
		a.tieToMaker(t.moments, func(i int) bool { return t.states[i].Same(after) }, func(i int) bool { return t.states[i].Same(before) })
		a.changes[len(a.changes)-1].ChangedSinceRun = time.Unix(0, before.Ctime).After(a.LastRun)
	}
	var listed []*diffmodel.Change
	for i := range a.changes[first:] {
		listed = append(listed, &a.changes[first+i].Change)
	}
	NoteOwners(ctx, a.Manager, a.managed, listed)
}

// unchangedBelow lists the types and permissions that are found among the unmanaged paths in a directory which were left alone.
func (a *analysis) unchangedBelow(dir string) (unchanged []diffmodel.Permissions) {
	found := map[string]snapshot.Entry{}
	for path, e := range a.Tree.Below(dir) {
		t := a.trails[path]
		hasOwnResource := slices.ContainsFunc(a.managed.Paths[path], (*catalog.Resource).WritesFile)
		if path != dir && !hasOwnResource && (t == nil || t.noise.Given() || t.start.Same(e)) {
			found[fmt.Sprint(e.Kind, e.Mode, e.UID, e.GID)] = e
		}
	}
	for _, key := range sortedKeys(found) {
		unchanged = append(unchanged, a.bareState(a.last, found[key]).Permissions())
	}
	return unchanged
}

// isBusy reports whether a path that no command names kept changing at the idle prompt too: some program is at work on it.
func (a *analysis) isBusy(t *trail) bool {
	idle := 0
	for _, m := range t.moments {
		if a.Steps[m.step].Idle && !m.byHand {
			idle++
		}
	}
	if idle == 0 || idle == len(t.moments) || t.noise.Given() {
		return false
	}
	if idle >= 2 && !a.named[t.path] && a.managed.Paths[t.path] == nil && !t.holdsEntries && !Within(t.path, "/etc") {
		return true
	}
	a.warn(reason.RecordingIdleChange.With(t.path))
	return false
}

func (a *analysis) spell(path string) string { return cmp.Or(a.managed.Spelling[path], path) }

// state leaves a file's content out if omitted gives a reason.
func (a *analysis) state(names accounts, e snapshot.Entry, omitted reason.Reason) *diffmodel.State {
	switch e.Kind {
	case snapshot.Unknown:
		return nil
	case snapshot.Absent:
		return &diffmodel.State{Absent: true}
	}
	state := a.bareState(names, e)
	state.Target = e.Target
	if e.Xattrs != "" {
		state.Attrs = attrs{"xattrs": e.Xattrs}
	}
	switch {
	case e.Kind == snapshot.Special:
		state.Withheld = reason.WithheldSpecialFile.With().String()
	case e.Kind != snapshot.File:
	case e.Secret || !e.Stored:
		state.Withheld = e.Withheld.String()
	case omitted.Given():
		state.Withheld = omitted.String()
	default:
		state.Content = a.Content(e)
	}
	if e.Hashed {
		state.Digest = hex.EncodeToString(e.Digest[:])
	} else if e.Kind == snapshot.File {
		state.Digest = fmt.Sprintf("size %d, time %d, rewritten %t", e.Size, e.Mtime, e.Rewritten)
	}
	return state
}

// bareState has a path's type and permissions, and nothing of what it holds.
func (a *analysis) bareState(names accounts, e snapshot.Entry) *diffmodel.State {
	return &diffmodel.State{
		Type: kinds[e.Kind], Mode: e.Mode, Owner: a.owner(names, e), Group: a.group(names, e),
		OwnerID: strconv.Itoa(int(e.UID)), GroupID: strconv.Itoa(int(e.GID)),
	}
}

// explainWithheld makes the two states comparable where one of them was not read, or only a label differs.
func (a *analysis) explainWithheld(change *diffmodel.Change, before, after snapshot.Entry) {
	if before.Kind == snapshot.File && !before.Hashed {
		change.Before.Withheld = reason.WithheldNoBeforeImage.With(before.Withheld).String()
	}
	if before.Kind == snapshot.File && after.Kind == snapshot.File && before.SameContent(after) && before.Hashed != after.Hashed {
		change.Before.Digest = change.After.Digest
		change.Before.Content = change.After.Content
		change.Before.Withheld = change.After.Withheld
	}
	// On a machine with SELinux every path has a label, so it counts only where it alone was changed.
	relabelled := after
	relabelled.Label = before.Label
	if before.Exists() && before.Label != after.Label && before.Same(relabelled) && change.From == "" {
		change.Before.Attrs = attrs{"xattrs": before.Xattrs + before.Label}
		change.After.Attrs = attrs{"xattrs": after.Xattrs + after.Label}
	}
}
