package drift

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
)

// These turn a parameter's value into an attribute's. A value that is not listed leaves the attribute unmanaged.
var (
	runningByEnsure = attrs{"running": "true", "true": "true", "stopped": "false", "false": "false"}
	enabledByEnable = attrs{"true": "true", "false": "false", "mask": "mask"}
	mountedByEnsure = attrs{"mounted": "true", "unmounted": "false"}
)

var (
	keyTypeAliases = attrs{"rsa": "ssh-rsa", "dsa": "ssh-dss", "ed25519": "ssh-ed25519"}
	cronNames      = attrs{"weekday": "sun mon tue wed thu fri sat", "month": "- jan feb mar apr may jun jul aug sep oct nov dec"}
)

func (f *finder) pkg(r *catalog.Resource) {
	packages := f.packages()
	if packages == nil || !slices.Contains([]string{"", "apt", "aptitude", "dpkg", "yum", "dnf", "rpm", "zypper"}, r.Text("provider")) {
		f.skip(r, reason.CaptureOtherProvider)
		return
	}
	actual := packages[r.Name]
	wanted, ensure := actual, cmp.Or(r.Text("ensure"), "installed")
	switch ensure {
	case "absent", "purged":
		wanted = host.Package{}
	case "installed", "present", "latest", "held":
		for _, other := range packages {
			if actual.Version == "" && other.Version != "" && slices.Contains(other.Provides, r.Name) {
				return
			}
		}
		wanted.Version = cmp.Or(actual.Version, ensure)
	default:
		// rpm's version may be given without its release, and a range cannot be judged here.
		isWanted := func(version string) bool {
			return strings.HasPrefix(version+"-", ensure+"-") || strings.ContainsAny(ensure, "<>*")
		}
		if !slices.ContainsFunc(strings.Fields(actual.Version), isWanted) {
			wanted.Version = ensure
		}
	}
	if mark := r.Text("mark"); f.manager.Name() == "dpkg" && (mark != "" || ensure == "held") {
		wanted.Hold = mark != "none"
	}
	if wanted.Version != actual.Version || wanted.Version != "" && wanted.Hold != actual.Hold {
		// Whether a package that is gone was purged cannot be told afterwards.
		before := classify.PackageState(f.manager, wanted, false)
		after := classify.PackageState(f.manager, actual, false)
		f.add(diffmodel.Change{Kind: diffmodel.Package, Name: r.Name, Before: before, After: after})
	}
}

func (f *finder) service(r *catalog.Resource) {
	name := strings.TrimSuffix(r.Name, ".service")
	service, known := f.services()[cmp.Or(f.unitAliases()[name], name)]
	if !known && host.IsInstance(name) {
		service.Enabled = "false"
	}
	actual := classify.ServiceAttrs(service)
	wanted := attrs{"running": runningByEnsure[r.Text("ensure")], "enabled": enabledByEnable[r.Text("enable")]}
	if !known || wanted["running"] != "" && actual["running"] == "" {
		f.skip(r, reason.CaptureUnknownService)
	}
	if wanted["enabled"] == "false" && actual["enabled"] == "mask" || service.Static {
		delete(wanted, "enabled")
	}
	maps.DeleteFunc(wanted, func(key, _ string) bool { return actual[key] == "" })
	f.thing(diffmodel.Change{Kind: diffmodel.Service, Name: name}, r, wanted, nil, actual)
}

func (f *finder) user(r *catalog.Resource) {
	actual := maps.Clone(f.users[r.Name])
	if actual == nil && r.Text("ensure") == "" {
		return
	}
	wanted := attrs{"uid": r.Text("uid"), "gid": r.Text("gid"), "comment": r.Text("comment"), "home": r.Text("home"), "shell": r.Text("shell")}
	for name, group := range f.groups {
		if group["gid"] == r.Text("gid") && (wanted["gid"] == r.Text("gid") || name == actual["gid"]) {
			wanted["gid"] = name
		}
	}
	groups := r.Texts("groups")
	if groups != nil && r.Text("membership") != "inclusive" {
		groups = append(groups, strings.FieldsFunc(actual["groups"], func(c rune) bool { return c == ',' })...)
	}
	wanted["groups"] = strings.Join(slices.Compact(slices.Sorted(slices.Values(groups))), ",")
	if actual != nil {
		_, err := os.Stat(actual["home"])
		actual["has_home"] = strconv.FormatBool(err == nil)
		for line := range strings.Lines(readText("/etc/shadow")) {
			if fields := strings.Split(line, ":"); len(fields) > 7 && fields[0] == r.Name {
				addShadow(r, fields, wanted, actual)
			}
		}
	}
	f.thing(diffmodel.Change{Kind: diffmodel.User, Name: r.Name}, r, wanted, nil, actual)
}

