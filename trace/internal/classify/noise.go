package classify

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/internal/secret"
	"repair/trace/internal/snapshot"
)

// noiseRules go by the path alone.
var noiseRules = []struct {
	reason  string
	pattern *regexp.Regexp
}{
	{"it is an editor's swap file", regexp.MustCompile(`/(?:\.[^/]+\.(?:sw[a-px]|un~)|#[^/]+#|\.#[^/]+|4913)$`)},
	{"it is a backup or lock of the account files", regexp.MustCompile(`^/etc/(?:(?:passwd|group|g?shadow|sub[ug]id)(?:[-+]|\.lock|\.edit)|\.pwd\.lock)$`)},
	{isLog, regexp.MustCompile(`^/var/log/|\.log(?:[.-]\d+)?(?:\.gz)?$|/nohup\.out$`)},
	{"it is a cache", regexp.MustCompile(`^/var/cache/|/(?:\.cache|__pycache__)(?:/|$)|^/etc/(?:ld\.so\.cache~?|blkid\.tab|\.updated|udev/hwdb\.bin)$|` +
		`^/etc/init\.d/\.depend\.|/\.zcompdump[^/]*$`)},
	{"it is a pid or lock file", regexp.MustCompile(`\.pid$|^/var/lock/`)},
	{"it is gone after a reboot", regexp.MustCompile(`^/run/`)},
	{"it is a temporary file", regexp.MustCompile(`^/(?:var/)?tmp/`)},
	{"it is the history of a shell or tool", regexp.MustCompile(`/\.(?:\w+_history|histfile|viminfo|lesshst|wget-hsts|selected_editor|` +
		`sudo_as_admin_successful|vim/\.netrwhist|ssh/known_hosts\.old|local/share/(?:fish|nano)(?:/.*)?|config/fish/fish_variables)$`)},
	{"it is version control's own data", regexp.MustCompile(`/\.(?:git|hg|svn)/|^/etc/\.etckeeper$`)},
	{"it is the package manager's own data", regexp.MustCompile(`^/var/lib/(?:dpkg|apt|rpm|dnf|yum|ucf)(?:/|$)|^/etc/(?:dnf/plugins|yum/pluginconf\.d)/versionlock\.list$`)},
	{"it is mail", regexp.MustCompile(`^/var/(?:spool/)?mail/`)},
}

const isLog = "it is a log"

// PlainNoise says why a path is noise whatever happened to it, or returns "".
func PlainNoise(path string) string {
	for _, rule := range noiseRules {
		if rule.pattern.MatchString(path) {
			return rule.reason
		}
	}
	return ""
}

// watchRoot returns the folder that the operator asked to watch and that holds path, or "".
func (a *analysis) watchRoot(path string) string {
	root := ""
	for _, dir := range a.Watch {
		if Within(path, dir) && len(dir) > len(root) {
			root = dir
		}
	}
	return root
}

func (a *analysis) setNoiseAside() {
	paths := sortedKeys(a.trails)
	for _, path := range paths {
		if t := a.trails[path]; a.unchanged(t) && !a.takenBack(t) {
			t.noise = "it was changed and changed back"
			if !t.start.Exists() {
				t.noise = "it came and went"
			}
		} else if a.managed.file(path) == nil || a.isManagedLog(t) {
			a.setAside(path, a.noise(t))
		} else if !t.holdsEntries && !t.deleted() {
			t.noise = "" // Puppet would undo it, whoever did it.
		}
	}
	a.setCopiesAside(paths)
	a.setWorkingFilesAside(paths)
	// A directory that was made for noise alone is noise too.
	kept, holds := map[string]bool{}, map[string]string{}
	for _, path := range slices.Backward(paths) {
		t := a.trails[path]
		if t.end().Kind == snapshot.Dir && t.created() && holds[path] != "" && !kept[path] && !a.named[path] && a.managed.file(path) == nil {
			a.setAside(path, "it holds only noise")
		}
		if dir := filepath.Dir(path); t.noise == "" {
			kept[dir] = true
		} else if t.end().Exists() {
			holds[dir] = t.noise
		}
	}
}

// isManagedLog reports whether a log was only written to, where Puppet manages the file but not its content.
func (a *analysis) isManagedLog(t *trail) bool {
	return PlainNoise(t.path) == isLog && a.managed.file(t.path).Content == nil && t.start.Exists() && t.end().Exists() && sameMetadata(t.start, t.end())
}

// unchanged compares owners by name, since `usermod -u` renumbers a user's files.
func (a *analysis) unchanged(t *trail) bool {
	before, after := t.start, t.end()
	if before.Exists() && after.Exists() && a.owner(a.first, before) == a.owner(a.last, after) && a.group(a.first, before) == a.group(a.last, after) {
		before.UID, before.GID = after.UID, after.GID
	}
	return before.Same(after)
}

// takenBack reports whether the operator undid what the agent, or a package that stays, had done to a path. It ends as
// it began, and yet the code would not leave it so.
func (a *analysis) takenBack(t *trail) bool {
	if last := t.moments[len(t.moments)-1]; last.agents || last.byPackage || t.before().Same(t.end()) {
		return false
	}
	if t.moments[0].agents {
		return true
	}
	if owner := a.packages.shipped[t.path]; owner != "" {
		return a.packages.stays(owner)
	}
	// Nothing tells whose script made it, and scripts have temporary files too.
	return a.named[t.path] && slices.ContainsFunc(a.packages.touched, a.packages.stays)
}

