package diffmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
)

// entryCheck collects the gaps of one thing that is not a path.
type entryCheck struct {
	Change
	resource, base *catalog.Resource
	before, after  map[string]string
	created        bool
	gaps           []Gap
}

func (t *Target) entryGaps(c Change, in *index) []Gap {
	e := entryCheck{Change: c, resource: in.resourceOf(c), base: t.base.resourceOf(c), after: c.After.Attrs}
	e.created = c.Before == nil || c.Before.Absent
	if !e.created {
		e.before = c.Before.Attrs
	}
	switch c.Kind {
	case Package:
		e.checkPackage()
	case Service:
		e.checkService()
	case Mount:
		e.checkMount()
	default:
		e.checkPresence(in.purges(c) || c.Kind == AuthorizedKey && in.deletesHome(c.In))
	}
	if c.After.Absent {
		// Puppet would remove the user first, and then fail on the key.
		if user := t.removedUser(c, in); user != nil && e.resource != nil && !precedes(e.resource, user) {
			e.need("before", user.Ref(), false)
		}
		return e.gaps
	}
	switch c.Kind {
	case User:
		e.checkUser()
	case Group:
		e.checkID("gid")
	case Host:
		e.field("ip", "", asText)
		e.field("host_aliases", "", asList(strings.Fields))
		e.field("comment", "", asText)
	case AuthorizedKey:
		e.checkKey()
	case Cron:
		e.checkCron()
	}
	return e.gaps
}

// removedUser is the resource of the user whose key this is, if the hot-fix removed that user too.
func (t *Target) removedUser(c Change, in *index) *catalog.Resource {
	name := c.attrs()["user"]
	if c.Kind != AuthorizedKey || !slices.ContainsFunc(t.assessments, func(a Assessment) bool {
		return a.Change.Kind == User && a.Change.Name == name && a.Change.After.Absent
	}) {
		return nil
	}
	return in.named[[2]string{"User", name}]
}

func precedes(first, second *catalog.Resource) bool {
	return slices.Contains(first.Texts("before"), second.Ref()) || slices.Contains(second.Texts("require"), first.Ref())
}

func (e *entryCheck) param(name string) any {
	if e.resource == nil {
		return nil
	}
	return e.resource.Param(name)
}

func (e *entryCheck) text(name string) string { return value.Text(e.param(name)) }

func (e *entryCheck) add(gap Gap) {
	gap.Type = typeOfKind[e.Kind]
	gap.Name = e.Name
	gap.Resource = e.resource
	e.gaps = append(e.gaps, gap)
}

func (e *entryCheck) need(attribute string, want any, reverts bool) {
	e.add(Gap{Attribute: attribute, Want: want, Reverts: reverts})
}

// A spelling turns a recorded field into the value that Puppet takes for it.
type spelling func(string) any

func asText(field string) any { return field }

func asNumber(field string) any {
	if n, err := strconv.ParseInt(field, 10, 64); err == nil {
		return n
	}
	return field
}

func asList(split func(string) []string) spelling {
	return func(field string) any {
		items := []any{}
		for _, item := range split(field) {
			if item != "" {
				items = append(items, item)
			}
		}
		return items
	}
}

func splitOn(separator string) func(string) []string {
	return func(field string) []string { return strings.Split(field, separator) }
}

// field compares an attribute with the recorded field of the same name. unset is what a new thing gets if the code does not set it.
func (e *entryCheck) field(name, unset string, spell spelling) {
	same := func(v any, field string) bool {
		if text, ok := v.(string); ok {
			v = spell(text)
		}
		return slices.Equal(value.Texts(v), value.Texts(spell(field)))
	}
	have := e.param(name)
	want := e.after[name]
	unfixed := unset
	if !e.created {
		unfixed = e.before[name]
	}
	switch {
	case have == nil && same(unfixed, want), have != nil && same(have, want):
	case !e.created && same(unfixed, want) && drifted(e.base, e.resource, name):
	default:
		e.need(name, spell(want), have != nil)
	}
}

