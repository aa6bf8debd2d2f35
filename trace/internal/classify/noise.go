package classify

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/trace/internal/snapshot"
)

type noiseRule struct {
	code    reason.Code
	pattern *regexp.Regexp
}

// placeRules go by where a path lies. No configuration is kept there.
var placeRules = []noiseRule{
	{reason.NoiseAccountBackup, regexp.MustCompile(`^/etc/(?:(?:passwd|group|g?shadow|sub[ug]id)(?:[-+]|\.lock|\.edit)|\.pwd\.lock)$`)},
	{reason.NoiseLog, regexp.MustCompile(`^/var/log/`)},
	{reason.NoiseCache, regexp.MustCompile(`^/var/cache/|/(?:\.cache|__pycache__)(?:/|$)|` +
		`^/etc/(?:ld\.so\.cache~?|blkid\.tab|\.updated|udev/hwdb\.bin)$|^/etc/init\.d/\.depend\.|/\.zcompdump[^/]*$`)},
	{reason.NoisePidFile, regexp.MustCompile(`^/var/lock/`)},
	{reason.NoiseRuntimeFile, regexp.MustCompile(`^/run/`)},
	{reason.NoiseTemporaryFile, regexp.MustCompile(`^/(?:var/)?tmp/`)},
	{reason.NoiseHistory, regexp.MustCompile(`/\.(?:\w+_history|histfile|viminfo|lesshst|wget-hsts|selected_editor|` +
		`sudo_as_admin_successful|vim/\.netrwhist|ssh/known_hosts\.old|local/share/(?:fish|nano)(?:/.*)?|config/fish/fish_variables)$`)},
	{reason.NoiseVersionControl, regexp.MustCompile(`/\.(?:git|hg|svn)/|^/etc/\.etckeeper$`)},
	{reason.NoisePackageData, regexp.MustCompile(`^/var/lib/(?:dpkg|apt|rpm|dnf|yum|ucf)(?:/|$)`)},
	{reason.NoiseMail, regexp.MustCompile(`^/var/(?:spool/)?mail/`)},
}

// nameRules only say what a file may be. Its content has to bear that out.
var nameRules = []noiseRule{
	{reason.NoiseSwapFile, regexp.MustCompile(`/(?:\.[^/]+\.(?:sw[a-px]|un~)|#[^/]+#|\.#[^/]+|4913)$`)},
	{reason.NoiseLog, regexp.MustCompile(`\.log(?:[.-]\d+)?(?:\.gz)?$|/nohup\.out$`)},
	{reason.NoisePidFile, regexp.MustCompile(`\.pid$`)},
}

func firstMatch(rules []noiseRule, path string) reason.Reason {
	for _, rule := range rules {
		if rule.pattern.MatchString(path) {
			return rule.code.With()
		}
	}
	return reason.Reason{}
}

// PlaceNoise says why a path is noise whatever it holds, if it is.
func PlaceNoise(path string) reason.Reason { return firstMatch(placeRules, path) }

// PathNoise says what kind of noise a path is, or is named as.
func PathNoise(path string) reason.Reason {
	return cmp.Or(PlaceNoise(path), firstMatch(nameRules, path))
}

var (
	processNumber = regexp.MustCompile(`\A\s*\d*\s*(?:\n|\z)`)
	timeOfDay     = regexp.MustCompile(`\d\d:\d\d:\d\d`)
)

// isAsNamed reports whether a file that is named like a swap file, a log or a pid file is one.
func (a *analysis) isAsNamed(t *trail, named reason.Code) bool {
	e := t.end()
	if !e.Exists() {
		e = t.start
	}
	text := a.Content(e)
	switch {
	case e.Kind == snapshot.File && e.Mode&0o111 != 0 && bytes.HasPrefix(text, []byte("#!")):
		return false
	case len(text) == 0 || bytes.IndexByte(text, 0) >= 0:
		return true
	case named == reason.NoisePidFile:
		return processNumber.Match(text)
	case named == reason.NoiseSwapFile:
		return a.atEnd(secret.Original(t.path)).Exists()
	}
	return !WithinAny(t.path, configuration...) || timeOfDay.Match(text) || a.managed.file(t.path) != nil
}

