package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/verify/internal/lang"
)

func init() { register("User", rankAccount, userModel) }

var userSettings = []string{
	"uid", "comment", "home", "shell", "password", "expiry", "password_max_age", "password_min_age", "password_warn_days",
}

func homeOf(r *catalog.Resource) string { return absolute("/", r.Home()) }

func (b *builder) home(user string) string {
	if declared := b.byName[[2]string{"User", user}]; declared != nil {
		return homeOf(declared.Resource)
	}
	return homeOf(&catalog.Resource{Name: user})
}

// chosen joins the given parameters that are set into one value.
func chosen(r *Resource, params ...string) string {
	var joined strings.Builder
	for _, param := range params {
		if v := r.Param(param); v != nil {
			joined.WriteString(param + "=" + value.Text(v) + "\x00")
		}
	}
	return joined.String()
}

func userModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("Numeric ids that the system allocates to users and groups are not compared.")
	user := name(r.Resource)
	if absent(r) {
		return b.removeUser(r, user)
	}
	state, gid := b.accountState("user", user), r.Text("gid")
	var create *lang.Stmt
	// Any property implies ensure => present.
	if chosen(r, slices.Concat(userSettings, []string{"ensure", "gid", "groups"})...) != "" {
		home := ""
		if r.Flag("managehome", false) {
			home = homeOf(r.Resource)
		}
		create = lang.Correct(lang.Has(state), b.addUser(user, gid, home))
		b.ensures(state, lang.Present)
	}
	steps := []*lang.Stmt{create, b.claimID(r, "user", r.Text("uid"))}
	if gid != "" {
		primary := b.accountProperty("user", user, "primary group")
		group := b.mayHavePrimary(user, gid)
		steps = append(steps, lang.Correct(lang.Eq(primary, group), b.needAccount("group", b.accountName("group", gid)),
			lang.Set(primary, group)))
	}
	if settings := chosen(r, userSettings...); settings != "" {
		cell := b.accountProperty("user", user, "settings")
		want := b.setting(settings)
		var shell *lang.Stmt
		if given := r.Text("shell"); path.IsAbs(given) {
			shell = b.needAny([]string{given}, "the shell "+given, "does not exist")
		}
		steps = append(steps, lang.Correct(lang.Eq(cell, want), shell, lang.Set(cell, want)))
	}
	if groups := r.Texts("groups"); len(groups) > 0 {
		cell := b.accountProperty("user", user, "groups")
		want := b.word(strings.Join(groups, ", "))
		var needs []*lang.Stmt
		for _, group := range groups {
			needs = append(needs, b.needAccount("group", group))
		}
		// Nobody is a member of a group that does not exist.
		steps = append(steps, lang.Do(needs...), keep(cell, want))
	}
	return lang.Do(lang.Do(steps...), b.purgeKeys(r, user))
}

func (b *builder) mayHavePrimary(user, group string) *lang.Expr {
	a := b.account("user", user)
	word := b.word(b.accountName("group", group))
	if !slices.Contains(a.primaries, word) {
		a.primaries = append(a.primaries, word)
		b.dirty = true
	}
	return word
}

// addUser is useradd. With no gid the user gets a group of the same name, and with no home no directory.
func (b *builder) addUser(user, gid, home string) *lang.Stmt {
	group := b.mayHavePrimary(user, cmp.Or(gid, user))
	own := b.needAccount("group", b.accountName("group", gid))
	if gid == "" {
		own = b.addAccount("group", user)
	}
	created := lang.Do(own, b.addAccount("user", user), lang.Set(b.accountProperty("user", user, "primary group"), group))
	if home == "" {
		return created
	}
	p, by := b.at(home), creator{owner: b.word(user), group: group, umask: 0o022, inheritsNothing: true}
	declared := b.byName[[2]string{"Group", user}]
	if gid == "" && declared != nil && declared.Param("gid") != nil && !absent(declared) {
		// groupmod leaves files with the number that useradd gave the group.
		by.group = lang.Choose(lang.Has(b.accountProperty("group", user, "settings")), group, b.word("an earlier number of "+user))
	}
	steps := []*lang.Stmt{b.makeDirectories(p.up(), b.root()), b.become(p, lang.Directory, by)}
	notInSkeleton := ".bash_profile"
	if b.RedHat {
		steps = append(steps, b.setMode(p, 0o700))
		notInSkeleton = ".profile"
	}
	for i, name := range []string{".bashrc", ".profile", ".bash_logout", ".bash_profile"} {
		// One file of the skeleton stands for all that nothing names.
		if i == 0 || b.nodes[path.Join(p.name, name)] != nil && name != notInSkeleton {
			copied := b.child(p, name)
			steps = append(steps, b.become(copied, lang.File, by), b.write(copied, b.withheld("skeleton "+name, "from /etc/skel", false)))
		}
	}
	return lang.Do(created, lang.If(lang.Not(b.exists(p)), append(steps, b.copySkeleton(p, by))...))
}

// copySkeleton gives a new home what the catalog has put in /etc/skel.
func (b *builder) copySkeleton(home place, by creator) *lang.Stmt {
	var steps []*lang.Stmt
	if skeleton := b.nodes["/etc/skel"]; skeleton != nil && !isWithin(home.name, skeleton.name) {
		for _, n := range slices.Clone(skeleton.children) {
			if from := (place{n, lang.True}); n.made {
				steps = append(steps, lang.If(b.exists(from), b.duplicate(from, b.child(home, path.Base(n.name)), by, false)))
			}
		}
	}
	return lang.Do(steps...)
}

func (b *builder) removeUser(r *Resource, user string) *lang.Stmt {
	state := b.accountState("user", user)
	primary := b.accountProperty("user", user, "primary group")
	if gid := r.Text("gid"); gid != "" {
		b.mayHavePrimary(user, gid)
	}
	var ownGroup, home *lang.Stmt
	if own := b.mayHavePrimary(user, user); b.account("group", user).managed {
		ownGroup = lang.If(lang.And(lang.Eq(primary, own), lang.Not(b.isPrimary(user, user))), b.dropAccount("group", user))
	}
	if r.Flag("managehome", false) {
		p := b.at(homeOf(r.Resource))
		b.may(p.node, lang.Directory)
		home = lang.If(b.exists(p), b.removeTree(p))
	}
	b.ensures(state, lang.Nothing)
	return lang.Correct(lang.Not(lang.Has(state)), ownGroup, b.dropAccount("user", user), home)
}

// isPrimary is whether a declared user, other than except, has the group as its own.
func (b *builder) isPrimary(group, except string) *lang.Expr {
	used, word := lang.False, b.word(group)
	for _, r := range b.Catalog.Resources {
		if user := name(r.Resource); r.Type == "User" && user != except && slices.Contains(b.account("user", user).primaries, word) {
			used = lang.Or(used, lang.Eq(b.accountProperty("user", user, "primary group"), word))
		}
	}
	return used
}

func (b *builder) purgeKeys(r *Resource, user string) *lang.Stmt {
	var steps []*lang.Stmt
	for _, file := range r.Texts("purge_ssh_keys") {
		if file == "true" {
			file = "~/.ssh/authorized_keys"
		}
		file = strings.NewReplacer("~", b.home(user), "%h", b.home(user), "%u", user).Replace(file)
		if path.IsAbs(file) {
			steps = append(steps, b.purgeEntries("Ssh_authorized_key", file, authorizedKeysFormat))
		}
	}
	return lang.Do(steps...)
}
