package model

import "repair/verify/internal/lang"

func init() { register("Group", rankGroup, groupModel) }

func groupModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("Numeric ids that the system allocates to users and groups are not compared.")
	group := name(r.Resource)
	state := b.accountState("group", group)
	if absent(r) {
		return lang.Correct(lang.Not(lang.Has(state)),
			lang.Need(lang.Not(b.isPrimary(group, "")), "the group "+group, "is still a user's primary group"), b.dropAccount("group", group))
	}
	settings := chosen(r, "gid", "members")
	b.ensures(state, lang.Present)
	steps := []*lang.Stmt{lang.Correct(lang.Has(state), b.addAccount("group", group)), b.claimID(r, "group", r.Text("gid"))}
	if settings != "" {
		steps = append(steps, keep(b.accountProperty("group", group, "settings"), b.setting(settings)))
	}
	return lang.Do(steps...)
}
