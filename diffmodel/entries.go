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
	// created is set for a new thing, and purged where Puppet removes it unless a resource names it.
	created, purged bool
	gaps            []Gap
}

func (t *Target) entryGaps(c Change, in *index) []Gap {
	e := entryCheck{Change: c, resource: in.resourceOf(c), base: t.base.resourceOf(c), after: c.After.Attrs}
	e.created = c.Before == nil || c.Before.Absent
	if !e.created {
		e.before = c.Before.Attrs
	}
	e.purged = e.resource == nil && (in.purgerOf(c) != nil || c.Kind == AuthorizedKey && in.deletesHome(c.In))
	switch c.Kind {
	case Package:
		e.checkPackage()
	case Service:
		e.checkService()
	case Mount:
		e.checkMount()
	default:
		e.checkPresence()
	}
	if c.After.Absent {
		// Puppet would remove the user first, and then fail on the key.
		if user := t.removedUser(c, in); user != nil && e.resource != nil && !precedes(e.resource, user) {
			e.need("before", user.Ref(), false)
		}
		if e.after["has_home"] == "true" && e.resource != nil && e.resource.Flag("managehome", false) {
			// The operator kept the home.
			e.need("managehome", false, false)
		}
		return append(e.gaps, t.belongingGaps(c, in)...)
	}
	switch c.Kind {
	case User:
		e.checkUser()
	case Group:
		e.checkGroup()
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

// belongings lists the keys and jobs that a catalog has for a removed user, and that are no change of their own.
func (t *Target) belongings(c Change, in *index) []*catalog.Resource {
	if c.Kind != User || !c.After.Absent {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(in.byType["Ssh_authorized_key"], in.byType["Cron"]), func(r *catalog.Resource) bool {
		return r.Text("user") != c.Name || slices.ContainsFunc(t.assessments, func(a Assessment) bool {
			return a.NeedsCode() && in.resourceOf(a.Change) == r
		})
	})
}

// belongingGaps has those go before their user does. Puppet would fail on them otherwise.
func (t *Target) belongingGaps(c Change, in *index) (gaps []Gap) {
	for _, r := range t.belongings(c, in) {
		if r.Text("ensure") != "absent" {
			gaps = append(gaps, Gap{Type: r.Type, Name: r.Name, Resource: r, Attribute: "ensure", Want: "absent"})
		}
		if user := in.resourceOf(c); user != nil && !precedes(r, user) {
			gaps = append(gaps, Gap{Type: r.Type, Name: r.Name, Resource: r, Attribute: "before", Want: user.Ref()})
		}
	}
	return gaps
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

// userProperties are those of which any makes a user present by default.
var userProperties = append(strings.Fields("uid gid comment home shell expiry groups password"), AgeingFields...)

func (e *entryCheck) checkPresence() {
	ensure := e.text("ensure")
	isSet := func(name string) bool { return e.param(name) != nil }
	if ensure == "" && e.resource != nil && (e.Kind != User || slices.ContainsFunc(userProperties, isSet)) {
		ensure = "present"
	}
	switch {
	case e.After.Absent && (ensure == "absent" || e.purged):
	case e.After.Absent:
		e.need("ensure", "absent", ensure != "")
		e.identify()
	case ensure == "absent", e.purged:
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

// keyTypes has the short names that Puppet takes for a key's type.
var keyTypes = map[string]string{"rsa": "ssh-rsa", "dsa": "ssh-dss", "ed25519": "ssh-ed25519"}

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
	e.field("type", "", func(field string) any { return cmp.Or(keyTypes[field], field) })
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
		items[i] = asNumber(withCronNumbers(items[i].(string)))
	}
	if len(items) == 1 {
		return items[0]
	}
	return items
}

var (
	cronWord     = regexp.MustCompile(`[a-z]{3,}`)
	cronWeekdays = strings.Fields("sun mon tue wed thu fri sat")
	cronMonths   = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
)

// withCronNumbers writes days and months by number, since Puppet takes no names in a range such as mon-fri.
func withCronNumbers(item string) string {
	item = strings.ToLower(item)
	if !strings.HasPrefix(item, "sun") {
		item = strings.Replace(item, "-sun", "-7", 1)
	}
	return cronWord.ReplaceAllStringFunc(item, func(word string) string {
		if day := slices.Index(cronWeekdays, word[:3]); day >= 0 {
			return strconv.Itoa(day)
		}
		if month := slices.Index(cronMonths, word[:3]); month >= 0 {
			return strconv.Itoa(month + 1)
		}
		return word
	})
}

func (e *entryCheck) checkCron() {
	if variables := e.after["reordered"]; variables != "" {
		e.add(Gap{Attribute: "environment", Aside: e.created, Blocked: reason.CrontabReordered.With(variables)})
	}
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

func (e *entryCheck) checkMount() {
	inFstab := e.after["fstab"] == "true"
	mounted := e.after["mounted"] == "true"
	accepted := []string{"absent"}
	switch {
	case mounted && !inFstab:
		e.add(Gap{Attribute: "ensure", Blocked: reason.MountedWithoutFstab.With()})
		return
	case mounted:
		accepted = []string{"mounted"}
	case inFstab:
		accepted = []string{"unmounted"}
	}
	if inFstab && (e.before["mounted"] == "true") == mounted {
		accepted = append(accepted, "present", "defined")
	}
	if !slices.Contains(accepted, e.text("ensure")) && (inFstab || !e.purged) {
		e.need("ensure", accepted[0], e.param("ensure") != nil || e.purged)
	}
	if inFstab {
		e.created = e.created || e.resource == nil
		e.field("device", "", asText)
		e.field("fstype", "", asText)
		e.field("options", "defaults", asText)
		e.field("dump", "0", asNumber)
		e.field("pass", "0", asNumber)
	}
}
