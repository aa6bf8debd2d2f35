package classify

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/diffmodel"
	"repair/internal/reason"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

const (
	passwdFile  = "/etc/passwd"
	groupFile   = "/etc/group"
	shadowFile  = "/etc/shadow"
	gshadowFile = "/etc/gshadow"
	// firstHumanID is where the accounts of people begin.
	firstHumanID = 1000
)

var accountFiles = []string{passwdFile, groupFile, shadowFile, gshadowFile}

// IsShadow reports whether a path holds the machine's password hashes, which no rule reveals.
func IsShadow(path string) bool { return path == shadowFile || path == gshadowFile }

// ShadowStandIn returns what may be stored of the shadow files: each hash is replaced by a keyed digest, which only shows
// whether it changed. It is nil for any other path.
func ShadowStandIn(path string, content []byte, sum func([]byte) snapshot.Digest) []byte {
	if !IsShadow(path) {
		return nil
	}
	standIn := []byte{}
	for _, fields := range records(string(content), 1) {
		secret := min(1, len(fields)-1) // Of a line that is not in the format, nothing is kept.
		if hash := strings.TrimLeft(fields[secret], "!"); strings.Trim(hash, "!*") != "" {
			digest := sum([]byte(hash))
			fields[secret] = strings.TrimSuffix(fields[secret], hash) + hex.EncodeToString(digest[:])
		}
		standIn = append(standIn, strings.Join(fields, ":")+"\n"...)
	}
	return standIn
}

func records(text string, fields int) [][]string {
	var all [][]string
	for line := range strings.SplitSeq(text, "\n") {
		if record := strings.Split(line, ":"); line != "" && len(record) >= fields {
			all = append(all, record)
		}
	}
	return all
}

// accounts is the content of the account files.
type accounts struct {
	users, groups map[string]attrs
	// owners and groupNames have the names by number.
	owners, groupNames map[string]string
	// passwordDays has the day on which each user's password was last changed.
	passwordDays map[string]string
	// rest has, by file, what the attributes leave out, under the name of the account that it belongs to.
	rest map[string]map[string]string
}

// Accounts returns the attributes of the users and of the groups in the two files' texts.
func Accounts(passwd, group string) (users, groups map[string]map[string]string) {
	all := parseAccounts(map[string]string{passwdFile: passwd, groupFile: group})
	return all.users, all.groups
}

func parseAccounts(texts map[string]string) accounts {
	all := accounts{
		users: map[string]attrs{}, groups: map[string]attrs{}, owners: map[string]string{}, groupNames: map[string]string{},
		passwordDays: map[string]string{},
		rest:         map[string]map[string]string{passwdFile: {}, groupFile: {}, shadowFile: {}, gshadowFile: {}},
	}
	memberships := all.addGroups(texts[groupFile])
	all.addUsers(texts[passwdFile], memberships)
	// Members from a directory service have no user to be listed with.
	var strangers strings.Builder
	for _, member := range sortedKeys(memberships) {
		if member != "" && all.users[member] == nil {
			strangers.WriteString(member + ":" + strings.Join(memberships[member], ",") + "\n")
		}
	}
	all.rest[groupFile][""] += strangers.String()
	for _, f := range records(texts[shadowFile], 9) {
		if user := all.users[f[0]]; user != nil {
			addShadow(user, f)
		}
		all.passwordDays[f[0]] = f[2]
		all.rest[shadowFile][f[0]] = f[8]
	}
	for _, f := range records(texts[gshadowFile], 4) {
		if group := all.groups[f[0]]; group != nil {
			addGroupShadow(group, f)
		}
		listedInGroup := func(member string) bool { return member == "" || slices.Contains(memberships[member], f[0]) }
		all.rest[gshadowFile][f[0]] = strings.Join(slices.DeleteFunc(strings.Split(f[3], ","), listedInGroup), ",")
	}
	return all
}

// isAccountName rules out comments and the lines of NIS.
func isAccountName(name string) bool { return name != "" && !strings.ContainsAny(name, "#+") }

