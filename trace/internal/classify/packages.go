package classify

import (
	"context"
	"crypto/md5" //nolint:gosec // dpkg's checksum
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/diffmodel"
	"repair/internal/reason"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

// packageChanges knows the packages that were installed, upgraded or removed, and can tell what they did.
type packageChanges struct {
	before, after map[string]host.Package
	touched       []string
	// shipped has the package for each changed path that one of them ships or shipped, and sums the checksums.
	shipped map[string]string
	sums    map[string][]string
	scripts map[string]string
	periods []host.Period
	lastEnd int64
	// marked is whether events tell when the package manager ran.
	marked  bool
	content func(snapshot.Entry) []byte
}

func packageAttrs(packages map[string]host.Package) map[string]attrs {
	things := map[string]attrs{}
	for name, p := range packages {
		things[name] = attrs{"version": p.Version, "hold": strconv.FormatBool(p.Hold)}
	}
	return things
}

// PackageState is a package's state in a change.
func PackageState(manager host.Manager, p host.Package, purged bool) *diffmodel.State {
	if p.Version == "" && purged {
		return &diffmodel.State{Absent: true, Attrs: attrs{"purged": "true"}}
	} else if p.Version == "" {
		return &diffmodel.State{Absent: true}
	}
	if manager.Name() == "rpm" {
		return &diffmodel.State{Attrs: attrs{"version": p.Version, "manager": manager.Name()}}
	}
	return &diffmodel.State{Attrs: attrs{"version": p.Version, "hold": strconv.FormatBool(p.Hold)}}
}

func (a *analysis) findPackages(ctx context.Context) {
	p := &packageChanges{
		before: a.Start.Packages, after: a.Start.Packages, content: a.Content,
		shipped: map[string]string{}, sums: map[string][]string{}, scripts: map[string]string{},
	}
	a.packages = p
	if a.Manager == nil || p.before == nil {
		return
	}
	p.marked = a.Manager.Marker() != ""
	var versions []version
	changedPaths, touched := map[string]bool{}, map[string]bool{}
	for number, step := range a.Steps {
		for _, period := range step.Packaging {
			p.periods = append(p.periods, period)
			p.lastEnd = max(p.lastEnd, period.End)
		}
		for _, change := range step.Changes {
			changedPaths[change.Path] = true
		}
		if step.State.Packages == nil {
			continue
		}
		for _, name := range sortedKeys(p.after, step.State.Packages) {
			old, wasKnown := p.after[name]
			if now, known := step.State.Packages[name]; old.Version != now.Version || wasKnown != known || !maps.Equal(old.Files, now.Files) {
				touched[name] = true
				p.noteFiles(name, old)
				p.noteFiles(name, now)
			}
		}
		p.after = step.State.Packages
		versions = append(versions, version{moment{step: number}, packageAttrs(p.after)})
	}
	p.touched = sortedKeys(touched)
	if len(touched) > 0 {
		for path, owners := range a.Manager.Owners(ctx, changedPaths) {
			if at := slices.IndexFunc(owners, func(name string) bool { return touched[name] }); at >= 0 {
				p.shipped[path] = owners[at]
			}
		}
	}
	for _, name := range p.touched {
		p.scripts[name] = a.Manager.Scripts(ctx, name)
	}
	a.listPackages(a.followState("Package", packageAttrs(p.before), versions))
}

func (p *packageChanges) noteFiles(name string, pkg host.Package) {
	for path, sum := range pkg.Files {
		p.shipped[path] = name
		if len(sum) >= 2*md5.Size {
			p.sums[path] = append(p.sums[path], sum)
		}
	}
}

func (a *analysis) listPackages(nets map[string]*net) {
	state := func(of attrs, purged bool) *diffmodel.State {
		return PackageState(a.Manager, host.Package{Version: of["version"], Hold: of["hold"] == "true"}, purged)
	}
	toldToPurge := a.called("apt apt-get aptitude dpkg", oneOf("purge autopurge --purge -P"))
	for _, name := range sortedKeys(nets) {
		n := nets[name]
		// `remove` leaves no trace of a package without configuration files, and that does not mean it was purged.
		purged := n.after == nil && a.packages.marked && (toldToPurge || len(a.packages.before[name].Files) > 0 || n.before["version"] == "")
		change := diffmodel.Change{
			Kind: diffmodel.Package, Name: name, Before: state(n.before, false), After: state(n.after, purged),
			Noise: a.pulledIn(name, nets).String(), Aliases: a.packages.providedBy(name),
		}
		if n.before == nil && change.After.Absent {
			change.Noise = reason.NoiseInstalledAndGone.With().String()
		}
		a.add(change, n.moments)
	}
}

// providedBy lists the other names by which a package can be asked for, without rpm's capabilities such as libc.so.6()(64bit).
func (p *packageChanges) providedBy(name string) []string {
	names := slices.Concat(p.before[name].Provides, p.after[name].Provides)
	names = slices.DeleteFunc(names, func(provided string) bool { return provided == name || strings.Contains(provided, "(") })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// pulledIn says why a package's change is only a consequence of another's, if it is.
func (a *analysis) pulledIn(name string, nets map[string]*net) reason.Reason {
	n, p := nets[name], a.packages
	installed := n.before["version"] == ""
	removed := n.after["version"] == ""
	if a.managed.has("Package", name) || a.askedFor(name) || (n.before["hold"] == "true") != (n.after["hold"] == "true") {
		return reason.Reason{}
	}
	packages := p.after
	if removed {
		packages = p.before
	}
	self := packages[name]
	offers := func(capability string) bool { return capability == name || slices.Contains(self.Provides, capability) }
	for _, other := range sortedKeys(nets) {
		needs := other != name && (nets[other].after["version"] == "") == removed && slices.ContainsFunc(packages[other].Needs, offers)
		// Unless the manager marks one as automatic, two packages that need each other would both be noise.
		mutual := slices.Contains(self.Needs, other) && !self.Auto && !a.askedFor(other)
		switch {
		case !needs || mutual:
		case removed && (self.Auto || !p.marked):
			return reason.NoiseRemovedAlong.With(other)
		case !removed && (self.Auto || !p.marked || !installed):
			return reason.NoisePulledInBy.With(other)
		}
	}
	switch {
	case self.Auto && installed && !removed:
		return reason.NoisePulledIn.With()
	case self.Auto && removed && a.called("apt apt-get", oneOf("autoremove autopurge --autoremove --auto-remove")):
		return reason.NoiseAutoremoved.With()
	}
	return reason.Reason{}
}

func (a *analysis) askedFor(name string) bool {
	return a.called("apt apt-get aptitude apt-mark dpkg dnf yum zypper rpm", func(arg string) bool {
		rest, found := strings.CutPrefix(filepath.Base(arg), name)
		return strings.HasPrefix(arg, name+"/") ||
			found && (rest == "" || strings.ContainsAny(rest[:1], "=:_") || len(rest) > 1 && rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9')
	})
}

// stays reports whether a package was installed or upgraded, and is still there.
func (p *packageChanges) stays(name string) bool {
	version := p.after[name].Version
	return version != "" && version != p.before[name].Version
}

// made reports whether a change was the package manager's doing.
func (p *packageChanges) made(change snapshot.Change) bool {
	now, shipped := change.After, p.shipped[change.Path] != ""
	if p.marked && change.Outside {
		return false
	}
	if !now.Exists() {
		return change.Inside || shipped && (!p.marked || p.after[p.shipped[change.Path]].Files[change.Path] == "")
	}
	at := now.Ctime
	if now.Kind == snapshot.Dir && !change.Before.Exists() {
		// A directory's ctime moves with every entry that is added to it.
		at = now.Btime
		if at == 0 {
			return change.Inside || shipped
		}
	}
	during := slices.ContainsFunc(p.periods, func(period host.Period) bool { return period.Holds(at) })
	if p.marked {
		return during || (change.Inside || shipped && p.pristine(change)) && at <= p.lastEnd
	}
	// rpm's start is only known to the second, so the time alone could hide an edit made just before.
	return shipped && at <= p.lastEnd && p.pristine(change) ||
		!shipped && during && (p.mentioning(change.Path) != "" || serviceOfLink(change.Path) != "" || Within(change.Path, "/etc/alternatives"))
}

// pristine reports whether a file is as its package ships it, as far as a checksum can tell.
func (p *packageChanges) pristine(change snapshot.Change) bool {
	sums := p.sums[change.Path]
	if len(sums) == 0 || !change.After.Stored || change.After.Secret {
		return true
	}
	data := p.content(change.After)
	short, long := md5.Sum(data), sha256.Sum256(data) //nolint:gosec // dpkg's checksum
	return slices.Contains(sums, hex.EncodeToString(short[:])) || slices.Contains(sums, hex.EncodeToString(long[:]))
}

// mentioning returns a changed package whose scripts hold the word, or "".
func (p *packageChanges) mentioning(word string) string {
	pattern, err := regexp.Compile(`(?:^|[^\w-])` + regexp.QuoteMeta(word) + `(?:[^\w-]|$)`)
	for _, name := range p.touched {
		if err == nil && strings.Contains(p.scripts[name], word) && pattern.MatchString(p.scripts[name]) {
			return name
		}
	}
	return ""
}

func (p *packageChanges) noise(path string) reason.Reason {
	if name := p.shipped[path]; name != "" {
		return reason.NoisePackageFile.With(name)
	}
	return reason.NoiseScripts.With()
}