func (e *entryCheck) checkPresence(purged bool) {
	ensure := e.text("ensure")
	// Users and groups are made only on demand; the other types default to present.
	if ensure == "" && e.resource != nil && e.Kind != User && e.Kind != Group {
		ensure = "present"
	}
	switch {
	case e.After.Absent && (ensure == "absent" || e.resource == nil && purged):
	case e.After.Absent:
		e.need("ensure", "absent", ensure != "")
		e.identify()
	case ensure == "absent", e.resource == nil && purged:
		e.need("ensure", "present", true)
	case e.created && ensure == "":
		e.need("ensure", "present", false)
	}
}

// identify asks for what a new resource needs in order to find the entry that it removes.
func (e *entryCheck) identify() {
	if e.resource != nil || e.before["user"] == "" {
		return
	}
	e.need("user", e.before["user"], false)
	if e.Kind == Cron && e.before["named"] != "true" {
		for _, name := range slices.Concat([]string{"command", "special"}, cronTimes) {
			if field := e.before[name]; field != "" && field != "*" {
				e.need(name, asNumber(field), false)
			}
		}
	}
}

const minOrdinaryID = 1000

// checkID leaves an allocated number to each machine, and keeps one that the operator chose.
func (e *entryCheck) checkID(name string) {
	if !e.created || e.after["id_chosen"] == "true" || e.param(name) != nil {
		e.field(name, "", asNumber)
	} else if id, err := strconv.Atoi(e.after[name]); err == nil && id < minOrdinaryID && e.text("system") != "true" {
		e.need("system", true, false)
	}
}

func (e *entryCheck) checkUser() {
	e.checkID("uid")
	e.field("gid", e.Name, asText)
	e.field("comment", "", asText)
	e.field("home", "/home/"+e.Name, asText)
	e.field("shell", "/bin/sh", asText)
	e.field("expiry", "", func(field string) any { return cmp.Or(field, "absent") })
	e.checkGroups()
	if e.before["locked"] != e.after["locked"] {
		reverts := e.param("password") != nil
		e.add(Gap{Attribute: "locked", Reverts: reverts, Aside: !reverts, Blocked: reason.PasswordLockChanged.With()})
	}
	if managed := e.resource != nil && e.resource.Flag("managehome", false); e.created && e.after["has_home"] == "true" && !managed {
		e.need("managehome", true, false)
	}
	if e.before["password"] != e.after["password"] || e.created && strings.Trim(e.text("password"), "!*") != "" {
		reverts := e.param("password") != nil
		e.add(Gap{Attribute: "password", Reverts: reverts, Aside: !reverts, Blocked: reason.PasswordChanged.With()})
	}
}

func (e *entryCheck) checkGroups() {
	names := func(list string) []string { return value.Texts(asList(splitOn(","))(list)) }
	have := value.Texts(e.param("groups"))
	before := names(e.before["groups"])
	after := names(e.after["groups"])
	left := slices.ContainsFunc(before, func(group string) bool { return !slices.Contains(after, group) })
	inclusive := e.text("membership") == "inclusive"
	want := slices.DeleteFunc(slices.Clone(have), func(group string) bool {
		untouched := !e.created && !slices.Contains(before, group) && e.base != nil && slices.Contains(e.base.Texts("groups"), group)
		return !slices.Contains(after, group) && group != e.after["gid"] && !untouched
	})
	reverts := len(want) < len(have)
	for _, group := range after {
		if !slices.Contains(want, group) && (left || inclusive || !slices.Contains(before, group)) {
			want = append(want, group)
			reverts = reverts || inclusive && have != nil
		}
	}
	if !slices.Equal(want, have) || left && e.param("groups") == nil {
		e.need("groups", asList(splitOn(","))(strings.Join(want, ",")), reverts)
	}
	// By default Puppet only ever adds a user to groups.
	if left && !inclusive {
		e.need("membership", "inclusive", false)
	}
}

var keyOption = regexp.MustCompile(`(?:[^,"]|"(?:\\.|[^"\\])*")+`)

func (e *entryCheck) checkKey() {
	if e.Name == "" {
		e.add(Gap{Attribute: "name", Blocked: reason.KeyWithoutComment.With()})
		return
	}
	if e.resource == nil {
		e.created = true
	}
	e.field("user", "", asText)
	e.field("type", "", asText)
	e.field("key", "", asText)
	e.field("options", "", asList(func(field string) []string { return keyOption.FindAllString(field, -1) }))
}

var cronTimes = []string{"minute", "hour", "monthday", "month", "weekday"}