// addGroups returns the groups of each member.
func (all accounts) addGroups(text string) map[string][]string {
	memberships := map[string][]string{}
	var others strings.Builder
	for _, f := range records(text, 1) {
		if len(f) != 4 || all.groups[f[0]] != nil || !isAccountName(f[0]) {
			others.WriteString(strings.Join(f, ":"))
			continue
		}
		name := f[0]
		password := f[1]
		gid := f[2]
		members := f[3]
		all.groups[name] = attrs{"gid": gid}
		all.rest[groupFile][name] = strings.Trim(password, "x")
		all.groupNames[gid] = cmp.Or(all.groupNames[gid], name)
		for member := range strings.SplitSeq(members, ",") {
			memberships[member] = append(memberships[member], name)
		}
	}
	all.rest[groupFile][""] = others.String()
	return memberships
}

func (all accounts) addUsers(text string, memberships map[string][]string) {
	var others strings.Builder
	for _, f := range records(text, 1) {
		if len(f) != 7 || all.users[f[0]] != nil || !isAccountName(f[0]) {
			others.WriteString(strings.Join(f, ":"))
			continue
		}
		name := f[0]
		password := f[1]
		uid := f[2]
		all.users[name] = attrs{
			"uid": uid, "gid": cmp.Or(all.groupNames[f[3]], f[3]), "comment": f[4], "home": f[5], "shell": f[6],
			"groups": strings.Join(slices.Compact(slices.Sorted(slices.Values(memberships[name]))), ","),
		}
		all.rest[passwdFile][name] = strings.Trim(password, "x")
		all.owners[uid] = cmp.Or(all.owners[uid], name)
	}
	all.rest[passwdFile][""] = others.String()
}

// addShadow keeps a lock apart from the password, which locking leaves as it is.
func addShadow(user attrs, fields []string) {
	if hash := strings.TrimLeft(fields[1], "!"); strings.Trim(hash, "!*") != "" {
		user["password"] = hash
		if hash != fields[1] {
			user["locked"] = "true"
		}
	} else {
		user["no_password"] = cmp.Or(fields[1], "empty")
	}
	if fields[2] == "0" {
		user["password_expired"] = "true"
	}
	for i, name := range diffmodel.AgeingFields {
		user[name] = cmp.Or(fields[3+i], "-1")
	}
	if days, err := strconv.Atoi(fields[7]); err == nil && days >= 0 {
		user["expiry"] = time.Unix(0, 0).UTC().AddDate(0, 0, days).Format(time.DateOnly)
	}
}

func addGroupShadow(group attrs, fields []string) {
	if strings.Trim(fields[1], "!*") != "" {
		group["password"] = fields[1]
	}
	if fields[2] != "" {
		group["administrators"] = fields[2]
	}
}

// ageingSettings has the setting from which useradd takes each of diffmodel.AgeingFields.
var ageingSettings = []struct{ file, name string }{
	{"/etc/login.defs", "PASS_MIN_DAYS"}, {"/etc/login.defs", "PASS_MAX_DAYS"}, {"/etc/login.defs", "PASS_WARN_AGE"},
	{"/etc/default/useradd", "INACTIVE"},
}

// dropDefaultAgeing leaves out what a new user gets on any node. A system account gets no ageing.
func (a *analysis) dropDefaultAgeing(user attrs) {
	uid, _ := strconv.Atoi(user["uid"])
	for i, name := range diffmodel.AgeingFields {
		text, _ := a.text(a.atEnd(ageingSettings[i].file))
		usual := "-1"
		for line := range strings.Lines(text) {
			if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) > 1 && words[0] == ageingSettings[i].name {
				usual = words[1]
			}
		}
		if user[name] == usual || user[name] == "-1" && uid < firstHumanID {
			delete(user, name)
		}
	}
}