// watchRoot returns the directory that the operator asked to watch and that holds path, or "".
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
			t.noise = reason.NoiseUndone.With()
			if !t.start.Exists() {
				t.noise = reason.NoiseCameAndWent.With()
			}
		} else if a.managed.file(path) == nil || a.isManagedLog(t) {
			a.setAside(path, a.noise(t))
		} else if !t.holdsEntries && !t.deleted() {
			t.noise = reason.Reason{} // Puppet would undo it, whoever did it.
		}
	}
	a.setCopiesAside(paths)
	a.setNotesAside(paths)
	a.setBackupDirectoriesAside(paths)
	a.setWorkingFilesAside(paths)
	// A directory that was made for noise alone is noise too.
	kept, holdsNoise := map[string]bool{}, map[string]bool{}
	for _, path := range slices.Backward(paths) {
		t := a.trails[path]
		if t.end().Kind == snapshot.Dir && t.created() && holdsNoise[path] && !kept[path] && !a.named[path] && a.managed.file(path) == nil {
			a.setAside(path, reason.NoiseHoldsNoise.With())
		}
		if dir := filepath.Dir(path); !t.noise.Given() {
			kept[dir] = true
		} else if t.end().Exists() {
			holdsNoise[dir] = true
		}
	}
}

// isManagedLog reports whether a log was only written to, where Puppet manages the file but not its content.
func (a *analysis) isManagedLog(t *trail) bool {
	onlyWritten := t.start.Exists() && t.end().Exists() && sameMetadata(t.start, t.end())
	return onlyWritten && PathNoise(t.path).Code == reason.NoiseLog && a.managed.file(t.path).Content == nil
}

// unchanged compares owners by name, since `usermod -u` renumbers a user's files.
func (a *analysis) unchanged(t *trail) bool {
	before, after := t.start, t.end()
	if before.Exists() && after.Exists() &&
		a.owner(a.first, before) == a.owner(a.last, after) && a.group(a.first, before) == a.group(a.last, after) {
		before.UID = after.UID
		before.GID = after.GID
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

func (a *analysis) noise(t *trail) reason.Reason {
	path, end := t.path, t.end()
	root := a.watchRoot(path)
	// Under a directory that was asked for, only the names below it count: it may well lie in /tmp.
	if root != "" {
		path = "/watched" + strings.TrimPrefix(path, root)
	}
	switch byPath := PathNoise(path); {
	case allByPackage(t.moments):
		return a.packages.noise(t.path)
	case t.before().Same(end):
		return a.packages.noise(t.path)
	case WithinAny(path, a.PuppetDirs...):
		return reason.NoiseAgentState.With()
	case end.Kind == snapshot.Special && !a.named[t.path], t.start.Kind == snapshot.Special && !end.Exists():
		return reason.NoiseSpecialFile.With()
	case byPath.Given() && !a.setUpByHand(t) && (PlaceNoise(path).Given() || a.isAsNamed(t, byPath.Code)):
		return byPath
	case root == "" && a.isProgramData(t):
		return reason.NoiseProgramData.With()
	}
	if t.deleted() || a.managed.inTree(t.path) {
		return reason.Reason{} // Removing a leftover backup can be the very fix, and Puppet would purge a new one.
	}
	for _, name := range append([]string{t.path}, Ancestors(t.path)...) {
		original := secret.Original(name)
		made := name == t.path || a.trails[name] != nil && a.trails[name].created()
		if original != "" && made && a.wasCopiedFrom(t, original+t.path[len(name):]) {
			return reason.NoiseBackup.With(original)
		}
	}
	return reason.Reason{}
}

// wasCopiedFrom reports whether a path was made, or written over, with what another one held at some time.
func (a *analysis) wasCopiedFrom(t *trail, original string) bool {
	end := t.end()
	if !t.created() && t.before().Kind != end.Kind {
		return false // What it replaced is gone, and that is a change.
	}
	held := []snapshot.Entry{a.atStart(original)}
	if other := a.trails[original]; other != nil {
		held = append(held, other.states...)
	}
	switch end.Kind {
	case snapshot.Dir:
		return t.created() && slices.ContainsFunc(held, func(e snapshot.Entry) bool { return e.Kind == snapshot.Dir })
	case snapshot.File:
		written := t.created() || t.before().Digest != end.Digest || t.before().Size != end.Size
		// An editor keeps the text from before its last save, and a line may copy a file between two edits. Neither text was seen.
		unseen := a.trails[original] != nil && (strings.HasSuffix(t.path, "~") || a.resembles(end, held))
		return written && (unseen || slices.ContainsFunc(held, func(e snapshot.Entry) bool {
			return e.Kind == snapshot.File && e.Size == end.Size && (e.Digest == end.Digest || !e.Hashed || !end.Hashed)
		}))
	default:
		// Two links that were set to one target are no copy and its original.
		return held[0].Kind == end.Kind && held[0].Target == end.Target
	}
}

// resembles reports whether most lines of a file are lines of one of some others.
func (a *analysis) resembles(file snapshot.Entry, others []snapshot.Entry) bool {
	text := string(a.Content(file))
	return slices.ContainsFunc(others, func(other snapshot.Entry) bool {
		_, added := diff.Changed(string(a.Content(other)), text)
		return 2*len(added) < len(diff.Lines(text))
	})
}

// setUpByHand reports whether a log or cache was given an owner or mode, or its directory was made, by a command that names it.
func (a *analysis) setUpByHand(t *trail) bool {
	before, end := t.before(), t.end()
	return a.named[t.path] && !WithinAny(t.path, "/tmp", "/var/tmp", "/run") && end.Exists() &&
		(end.Kind == snapshot.Dir && !before.Exists() || before.Exists() && !sameMetadata(before, end) && !strings.HasSuffix(t.path, "-"))
}

// isProgramData reports whether a file in /var is written by a service in the course of its work: nobody named it, and
// it is not text that belongs to root.
func (a *analysis) isProgramData(t *trail) bool {
	if !WithinAny(t.path, "/var/lib", "/var/spool") || t.holdsEntries || a.managed.covers(t.path) ||
		a.named[t.path] || slices.ContainsFunc(Ancestors(t.path), func(dir string) bool { return a.named[dir] }) {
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

// setNotesAside finds the empty files in /var/lib by which a tool remembers that it made or removed a link of that name.
func (a *analysis) setNotesAside(paths []string) {
	links := map[string]string{}
	for _, path := range paths {
		if t := a.trails[path]; Within(path, "/etc") && (t.start.Kind == snapshot.Link || t.end().Kind == snapshot.Link) {
			links[strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))] = path
		}
	}
	for _, path := range paths {
		t, link := a.trails[path], links[filepath.Base(path)]
		isEmpty := t.start.Size == 0 && t.end().Size == 0 && (t.start.Kind == snapshot.File || t.end().Kind == snapshot.File)
		if link != "" && isEmpty && Within(path, "/var/lib") && !a.named[path] && !a.managed.covers(path) {
			a.setAside(path, reason.NoiseNoteOfLink.With(link))
		}
	}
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
		if t.noise.Given() || !t.created() || !t.end().Hashed || a.managed.covers(path) {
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
				a.setAside(path, reason.NoiseBackup.With(original))
			}
		}
	}
}

