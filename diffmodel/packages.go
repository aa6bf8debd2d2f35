package diffmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	debversion "github.com/knqyf263/go-deb-version"
	rpmversion "github.com/knqyf263/go-rpm-version"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// versionRules compares versions as rpm does, or else as dpkg does.
type versionRules struct{ rpm bool }

func rulesOf(c Change, r *catalog.Resource) versionRules {
	return versionRules{rpm: c.attrs()["manager"] == "rpm" || r != nil && listed(rpmProviders, r.Text("provider"))}
}

func (v versionRules) compare(a, b string) int {
	x, errA := debversion.NewVersion(a)
	y, errB := debversion.NewVersion(b)
	// rpm's order takes any text.
	if v.rpm || errA != nil || errB != nil {
		return rpmversion.NewVersion(a).Compare(rpmversion.NewVersion(b))
	}
	return x.Compare(y)
}

// names reports whether `ensure` asks for this very version. rpm's providers let it leave out the epoch.
func (v versionRules) names(ensure, version string) bool {
	_, withoutEpoch, _ := strings.Cut(version, ":")
	return ensure == version || v.rpm && ensure != "" && ensure == withoutEpoch
}

var versionBound = regexp.MustCompile(`^(<=|>=|<|>|=)(\S+)$`)

// accepts reports whether Puppet leaves a version alone, where `ensure` is a version, a range, or rpm's version without a release.
func (v versionRules) accepts(ensure, version string) bool {
	withoutRelease, _, _ := strings.Cut(version, "-")
	if v.names(ensure, version) || v.rpm && v.names(ensure, withoutRelease) {
		return true
	}
	for bound := range strings.SplitSeq(ensure, " ") {
		parts := versionBound.FindStringSubmatch(bound)
		if parts == nil {
			return false
		}
		relation := "<=>"[1+cmp.Compare(v.compare(version, parts[2]), 0)]
		if strings.IndexByte(parts[1], relation) < 0 {
			return false
		}
	}
	return true
}

func (e *entryCheck) checkPackage() {
	ensure := e.text("ensure")
	if e.resource != nil {
		ensure = cmp.Or(ensure, "present")
	} else if e.purged {
		ensure = "absent"
	}
	if e.After.Absent {
		want := "absent"
		if e.after["purged"] == "true" {
			want = "purged"
		}
		// Purging also removes, and on rpm it does no more.
		if ensure != want && (ensure != "purged" || !rulesOf(e.Change, e.resource).rpm) {
			e.need("ensure", want, ensure != "" && ensure != "absent")
		}
		return
	}
	e.checkVersions(ensure)
	e.checkHold()
}

// checkVersions allows for several installed versions, as of a kernel. A resource asks for one.
func (e *entryCheck) checkVersions(ensure string) {
	rules := rulesOf(e.Change, e.resource)
	before := slices.SortedFunc(strings.FieldsSeq(e.before["version"]), rules.compare)
	after := slices.SortedFunc(strings.FieldsSeq(e.after["version"]), rules.compare)
	added := slices.DeleteFunc(slices.Clone(after), func(version string) bool { return slices.Contains(before, version) })
	removed := slices.DeleteFunc(slices.Clone(before), func(version string) bool { return slices.Contains(after, version) })
	anyVersion := slices.Contains([]string{"", "present", "installed"}, ensure)
	kept := anyVersion || slices.ContainsFunc(after, func(version string) bool { return rules.accepts(ensure, version) })
	if ensure == "latest" {
		kept = len(before) == 0 || len(after) > 0 && rules.compare(after[len(after)-1], before[len(before)-1]) >= 0
	}
	// An installation may push out the oldest versions, and does so on other nodes too.
	pushedOut := len(added) == 1 && (len(after) == 1 && len(before) == 1 || len(removed) <= 1 && slices.Equal(removed, before[:len(removed)]))
	if len(added)+len(removed) > 0 && !pushedOut {
		e.add(Gap{Attribute: "ensure", Reverts: !kept, Blocked: reason.SeveralVersions.With()})
		return
	}
	version := ""
	if shown := slices.Concat(after, added); len(shown) > 0 {
		version = shown[len(shown)-1]
	}
	switch {
	case rules.names(ensure, version), e.created && kept && ensure != "":
	case e.created && (ensure == "" || ensure == "absent" || ensure == "purged"):
		e.need("ensure", "installed", ensure != "")
	case len(added) == 0 && (kept || drifted(e.base, e.resource, "ensure")):
	case ensure == "latest" && kept && version == after[len(after)-1]:
	default:
		e.need("ensure", version, !kept)
	}
}

func (e *entryCheck) checkHold() {
	held, marked := e.after["hold"] == "true", e.text("mark")
	touched := held != (e.before["hold"] == "true")
	// rpm's providers ignore mark.
	if rulesOf(e.Change, e.resource).rpm {
		if touched {
			e.add(Gap{Attribute: "mark", Aside: true, Blocked: reason.CannotHold.With()})
		}
		return
	}
	if marked == "" && !touched || marked != "" && held == (marked == "hold") {
		return
	}
	want := "none"
	if held {
		want = "hold"
	}
	e.need("mark", want, marked != "")
}

// virtualPackage returns the resource that a package satisfies by a name which it provides, or nil. apt needs to be told to.
func (in *index) virtualPackage(c Change, provided string) *catalog.Resource {
	r := in.named[[2]string{"Package", provided}]
	if r == nil || !r.Flag("allow_virtual", rulesOf(c, r).rpm) {
		return nil
	}
	return r
}

var architectureSuffix = regexp.MustCompile(`^(?::[a-z0-9]+|\.(?:noarch|x86_64|aarch64|i686|ppc64le|s390x))$`)

func unmodelledPackage(c Change, own *catalog.Resource, in *index) reason.Reason {
	for _, r := range in.byType["Package"] {
		if suffix, found := strings.CutPrefix(r.Name, c.Name); found && own == nil && architectureSuffix.MatchString(suffix) {
			return reason.GovernedUnderOtherName.With(r.Ref(), r.Name).At(r.Location)
		}
	}
	if own == nil || !c.alters("version") {
		return reason.Reason{}
	}
	ensure := own.Text("ensure")
	pinned := ensure != "" && !listed("present installed absent purged latest", ensure)
	if len(own.Texts("ensure")) > 1 || strings.ContainsAny(ensure, "*|") || pinned && own.Text("provider") == "dpkg" {
		return reason.ParameterNotModelled.With(own.Ref(), "ensure").At(own.Location)
	}
	return reason.Reason{}
}