func (a *analysis) findAccounts() {
	texts := map[string]string{}
	steps := map[int]bool{}
	known := true
	for _, path := range accountFiles {
		text, ok := a.text(a.atStart(path))
		texts[path] = text
		known = known && (ok || IsShadow(path))
		if t := a.trails[path]; t != nil {
			for i, m := range t.moments {
				_, ok := a.text(t.states[i])
				steps[m.step] = true
				known = known && ok
			}
		}
	}
	a.first = parseAccounts(texts)
	a.last = a.first
	if !known {
		return
	}
	var users, groups []version
	for _, step := range slices.Sorted(maps.Keys(steps)) {
		now := moment{step: step, byPackage: true, agents: true}
		for _, path := range accountFiles {
			if t := a.trails[path]; t != nil {
				if i := slices.IndexFunc(t.moments, func(m moment) bool { return m.step == step }); i >= 0 {
					texts[path], _ = a.text(t.states[i])
					now.byPackage = now.byPackage && t.moments[i].byPackage
					now.agents = now.agents && t.moments[i].agents
					now.byHand = now.byHand || t.moments[i].byHand
				}
			}
		}
		a.last = parseAccounts(texts)
		users = append(users, version{now, a.last.users})
		groups = append(groups, version{now, a.last.groups})
	}
	userNets := follow(a.first.users, users)
	groupNets := follow(a.first.groups, groups)
	for _, name := range sortedKeys(userNets) {
		a.listUser(name, userNets[name], groupNets)
	}
	for _, name := range sortedKeys(groupNets) {
		n := *groupNets[name]
		if n.before == nil && a.chosen(name, n.after["gid"]) {
			n.after = maps.Clone(n.after)
			n.after["id_chosen"] = "true"
		}
		a.addThing(diffmodel.Group, name, &n, a.groupNoise(name, &n, userNets[name]))
	}
	for _, path := range accountFiles {
		if t := a.trails[path]; t != nil {
			t.holdsEntries = true
			if sameMetadata(t.start, t.end()) && a.restAgrees(path) {
				t.noise = reason.NoiseAccountsListed.With()
			}
		}
	}
	if len(userNets) > 0 {
		for _, path := range []string{"/etc/subuid", "/etc/subgid"} {
			a.foldSubordinateIDs(path, userNets)
		}
	}
}

func sameMetadata(a, b snapshot.Entry) bool {
	return a.Kind == b.Kind && a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID && a.Xattrs == b.Xattrs
}

// restAgrees reports whether an account file holds no change beyond the attributes, such as a hash outside the shadow files.
func (a *analysis) restAgrees(path string) bool {
	before, after := a.first.rest[path], a.last.rest[path]
	for _, name := range sortedKeys(before, after) {
		if now, exists := after[name]; exists && now != before[name] || path == shadowFile && a.redated(name) {
			return false
		}
	}
	return true
}

// redated reports whether the day of a password's last change moved, and the password did not.
func (a *analysis) redated(name string) bool {
	before, after := a.first.users[name], a.last.users[name]
	differs := func(key string) bool { return before[key] != after[key] }
	samePassword := !slices.ContainsFunc([]string{"password", "no_password", "password_expired"}, differs)
	return before != nil && after != nil && samePassword && a.first.passwordDays[name] != a.last.passwordDays[name]
}

func (a *analysis) listUser(name string, n *net, groups map[string]*net) {
	noise := a.madeByPackage(name, n, "uid")
	if n.before != nil && n.after != nil {
		isDeleted := func(group string) bool { return groups[group] != nil && groups[group].after == nil }
		kept := slices.DeleteFunc(strings.Split(n.before["groups"], ","), isDeleted)
		expected := maps.Clone(n.before)
		expected["groups"] = strings.Join(kept, ",")
		if maps.Equal(expected, n.after) {
			noise = reason.NoiseLeftDeletedGroup.With()
		}
	}
	shown := &net{before: maps.Clone(n.before), after: maps.Clone(n.after), moments: n.moments}
	if n.before != nil {
		shown.before["has_home"] = strconv.FormatBool(homeExists(a.atStart, n.before["home"]))
	}
	if n.after != nil {
		shown.after["has_home"] = strconv.FormatBool(homeExists(a.atEnd, n.after["home"]))
	}
	if n.before == nil && a.chosen(name, n.after["uid"]) {
		shown.after["id_chosen"] = "true"
	}
	if n.before == nil {
		a.dropDefaultAgeing(shown.after)
	}
	after := stateOf(shown.after)
	after.GroupID = a.last.groups[n.after["gid"]]["gid"]
	if n.after == nil && homeExists(a.atEnd, n.before["home"]) {
		after.Attrs = map[string]string{"has_home": "true"}
	}
	a.add(diffmodel.Change{Kind: diffmodel.User, Name: name, Before: stateOf(shown.before), After: after, Noise: noise.String()}, n.moments)
	a.foldHome(name, n)
}