func asSchedule(field string) any {
	if field == "" || field == "absent" {
		return "*"
	}
	items := asList(splitOn(","))(field).([]any)
	for i := range items {
		items[i] = asNumber(items[i].(string))
	}
	if len(items) == 1 {
		return items[0]
	}
	return items
}

func (e *entryCheck) checkCron() {
	if !e.created && e.before["named"] != "true" {
		e.add(Gap{Attribute: "name", Blocked: reason.JobWithoutName.With()})
		return
	}
	if e.resource == nil {
		e.created = true
	}
	e.field("command", "", asText)
	e.field("user", "root", asText)
	e.field("special", "", func(field string) any { return cmp.Or(strings.TrimPrefix(field, "@"), "absent") })
	for _, name := range cronTimes {
		e.field(name, "*", asSchedule)
	}
	e.field("environment", "", asList(splitOn("\n")))
}

func (e *entryCheck) checkService() {
	states := map[string]string{"true": "running", "false": "stopped"}
	have := cmp.Or(states[e.text("ensure")], e.text("ensure"))
	want := states[e.after["running"]]
	touched := e.before["running"] != e.after["running"]
	if want != "" && have != want && (touched || have != "" && !drifted(e.base, e.resource, "ensure")) {
		e.need("ensure", want, have != "")
	}
	have = e.text("enable")
	want = e.after["enabled"]
	touched = e.before["enabled"] != want
	if want != "" && have != want && (touched || have != "" && !drifted(e.base, e.resource, "enable")) {
		if want == "mask" {
			e.need("enable", want, have != "")
		} else {
			e.need("enable", want == "true", have != "")
		}
	}
}

func (e *entryCheck) checkMount() {
	listed := e.after["fstab"] == "true"
	mounted := e.after["mounted"] == "true"
	accepted := []string{"absent"}
	switch {
	case mounted && !listed:
		e.add(Gap{Attribute: "ensure", Blocked: reason.MountedWithoutFstab.With()})
		return
	case mounted:
		accepted = []string{"mounted"}
	case listed:
		accepted = []string{"unmounted"}
	}
	if listed && (e.before["mounted"] == "true") == mounted {
		accepted = append(accepted, "present", "defined")
	}
	if !slices.Contains(accepted, e.text("ensure")) {
		e.need("ensure", accepted[0], e.param("ensure") != nil)
	}
	if listed {
		e.created = e.created || e.resource == nil
		e.field("device", "", asText)
		e.field("fstype", "", asText)
		e.field("options", "defaults", asText)
		e.field("dump", "0", asNumber)
		e.field("pass", "0", asNumber)
	}
}

func (e *entryCheck) checkPackage() {
	ensure, version := e.text("ensure"), e.after["version"]
	if e.resource != nil {
		ensure = cmp.Or(ensure, "present")
	}
	if e.After.Absent {
		want := "absent"
		if e.after["purged"] == "true" {
			want = "purged"
		}
		if ensure != want {
			e.need("ensure", want, ensure != "" && ensure != "absent")
		}
		return
	}
	anyVersion := slices.Contains([]string{"", "present", "installed"}, ensure)
	switch {
	case ensure == version, e.created && (ensure == "latest" || anyVersion && ensure != ""):
	case e.created && (ensure == "" || ensure == "absent" || ensure == "purged"):
		e.need("ensure", "installed", ensure != "")
	case e.before["version"] == version && (anyVersion || drifted(e.base, e.resource, "ensure")):
	case ensure == "latest" && !older(version, e.before["version"]):
	default:
		e.need("ensure", version, !anyVersion)
	}
	e.checkHold()
}

func (e *entryCheck) checkHold() {
	held, marked := e.after["hold"] == "true", e.text("mark")
	touched := held != (e.before["hold"] == "true")
	if marked == "" && !touched || marked != "" && held == (marked == "hold") {
		return
	}
	want := "none"
	if held {
		want = "hold"
	}
	e.need("mark", want, marked != "")
}

var digits = regexp.MustCompile(`\d+`)

// older compares the numbers in two versions, which is enough to tell a downgrade from an upgrade.
func older(a, b string) bool {
	return slices.CompareFunc(digits.FindAllString(a, -1), digits.FindAllString(b, -1), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}) < 0
}