// addShadow adds those fields of a user's line in /etc/shadow that the resource sets.
func addShadow(r *catalog.Resource, fields []string, wanted, actual attrs) {
	if password := r.Text("password"); password != "" {
		key := "password"
		if fields[1] != "" && strings.Trim(password+fields[1], "!*") == "" {
			key = "no_password"
		}
		wanted[key] = password
		actual[key] = fields[1]
	}
	for i, name := range diffmodel.AgeingFields {
		if r.Text(name) != "" {
			wanted[name] = r.Text(name)
			actual[name] = cmp.Or(fields[3+i], "-1")
		}
	}
}

func (f *finder) group(r *catalog.Resource) {
	if f.groups[r.Name] != nil || r.Text("ensure") != "" {
		f.thing(diffmodel.Change{Kind: diffmodel.Group, Name: r.Name}, r, attrs{"gid": r.Text("gid")}, nil, f.groups[r.Name])
	}
}

func (f *finder) entry(kind diffmodel.Kind, r *catalog.Resource, path string, table classify.Table, wanted, defaults attrs) {
	if f.withheld(r, path) {
		return
	}
	if actual, certain := table.Find(r.Name); certain {
		f.thing(diffmodel.Change{Kind: kind, Name: r.Name, In: path}, r, wanted, defaults, actual)
	} else {
		f.skip(r, reason.CaptureAmbiguousEntry)
	}
}

// withheld skips an entry of a table whose content the operator keeps out of recordings.
func (f *finder) withheld(r *catalog.Resource, path string) bool {
	matches := f.Config.Withhold.Matches(path)
	if matches {
		f.skip(r, reason.CaptureWithheldByRule)
	}
	return matches
}

func target(r *catalog.Resource, usual string) string {
	if filepath.IsAbs(r.Text("target")) {
		return filepath.Clean(r.Text("target"))
	}
	return usual
}

func (f *finder) host(r *catalog.Resource) {
	path := target(r, "/etc/hosts")
	wanted := attrs{"ip": r.Text("ip"), "host_aliases": strings.Join(r.Texts("host_aliases"), " "), "comment": r.Text("comment")}
	f.entry(diffmodel.Host, r, path, classify.Hosts(readText(path)), wanted, nil)
}

func (f *finder) cron(r *catalog.Resource) {
	user := cmp.Or(r.Text("user"), "root")
	spool := slices.IndexFunc(classify.CronSpools, func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil
	})
	path := filepath.Join(classify.CronSpools[max(spool, 0)], filepath.Base(cmp.Or(r.Text("target"), user)))
	wanted := attrs{
		"command": strings.TrimSpace(r.Text("command")), "environment": strings.Join(r.Texts("environment"), "\n"), "special": r.Text("special"),
	}
	defaults := attrs{"user": user, "named": "true"}
	for _, field := range []string{"minute", "hour", "monthday", "month", "weekday"} {
		if r.Text("special") != "" && r.Text("special") != "absent" {
			break
		}
		var values []string
		for _, text := range r.Texts(field) {
			values = append(values, cronValue(field, text))
		}
		wanted[field] = strings.Join(values, ",")
		defaults[field] = "*"
	}
	maps.DeleteFunc(wanted, func(_, text string) bool { return text == "absent" })
	f.entry(diffmodel.Cron, r, path, classify.Crontab(readText(path), user), wanted, defaults)
}

// cronValue writes a field as Puppet does: days and months by number.
func cronValue(field, text string) string {
	names := strings.Fields(cronNames[field])
	if at := slices.Index(names, strings.ToLower(text[:min(len(text), 3)])); at >= 0 && !strings.ContainsAny(text, "-,/") {
		return strconv.Itoa(at)
	}
	if text == "absent" {
		return "*"
	}
	return text
}

func (f *finder) authorizedKey(r *catalog.Resource) {
	user := r.Text("user")
	if f.users[user] == nil && r.Text("target") == "" {
		f.skip(r, reason.CaptureUserNotInPasswd)
		return
	}
	path := target(r, filepath.Join("/", f.users[user]["home"], ".ssh/authorized_keys"))
	kind := r.Text("type")
	kind = cmp.Or(keyTypeAliases[kind], kind)
	options := slices.DeleteFunc(r.Texts("options"), func(option string) bool { return option == "absent" })
	wanted := attrs{"type": kind, "key": r.Text("key"), "options": strings.Join(options, ",")}
	f.entry(diffmodel.AuthorizedKey, r, path, classify.Keys(readText(path), path, user), wanted, attrs{"user": user})
}

func (f *finder) mount(r *catalog.Resource) {
	path, point := target(r, "/etc/fstab"), filepath.Clean(r.Name)
	if f.withheld(r, path) {
		return
	}
	entry, certain := classify.Fstab(readText(path)).Find(point)
	if !certain {
		f.skip(r, reason.CaptureAmbiguousEntry)
		return
	}
	wanted := attrs{"fstab": "true", "mounted": mountedByEnsure[r.Text("ensure")]}
	for _, key := range []string{"device", "fstype", "options", "dump", "pass"} {
		wanted[key] = r.Text(key)
	}
	live, mounted := host.ReadMounts()[point]
	f.thing(diffmodel.Change{Kind: diffmodel.Mount, Name: point, In: path}, r, wanted, nil, classify.MountAttrs(entry, live, mounted))
}