// chosen reports whether a new account's number was picked by the operator. Where no command tells, it goes by the tools'
// habit of taking a number next to one in use, or at an end of the range.
func (a *analysis) chosen(name, id string) bool {
	const makers = "useradd adduser groupadd addgroup"
	if a.called(makers+" usermod groupmod", func(arg string) bool { return strings.TrimLeft(arg, "-ugido=") == id }) {
		return true
	} else if a.called(makers, oneOf(name)) && !a.called(makers, func(arg string) bool { return strings.Contains(arg, shell.UnknownText) }) {
		return false
	}
	number, _ := strconv.Atoi(id)
	used := func(n int) bool {
		id := strconv.Itoa(n)
		return a.first.owners[id]+a.last.owners[id]+a.first.groupNames[id]+a.last.groupNames[id] != ""
	}
	return !slices.Contains([]int{100, 101, 201, firstHumanID - 1, firstHumanID}, number) &&
		(number < 100 || !used(number-1) && (number > firstHumanID || !used(number+1)))
}

func homeExists(lookup func(string) snapshot.Entry, home string) bool {
	e := lookup(snapshot.Resolve(home))
	if e.Kind == snapshot.Unknown {
		e, _ = snapshot.Stat(home)
	}
	return e.Exists()
}

// madeByPackage gives the reason if an account came or changed with a package. One scan can hold the work of both a
// package and the operator, so it takes two signs out of three: the time, a system account, and the scripts naming it.
func (a *analysis) madeByPackage(name string, n *net, idKey string) reason.Reason {
	id, _ := strconv.Atoi(n.after[idKey] + n.before[idKey])
	system := (n.before == nil || n.after == nil) && (id < firstHumanID || id >= 60000)
	typed := a.called("useradd adduser usermod userdel deluser groupadd addgroup groupmod groupdel gpasswd", oneOf(name))
	named, during := a.packages.mentioning(name), allByPackage(n.moments)
	switch {
	case typed || a.managed.has("User", name) || a.managed.has("Group", name):
	case named != "" && (system || during):
		return reason.NoiseScriptsOf.With(named)
	case system && during:
		return reason.NoiseScripts.With()
	}
	return reason.Reason{}
}

func (a *analysis) groupNoise(name string, n, user *net) reason.Reason {
	switch {
	case user == nil || n.after["password"]+n.after["administrators"] != "":
	case a.called("groupadd addgroup groupdel delgroup", oneOf(name)) || a.managed.has("Group", name):
	case n.before == nil && user.before == nil && user.after["gid"] == name &&
		(n.after["id_chosen"] == "" || n.after["gid"] == user.after["uid"]),
		n.after == nil && user.after == nil && user.before["gid"] == name:
		return reason.NoisePrivateGroup.With(name)
	}
	return a.madeByPackage(name, n, "gid")
}

func (a *analysis) foldSubordinateIDs(path string, users map[string]*net) {
	t := a.trails[path]
	if t == nil {
		return
	}
	others := func(e snapshot.Entry) [][]string {
		text, _ := a.text(e)
		return slices.DeleteFunc(records(text, 1), func(f []string) bool {
			return users[f[0]] != nil && (users[f[0]].before == nil || users[f[0]].after == nil)
		})
	}
	if slices.EqualFunc(others(t.start), others(t.end()), slices.Equal) {
		a.setAside(path, reason.NoiseSubordinateIDs.With())
	}
}