func (a *analysis) noise(t *trail) string {
	path, end := t.path, t.end()
	root := a.watchRoot(path)
	// Under a folder that was asked for, only the names below it count: it may well lie in /tmp.
	if root != "" {
		path = "/watched" + strings.TrimPrefix(path, root)
	}
	switch plain := PlainNoise(path); {
	case allByPackage(t.moments):
		return a.packages.reason(t.path)
	case t.before().Same(end):
		return a.packages.reason(t.path)
	case slices.ContainsFunc(a.PuppetDirs, func(dir string) bool { return Within(path, dir) }):
		return "it is the Puppet agent's own state"
	case end.Kind == snapshot.Special && !a.named[t.path], t.start.Kind == snapshot.Special && !end.Exists():
		return "it is a socket, FIFO or device"
	case plain != "" && !a.setUpByHand(t):
		return plain
	case root == "" && a.isProgramData(t):
		return "it is a running program's own data"
	}
	if t.deleted() || a.managed.inTree(t.path) {
		return "" // Removing a stray backup can be the very fix, and Puppet would purge a new one.
	}
	for _, name := range append([]string{t.path}, ancestors(t.path)...) {
		original := secret.Original(name)
		if original == "" || name != t.path && (a.trails[name] == nil || !a.trails[name].created()) {
			continue
		}
		if a.atStart(original).Exists() || a.atEnd(original).Exists() || strings.HasSuffix(name, "~") {
			return "it is a backup of " + original
		}
	}
	return ""
}

// setUpByHand reports whether a log or cache was given an owner or mode, or its directory was made, by a command that names it.
func (a *analysis) setUpByHand(t *trail) bool {
	before, end := t.before(), t.end()
	return a.named[t.path] && !Within(t.path, "/tmp") && !Within(t.path, "/var/tmp") && !Within(t.path, "/run") && end.Exists() &&
		(end.Kind == snapshot.Dir && !before.Exists() || before.Exists() && !sameMetadata(before, end) && !strings.HasSuffix(t.path, "-"))
}

// isProgramData reports whether a file in /var is written by a service in the course of its work: nobody named it, and
// it is not text that belongs to root.
func (a *analysis) isProgramData(t *trail) bool {
	if !Within(t.path, "/var/lib") && !Within(t.path, "/var/spool") || t.holdsEntries || a.managed.Paths[t.path] != nil || a.managed.inTree(t.path) ||
		a.named[t.path] || slices.ContainsFunc(ancestors(t.path), func(dir string) bool { return a.named[dir] }) {
		return false
	}
	e := t.end()
	if !e.Exists() {
		e = t.start
	} else if t.start.Exists() && !sameMetadata(t.start, e) {
		return false
	}
	return e.UID != 0 || e.Kind == snapshot.File && (!e.Stored && !e.Secret || bytes.IndexByte(a.Content(e), 0) >= 0)
}

// setCopiesAside finds the backups that are not named like one: new files in the operator's home, or beside the
// original, that hold what a changed file held at the start.
func (a *analysis) setCopiesAside(paths []string) {
	originals := map[snapshot.Digest][]string{}
	for _, path := range paths {
		if t := a.trails[path]; t.start.Hashed && t.start.Size > 0 {
			originals[t.start.Digest] = append(originals[t.start.Digest], path)
		}
	}
	indexed := false
	for _, path := range paths {
		t := a.trails[path]
		if t.noise != "" || !t.created() || !t.end().Hashed || a.managed.Paths[path] != nil || a.managed.inTree(path) {
			continue
		}
		atHome := a.Home != "/" && Within(path, a.Home) && a.watchRoot(path) == "" && !strings.HasPrefix(path, a.Home+"/.")
		if atHome && !indexed {
			indexed = true
			for name, e := range a.Tree.Below("/etc") {
				if e.Hashed && e.Size > 0 {
					originals[e.Digest] = append(originals[e.Digest], name)
				}
			}
		}
		for _, original := range slices.Sorted(slices.Values(originals[t.end().Digest])) {
			beside := strings.HasPrefix(path, original+".") && a.trails[original] != nil && a.trails[original].end().Exists()
			if atHome && !Within(original, a.Home) || beside {
				a.setAside(path, "it is a backup of "+original)
			}
		}
	}
	// A backup's folder in the home is named by a command, but is no more meant to stay than what it holds.
	kept := map[string]bool{}
	backups := map[string]bool{}
	for _, path := range slices.Backward(paths) {
		t := a.trails[path]
		if !Within(path, a.Home) || !t.created() {
			continue
		}
		if t.end().Kind == snapshot.Dir && backups[path] && !kept[path] {
			a.setTreeAside(path, "it is part of a backup", (*trail).created)
		}
		if t.noise != "" {
			backups[filepath.Dir(path)] = backups[filepath.Dir(path)] || strings.Contains(t.noise, "backup")
		} else if t.end().Kind == snapshot.File && t.end().Size > 0 || kept[path] {
			kept[filepath.Dir(path)] = true
		}
	}
}

// setWorkingFilesAside finds the notes, dumps and archives that the operator left in the home. A file there is part of
// the fix if it is hidden or a program, or if another change refers to it.
func (a *analysis) setWorkingFilesAside(paths []string) {
	for _, path := range paths {
		t := a.trails[path]
		if e := t.end(); t.noise == "" && t.created() && e.Kind == snapshot.File && e.Mode&0o111 == 0 && filepath.Dir(path) == a.Home && a.Home != "/" &&
			filepath.Base(path)[0] != '.' && a.watchRoot(path) == "" && a.managed.Paths[path] == nil && !a.managed.inTree(path) && !a.referredTo(path) {
			a.setAside(path, "it is a working file in the operator's home")
		}
	}
}

func (a *analysis) referredTo(path string) bool {
	for _, t := range a.trails {
		if e := t.end(); t.path != path && (t.noise == "" || t.holdsEntries) && filepath.Dir(t.path) != a.Home &&
			(e.Target == path || bytes.Contains(a.Content(e), []byte(path))) {
			return true
		}
	}
	return false
}
