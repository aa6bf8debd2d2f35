package meaning

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"repair/diffmodel"
	"repair/trace/internal/host"
	"repair/trace/internal/tree"
)

// maxContents bounds what one recording carries.
const maxContents = 200 << 20

var kinds = map[tree.Kind]diffmodel.Kind{
	tree.File: diffmodel.File, tree.Dir: diffmodel.Directory, tree.Link: diffmodel.Link, tree.Special: diffmodel.File,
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
			change.Kind, change.From, before = diffmodel.Rename, a.spell(old), tree.Entry{}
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

func (a *analysis) state(names accounts, e tree.Entry, withContent bool) *diffmodel.State {
	switch e.Kind {
	case tree.Unknown:
		return nil
	case tree.Absent:
		return &diffmodel.State{Absent: true}
	}
	state := &diffmodel.State{Type: kinds[e.Kind], Mode: e.Mode, Owner: a.owner(names, e), Group: a.group(names, e), Target: e.Target}
	if e.Xattrs != "" {
		state.Attrs = attrs{"xattrs": e.Xattrs}
	}
	switch {
	case e.Kind == tree.Special:
		state.Withheld = "it is a socket, FIFO or device"
	case e.Kind != tree.File:
	case e.Secret || !e.Stored:
		state.Withheld = e.Withheld
	case !withContent:
		state.Withheld = "the content of noise, or past 200 MB in all, is not carried"
	default:
		state.Content = a.Content(e)
	}
	if e.Hashed {
		state.Digest = hex.EncodeToString(e.Digest[:])
	} else if e.Kind == tree.File {
		state.Digest = fmt.Sprintf("size %d, time %d, rewritten %t", e.Size, e.Mtime, e.Rewritten)
	}
	return state
}

// explainWithheld makes the two states comparable where one of them was not read, or only a label differs.
func (a *analysis) explainWithheld(change *diffmodel.Change, before, after tree.Entry) {
	if before.Kind == tree.File && !before.Hashed {
		change.Before.Withheld = "there is no before-image of its content: " + before.Withheld
	}
	if before.Kind == tree.File && after.Kind == tree.File && before.SameContent(after) && before.Hashed != after.Hashed {
		change.Before.Digest, change.Before.Content, change.Before.Withheld = change.After.Digest, change.After.Content, change.After.Withheld
	}
	// On a machine with SELinux every path has a label, so it counts only where it alone was changed.
	relabelled := after
	if relabelled.Label = before.Label; before.Exists() && before.Label != after.Label && before.Same(relabelled) && change.From == "" {
		change.Before.Attrs = attrs{"xattrs": before.Xattrs + before.Label}
		change.After.Attrs = attrs{"xattrs": after.Xattrs + after.Label}
	}
}

func (a *analysis) owner(names accounts, e tree.Entry) string {
	if name := names.owners[strconv.Itoa(int(e.UID))]; name != "" {
		return name
	}
	return UserName(e.UID)
}

func (a *analysis) group(names accounts, e tree.Entry) string {
	if name := names.groupNames[strconv.Itoa(int(e.GID))]; name != "" {
		return name
	}
	return GroupName(e.GID)
}

// UserName is the name of the user with that number, or else the number.
func UserName(uid uint32) string {
	return lookUp("passwd", uid, func(id string) (string, error) {
		found, err := user.LookupId(id)
		if err != nil {
			return "", err
		}
		return found.Username, nil
	})
}

// GroupName is the name of the group with that number, or else the number.
func GroupName(gid uint32) string {
	return lookUp("group", gid, func(id string) (string, error) {
		found, err := user.LookupGroupId(id)
		if err != nil {
			return "", err
		}
		return found.Name, nil
	})
}

var accountNames sync.Map

// lookUp falls back on getent, since a static program cannot ask a directory service itself.
func lookUp(database string, number uint32, local func(id string) (string, error)) string {
	id := strconv.Itoa(int(number))
	if name, found := accountNames.Load(database + id); found {
		return name.(string)
	}
	name, err := local(id)
	if err != nil {
		out, _ := host.Output(context.Background(), 2*time.Second, "getent", database, id)
		if name = id; len(records(out, 3)) > 0 {
			name = records(out, 3)[0][0]
		}
	}
	accountNames.Store(database+id, name)
	return name
}

// NoteOwners sets Package and Shipped in the states of the changes to paths.
func NoteOwners(ctx context.Context, manager host.Manager, managed Managed, changes []*diffmodel.Change) {
	wanted := map[string]bool{}
	each := func(visit func(path string, state *diffmodel.State)) {
		for _, c := range changes {
			if c.Noise == "" && c.Before != nil && !c.Before.Absent && c.Before.Type != "" {
				visit(cmp.Or(c.From, c.Name), c.Before)
			}
			if c.Noise == "" && c.After.Type != "" {
				visit(c.Name, c.After)
			}
		}
	}
	each(func(path string, _ *diffmodel.State) {
		for _, name := range append(ancestors(path), path) {
			wanted[name] = true
		}
	})
	if manager == nil || len(wanted) == 0 {
		return
	}
	owners := manager.Owners(ctx, wanted)
	each(func(path string, state *diffmodel.State) {
		for _, name := range append([]string{path}, ancestors(path)...) {
			if found := owners[name]; len(found) > 0 {
				state.Package, state.Shipped = likeliest(found, name, managed), name == path
				return
			}
		}
	})
}

// likeliest chooses among the packages that share a directory: the base system's, one named like it, or a managed one.
func likeliest(owners []string, dir string, managed Managed) string {
	rank := func(name string) int {
		return slices.Index([]bool{name == "base-files" || name == "filesystem", namedAfter(dir, name), managed.has("Package", name), true}, true)
	}
	return slices.MinFunc(owners, func(x, y string) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x, y)) })
}

func namedAfter(dir, name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(dir, func(r rune) bool { return r == '/' || r == '.' }), oneOf(name))
}
