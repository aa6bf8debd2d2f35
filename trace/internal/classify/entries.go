package classify

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"repair/diffmodel"
	"repair/internal/reason"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

const (
	hostsFile = "/etc/hosts"
	fstabFile = "/etc/fstab"
)

// CronSpools are where Debian, SUSE and Red Hat keep the users' crontabs.
var CronSpools = []string{"/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"}

func crontabOwner(path string) string {
	name := filepath.Base(path)
	isTemporary := strings.HasPrefix(name, "tmp.") || name[0] == '.' || name[0] == '#'
	if !isTemporary && slices.Contains(CronSpools, filepath.Dir(path)) {
		return name
	}
	return ""
}

// keyOwner returns the user whose authorized_keys a file is, or "".
func (a *analysis) keyOwner(t *trail) string {
	home, found := strings.CutSuffix(t.path, "/.ssh/authorized_keys")
	if !found {
		return ""
	}
	var owner string
	for _, users := range []map[string]attrs{a.last.users, a.first.users} {
		for _, name := range sortedKeys(users) {
			user := users[name]
			if resolved, _ := filepath.EvalSymlinks(user["home"]); user["home"] != home && resolved != home {
				continue
			}
			if owner == "" || t.end().Exists() && user["uid"] == strconv.Itoa(int(t.end().UID)) {
				owner = name
			}
		}
	}
	return owner
}

func (a *analysis) findEntries() {
	for _, path := range sortedKeys(a.trails) {
		t := a.trails[path]
		if t.start.Kind != snapshot.File && t.end().Kind != snapshot.File {
			continue
		}
		if path == hostsFile {
			a.listEntries(t, diffmodel.Host, "", Hosts)
		} else if user := crontabOwner(path); user != "" {
			a.listEntries(t, diffmodel.Cron, user, func(text string) Table { return Crontab(text, user) })
		} else if user := a.keyOwner(t); user != "" {
			a.listEntries(t, diffmodel.AuthorizedKey, user, func(text string) Table { return Keys(text, path, user) })
			if dir := a.trails[filepath.Dir(path)]; dir != nil && t.noise.Given() && (dir.created() || dir.deleted()) {
				a.setAside(dir.path, reason.NoiseKeyDirectory.With(user))
			}
		}
	}
}

// followTable returns the changed entries of a file, and sets the file aside if they account for its change.
func (a *analysis) followTable(t *trail, parse func(string) Table) (first Table, versions []version, ok bool) {
	text, ok := a.text(t.start)
	first = parse(text)
	last := first
	for i, state := range t.states {
		text, known := a.text(state)
		last = parse(text)
		ok = ok && known && !state.Secret
		versions = append(versions, version{t.moments[i], last.Entries})
	}
	if !ok {
		return Table{}, nil, false
	}
	if crontabOwner(t.path) != "" {
		noteReordered(first, last)
	}
	// Where a name is ambiguous at either end, its lines stay with the file.
	dropped := false
	for name := range follow(first.Entries, versions) {
		if first.Entries[name][ambiguous] != "" || last.Entries[name][ambiguous] != "" {
			dropped = true
			delete(first.Entries, name)
			for _, v := range versions {
				delete(v.things, name)
			}
		}
	}
	t.holdsEntries = true
	changed := len(follow(first.Entries, versions))
	hasEntries := changed > 0 || crontabOwner(t.path) != ""
	keepsMetadata := sameMetadata(t.start, t.end()) || !t.start.Exists() || !t.end().Exists()
	// The order of hosts and mounts can matter; what matters of a crontab's is noted with its jobs.
	if !dropped && keepsMetadata && explains(first, last, changed) && hasEntries {
		a.setAside(t.path, reason.NoiseEntriesListed.With())
	}
	return first, versions, true
}

func (a *analysis) listEntries(t *trail, kind diffmodel.Kind, user string, parse func(string) Table) {
	inherited := t.noise.String() // It went or moved with its home.
	first, versions, ok := a.followTable(t, parse)
	if !ok {
		return
	}
	nets := follow(first.Entries, versions)
	for _, name := range sortedKeys(nets) {
		n := nets[name]
		change := diffmodel.Change{Kind: kind, Name: name, In: t.path, Before: stateOf(n.before), After: stateOf(n.after), Noise: inherited}
		switch {
		case n.after == nil && a.first.users[user] != nil && a.last.users[user] == nil:
			change.Noise = reason.NoiseRemovedWithUser.With(user).String()
		case allByPackage(n.moments):
			change.Noise = reason.NoiseScripts.With().String()
		}
		a.add(change, n.moments)
	}
}

// MountAttrs joins what fstab and the kernel say of one mount point. It is nil if neither knows it.
func MountAttrs(entry map[string]string, live host.Mount, mounted bool) map[string]string {
	if entry == nil && !mounted {
		return nil
	}
	joined := attrs{"device": live.Device, "fstype": live.Type, "options": live.Options, "dump": "0", "pass": "0"}
	maps.Copy(joined, entry)
	joined["fstab"] = strconv.FormatBool(entry != nil)
	joined["mounted"] = strconv.FormatBool(mounted)
	return joined
}

// programMounts are the places where programs mount and unmount as they work.
var programMounts = strings.Fields("/proc /sys /dev /run /snap /var/lib/docker /var/lib/containers /var/lib/kubelet /var/lib/lxcfs")

func (a *analysis) findMounts() {
	text, _ := a.text(a.atStart(fstabFile))
	table, tables := Fstab(text).Entries, []version(nil)
	if t := a.trails[fstabFile]; t != nil {
		if first, versions, ok := a.followTable(t, Fstab); ok {
			table = first.Entries
			tables = versions
		}
	}
	live := a.Start.Mounts
	join := func() map[string]attrs {
		things := map[string]attrs{}
		for _, point := range append(sortedKeys(table), sortedKeys(live)...) {
			mount, mounted := live[point]
			byProgram := WithinAny(point, programMounts...) || strings.HasPrefix(point, "/tmp/")
			if table[point][ambiguous] == "" && (table[point] != nil || !byProgram) {
				things[point] = MountAttrs(table[point], mount, mounted)
			}
		}
		return things
	}
	start := join()
	var versions []version
	for number, step := range a.Steps {
		now, changed := moment{step: number}, step.State.Mounts != nil
		if changed {
			a.noteRemounts(live, step.State.Mounts, table)
			live = step.State.Mounts
		}
		if i := slices.IndexFunc(tables, func(v version) bool { return v.step == number }); i >= 0 {
			table = tables[i].things
			changed = true
		}
		if changed {
			versions = append(versions, version{now, join()})
		}
	}
	nets := a.followState("Mount", start, versions)
	for _, point := range sortedKeys(nets) {
		n := nets[point]
		change := diffmodel.Change{Kind: diffmodel.Mount, Name: point, Before: stateOf(n.before), After: stateOf(n.after)}
		if n.before["fstab"] == "true" || n.after["fstab"] == "true" {
			change.In = fstabFile
		} else if !a.named[point] && !a.called("mount umount", func(string) bool { return true }) {
			change.Background = true // An automounter's work, most likely.
		}
		a.add(change, n.moments)
	}
}

// noteRemounts warns of options that changed in the kernel alone, since a mount's attributes are those of fstab.
func (a *analysis) noteRemounts(before, after map[string]host.Mount, table map[string]attrs) {
	for _, point := range sortedKeys(after) {
		if old, was := before[point]; was && old.Options != after[point].Options && table[point] != nil && a.trails[fstabFile] == nil {
			a.warn(reason.RecordingRemounted.With(point, after[point].Options))
		}
	}
}
