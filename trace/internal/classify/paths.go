package classify

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"

	"repair/diffmodel"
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
	first, room := len(a.changes), int64(maxContents)
	for _, path := range paths {
		t := a.trails[path]
		if t.done {
			continue
		}
		before, after, moments := t.before(), t.end(), t.moments
		change := diffmodel.Change{Kind: cmp.Or(kinds[after.Kind], kinds[before.Kind], kinds[t.states[0].Kind], diffmodel.File), Name: a.spell(path), Noise: t.noise}
		if t.noise != "" {
			before = t.start
		}
		if old := from[path]; old != "" {
			change.Kind, change.From, before = diffmodel.Rename, a.spell(old), snapshot.Entry{}
			if origin := a.trails[old]; origin != nil {
				before = origin.before()
			} else {
				change.Noise = "it moved with a directory whose contents were not watched"
			}
		}
		carried := change.Noise == "" || t.holdsEntries
		if carried {
			room -= before.Blob.Length + after.Blob.Length
			carried = room >= 0
		}
		change.Before, change.After = a.state(a.first, before, carried), a.state(a.last, after, carried)
		a.explainWithheld(&change, before, after)
		change.Background = a.isBusy(t)
		a.add(change, moments)
	}
	var listed []*diffmodel.Change
	for i := range a.changes[first:] {
		listed = append(listed, &a.changes[first+i].Change)
	}
	NoteOwners(ctx, a.Manager, a.managed, listed)
}

// isBusy reports whether a path that no command names kept changing at the idle prompt too: some program is at work on it.
func (a *analysis) isBusy(t *trail) bool {
	idle := 0
	for _, m := range t.moments {
		if a.Steps[m.step].Idle {
			idle++
		}
	}
	if idle == 0 || idle == len(t.moments) || t.noise != "" {
		return false
	}
	if idle >= 2 && !a.named[t.path] && a.managed.Paths[t.path] == nil && !t.holdsEntries && !Within(t.path, "/etc") {
		return true
	}
	a.warn("%s also changed while the prompt was idle; that is part of its listed change.", t.path)
	return false
}

func (a *analysis) spell(path string) string { return cmp.Or(a.managed.Spelling[path], path) }

func (a *analysis) state(names accounts, e snapshot.Entry, withContent bool) *diffmodel.State {
	switch e.Kind {
	case snapshot.Unknown:
		return nil
	case snapshot.Absent:
		return &diffmodel.State{Absent: true}
	}
	state := &diffmodel.State{Type: kinds[e.Kind], Mode: e.Mode, Owner: a.owner(names, e), Group: a.group(names, e), Target: e.Target}
	if e.Xattrs != "" {
		state.Attrs = attrs{"xattrs": e.Xattrs}
	}
	switch {
	case e.Kind == snapshot.Special:
		state.Withheld = "it is a socket, FIFO or device"
	case e.Kind != snapshot.File:
	case e.Secret || !e.Stored:
		state.Withheld = e.Withheld
	case !withContent:
		state.Withheld = "the content of noise, or past 200 MB in all, is not carried"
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

// explainWithheld makes the two states comparable where one of them was not read, or only a label differs.
func (a *analysis) explainWithheld(change *diffmodel.Change, before, after snapshot.Entry) {
	if before.Kind == snapshot.File && !before.Hashed {
		change.Before.Withheld = "there is no before-image of its content: " + before.Withheld
	}
	if before.Kind == snapshot.File && after.Kind == snapshot.File && before.SameContent(after) && before.Hashed != after.Hashed {
		change.Before.Digest, change.Before.Content, change.Before.Withheld = change.After.Digest, change.After.Content, change.After.Withheld
	}
	// On a machine with SELinux every path has a label, so it counts only where it alone was changed.
	relabelled := after
	if relabelled.Label = before.Label; before.Exists() && before.Label != after.Label && before.Same(relabelled) && change.From == "" {
		change.Before.Attrs = attrs{"xattrs": before.Xattrs + before.Label}
		change.After.Attrs = attrs{"xattrs": after.Xattrs + after.Label}
	}
}