// setBackupDirectoriesAside finds the new directories in the home that hold only backups, even if a command names them.
func (a *analysis) setBackupDirectoriesAside(paths []string) {
	kept := map[string]bool{}
	backups := map[string]bool{}
	for _, path := range slices.Backward(paths) {
		t := a.trails[path]
		if !Within(path, a.Home) || !t.created() {
			continue
		}
		if t.end().Kind == snapshot.Dir && backups[path] && !kept[path] {
			a.setTreeAside(path, reason.NoiseInBackup.With(), (*trail).created)
		}
		if t.noise.Given() {
			backups[filepath.Dir(path)] = backups[filepath.Dir(path)] || isBackup(t.noise)
		} else if t.end().Kind == snapshot.File && t.end().Size > 0 || kept[path] {
			kept[filepath.Dir(path)] = true
		}
	}
}

func isBackup(why reason.Reason) bool {
	return why.Code == reason.NoiseBackup || why.Code == reason.NoiseInBackup
}

// setWorkingFilesAside finds the notes, dumps and archives that the operator left in the home. A file there is part of
// the fix if it is hidden or a program, or if another change refers to it.
func (a *analysis) setWorkingFilesAside(paths []string) {
	for _, path := range paths {
		t := a.trails[path]
		isNewPlainFile := t.created() && t.end().Kind == snapshot.File && t.end().Mode&0o111 == 0
		isVisibleInHome := filepath.Dir(path) == a.Home && a.Home != "/" && filepath.Base(path)[0] != '.'
		if !t.noise.Given() && isNewPlainFile && isVisibleInHome && a.watchRoot(path) == "" && !a.managed.covers(path) && !a.referredTo(path) {
			a.setAside(path, reason.NoiseWorkingFile.With())
		}
	}
}

func (a *analysis) referredTo(path string) bool {
	for _, t := range a.trails {
		if e := t.end(); t.path != path && (!t.noise.Given() || t.holdsEntries) && filepath.Dir(t.path) != a.Home &&
			(e.Target == path || bytes.Contains(a.Content(e), []byte(path))) {
			return true
		}
	}
	return false
}
