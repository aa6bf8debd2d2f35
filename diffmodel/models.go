package diffmodel

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
)

// model lists what the comparison covers of one type. Lists are words with spaces between.
type model struct {
	providers string
	// covered are the parameters that the model accounts for, and harmless those that do not bear on any recorded field.
	covered, harmless string
	// limited are covered only in part.
	limited map[string]limit
}

// limit says that a parameter is outside the model where the hot-fix alters a field, unless it has one of some values.
type limit struct{ field, values string }

const (
	// harmlessMetaparameters are all but schedule. A resource with noop is taken to do nothing.
	harmlessMetaparameters = "alias audit before loglevel noop notify require stage subscribe tag"
	wholeChecksums         = "md5 sha1 sha224 sha256 sha384 sha512"
	rpmProviders           = "yum dnf tdnf rpm zypper"
)

// languageProviders install packages that have nothing to do with the system's of the same name.
var languageProviders = strings.Fields("gem puppet_gem puppetserver_gem pip pip2 pip3")

var models = map[string]model{
	"File": {
		providers: "posix",
		covered:   "path ensure content source sourceselect target owner group mode force replace links recurse recurselimit ignore purge",
		harmless:  "backup show_diff max_files staging_location validate_cmd validate_replacement selinux_ignore_defaults",
		limited: map[string]limit{
			"checksum": {"content", wholeChecksums}, "checksum_value": {field: "content"}, "source_permissions": {"permissions", "ignore"},
			"seluser": {field: "xattrs"}, "selrole": {field: "xattrs"}, "seltype": {field: "xattrs"}, "selrange": {field: "xattrs"},
		},
	},
	"Concat_file": {
		covered:  "path ensure owner group mode replace order format force ensure_newline",
		harmless: "backup show_diff validate_cmd selinux_ignore_defaults",
		limited: map[string]limit{
			"create_empty_file": {"content", "true"},
			"seluser":           {field: "xattrs"}, "selrole": {field: "xattrs"}, "seltype": {field: "xattrs"}, "selrange": {field: "xattrs"},
		},
	},
	"Tidy":      {covered: "path recurse matches age size rmdirs", harmless: "type backup max_files"},
	"Resources": {covered: "name purge unless_system_user unless_uid"},
	"Package": {
		providers: "apt aptitude dpkg " + rpmProviders,
		covered:   "name ensure mark allow_virtual",
		harmless:  "install_options uninstall_options install_only responsefile adminfile configfiles allowcdrom reinstall_on_refresh",
		limited:   map[string]limit{"source": {field: "version"}},
	},
	"Service": {
		providers: "systemd debian redhat init",
		covered:   "name ensure",
		harmless:  "hasrestart restart timeout flags manifest control",
		limited: map[string]limit{
			"enable": {"enabled", "true false mask"}, "hasstatus": {"running", "true"}, "status": {field: "running"},
			"start": {field: "running"}, "stop": {field: "running"}, "pattern": {field: "running"}, "binary": {field: "running"},
			"path": {field: "running"},
		},
	},
	"User": {
		providers: "useradd",
		covered: "name ensure uid gid comment home shell expiry groups membership managehome system forcelocal purge_ssh_keys " +
			"password password_min_age password_max_age password_warn_days",
		harmless: "allowdupe salt iterations",
	},
	"Group": {providers: "groupadd", covered: "name ensure gid system forcelocal members auth_membership", harmless: "allowdupe"},
	"Cron":  {providers: "crontab", covered: "name ensure command special minute hour monthday month weekday environment user target"},
	"Host":  {providers: "parsed", covered: "name ensure ip host_aliases comment target"},
	"Mount": {providers: "parsed", covered: "name ensure device fstype options dump pass target", harmless: "atboot blockdevice remounts"},

	"Ssh_authorized_key": {providers: "parsed", covered: "name ensure type key user options target", harmless: "drop_privileges"},
}

func listed(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// covers reports whether the model holds for one parameter of a resource that bears on a change.
func (m model) covers(r *catalog.Resource, name string, c Change) bool {
	text := r.Text(name)
	if limit, isLimited := m.limited[name]; isLimited {
		return !c.alters(limit.field) || listed(limit.values, text)
	}
	switch {
	case listed(harmlessMetaparameters, name), listed(m.harmless, name):
		return true
	case name == "provider":
		return listed(m.providers, text)
	case name == "target" && !c.isPath():
		return text == c.In || c.Kind == Cron && text == c.attrs()["user"]
	case strings.HasPrefix(text, catalog.DeferredPrefix):
		// A change to a deferred secret is blocked, with a reason of its own.
		steers := !listed("content password key command comment environment", name)
		return listed(m.covered, name) && !steers
	}
	return listed(m.covered, name)
}

// outsideModels finds the parameters and providers that the models do not cover, among the resources that bear on a change.
func (t *Target) outsideModels(c Change, in *index) []Gap {
	var gaps []Gap
	for _, r := range in.bearingOn(c) {
		m, modelled := models[r.Type]
		for _, param := range r.Params {
			// What another type does to a text is asked of its provider, which knows no schedule.
			if param.Value != nil && (modelled || param.Key == "schedule") && !m.covers(r, param.Key, c) {
				gaps = append(gaps, unknownGap(param.Key, reason.ParameterNotModelled.With(r.Ref(), param.Key).At(r.Location)))
			}
		}
	}
	if why := t.unmodelledCase(c, in); why.Given() {
		gaps = append(gaps, unknownGap("ensure", why))
	}
	return gaps
}

func (in *index) bearingOn(c Change) []*catalog.Resource {
	var found []*catalog.Resource
	switch {
	case c.isPath():
		for _, name := range slices.Compact([]string{c.Name, cmp.Or(c.From, c.Name)}) {
			found = append(found, in.governorOf(name), in.tidying(name, c.After.Type == Directory))
			found = append(found, in.editors[name]...)
		}
	case c.Kind == Reading, c.Kind == Unread, c.Kind == Service && !c.alters("running") && !c.alters("enabled"):
	default:
		found = append(found, cmp.Or(in.resourceOf(c), in.purgerOf(c)))
	}
	return slices.DeleteFunc(found, func(r *catalog.Resource) bool { return r == nil })
}

// unmodelledCase finds covered parameters in a combination, or with a value, for which the models do not hold.
func (t *Target) unmodelledCase(c Change, in *index) reason.Reason {
	if c.isPath() {
		return cmp.Or(t.unmodelledPath(c, in), t.unrecordedEntry(c, in))
	}
	own := in.resourceOf(c)
	if purger := in.purgerOf(c); own == nil && c.Kind == AuthorizedKey && purger != nil && purger.Type == "Resources" {
		return reason.ParameterNotModelled.With(purger.Ref(), "purge").At(purger.Location)
	}
	switch c.Kind {
	case Package:
		return unmodelledPackage(c, own, in)
	case Service:
		return unmodelledService(c, own)
	case User:
		return unmodelledUser(c, own, in)
	}
	return reason.Reason{}
}

func (t *Target) unmodelledPath(c Change, in *index) reason.Reason {
	r := in.governorOf(c.Name)
	if r == nil {
		return reason.Reason{}
	}
	below := r != in.files[c.Name]
	fromWeb := func(source string) bool { return strings.HasPrefix(source, "http") }
	var parameter string
	switch {
	case follows(r) && (c.After.Type == Link || c.Before != nil && c.Before.Type == Link && !c.After.Absent):
		parameter = "links"
	case r.Param("target") != nil && r.Flag("recurse", false), below && r.Param("content") != nil:
		parameter = "recurse"
	case below && copiesUnseenTree(r) && !t.copiedAlong(c.Name, c.After, in):
		parameter = "source"
	case c.alters("content") && slices.ContainsFunc(r.Texts("source"), fromWeb):
		parameter = "source" // Puppet may go by the file's time.
	case c.Kind == Link && r.Param("source") != nil && cmp.Or(in.contentOf(c.Name), &catalog.Content{}).Unknown == catalog.LinkSource:
		parameter = "source"
	default:
		return reason.Reason{}
	}
	return reason.ParameterNotModelled.With(r.Ref(), parameter).At(r.Location)
}

func (in *index) contentOf(name string) *catalog.Content {
	if own := in.files[name]; own != nil {
		return own.Content
	}
	_, copied := in.recursion(name)
	return copied
}

var defaultTargets = map[string]string{"Host": "/etc/hosts", "Mount": "/etc/fstab"}

// unrecordedEntry finds a host or mount whose line changed, where the recorder saw no entry: in another file, or among duplicates.
func (t *Target) unrecordedEntry(c Change, in *index) reason.Reason {
	for _, r := range slices.Concat(in.byType["Host"], in.byType["Mount"]) {
		target := cmp.Or(r.Text("target"), defaultTargets[r.Type])
		if target != c.Name && !slices.Contains(c.Aliases, target) || !c.alters("content") && !c.After.Absent {
			continue
		}
		text := t.texts[c.Name]
		removed, added := diff.Changed(text.before, text.text)
		mentioned := listed(strings.Join(slices.Concat(removed, added), " "), nameOf(r))
		recorded := slices.ContainsFunc(t.entries[c.Name], func(entry Change) bool { return entry.Name == nameOf(r) })
		if !recorded && !slices.Contains(in.askedEditors(c.Name), r) && (mentioned || c.After.Absent || text.blocked.Given()) {
			return reason.EntryNotRecorded.With(r.Ref()).At(r.Location)
		}
	}
	return reason.Reason{}
}
