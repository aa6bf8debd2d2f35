package model

import (
	"strconv"

	"repair/verify/internal/lang"
)

// account is a user or a group.
type account struct {
	base bool
	// managed is whether a resource may create or remove it, or a condition speaks of it. If not, it is taken to exist.
	managed, made, removed bool
	// primaries are the groups that a user may have as its own.
	primaries []*lang.Expr
}

func (b *builder) account(kind, name string) *account {
	key := cellKey{kind, name, "state"}
	if b.accounts[key] == nil {
		b.accounts[key] = &account{base: b.layout.base[kind+"s"][name]}
	}
	return b.accounts[key]
}

// accountState is Present while a "user" or a "group" exists.
func (b *builder) accountState(kind, name string) *lang.Expr {
	if a := b.account(kind, name); a.base && !a.removed {
		return present
	}
	return b.cell(kind, name, "state", yesOrNo)
}

// accountName turns a numeric id into the name of the account that is declared with it.
func (b *builder) accountName(kind, given string) string {
	if _, err := strconv.ParseUint(given, 10, 32); err != nil {
		return given
	}
	if given == "0" {
		return "root"
	}
	if name := b.layout.ids[[2]string{kind, given}]; name != "" {
		return name
	}
	return given
}

// needAccount fails if a name is unknown. A number always works.
func (b *builder) needAccount(kind, name string) *lang.Stmt {
	if a := b.account(kind, name); !a.managed {
		if !a.base && name != "" {
			b.current.Expects = append(b.current.Expects, Expectation{What: "the " + kind + " " + name, Stem: name, Account: true})
		}
		return nil
	}
	return lang.Need(lang.Has(b.accountState(kind, name)), "the "+kind+" "+name, "does not exist")
}

func (b *builder) addAccount(kind, name string) *lang.Stmt {
	a := b.account(kind, name)
	b.learn(&a.managed)
	a.made = true
	return lang.Set(b.accountState(kind, name), present)
}

// dropAccount also clears the account's properties.
func (b *builder) dropAccount(kind, name string) *lang.Stmt {
	a := b.account(kind, name)
	b.learn(&a.managed)
	b.learn(&a.removed)
	steps := []*lang.Stmt{lang.Set(b.accountState(kind, name), nothing)}
	for _, property := range accountProperties {
		if cell := b.cells[cellKey{kind, name, property}]; cell != nil {
			steps = append(steps, lang.Set(cell, nothing))
		}
	}
	return lang.Do(steps...)
}

var accountProperties = []string{"settings", "primary group", "groups"}

func (b *builder) accountProperty(kind, name, property string) *lang.Expr {
	b.dirty = b.dirty || b.cells[cellKey{kind, name, property}] == nil
	return b.cell(kind, name, property, anyValue)
}

// primaryGroup is that of a user who exists.
func (b *builder) primaryGroup(user string) *lang.Expr {
	if a := b.account("user", user); !a.managed || user == "root" {
		return b.word(user)
	}
	return b.accountProperty("user", user, "primary group")
}

func (b *builder) as(user string, umask uint32) creator {
	return creator{owner: b.word(user), group: b.primaryGroup(user), umask: umask}
}

func (b *builder) finishAccounts() {
	for key, a := range b.accounts {
		state := b.cells[key]
		if state == nil {
			continue
		}
		if cell := b.World.Of(state); a.base || !a.made && !a.removed {
			cell.Fresh = lang.Present
			cell.Used = lang.Present
		}
		if a.base {
			b.rule(state, lang.Has(state), false)
		}
		for _, property := range accountProperties {
			if cell := b.cells[cellKey{key.kind, key.name, property}]; cell != nil {
				b.rule(cell, lang.Implies(lang.Has(cell), lang.Has(b.accountState(key.kind, key.name))), true)
			}
		}
		if primary := b.cells[cellKey{key.kind, key.name, "primary group"}]; primary != nil {
			// Nothing stands for a group that the catalog does not name.
			domain := []lang.Value{lang.Nothing}
			for _, group := range a.primaries {
				domain = append(domain, group.Value)
			}
			b.World.Of(primary).Domain = domain
		}
	}
}

// claimID fails if another of the catalog's accounts has the same numeric id.
func (b *builder) claimID(r *Resource, kind, id string) *lang.Stmt {
	holder := b.layout.ids[[2]string{kind, id}]
	if id == "" || r.Flag("allowdupe", false) || !b.layout.sharedIDs[[2]string{kind, id}] {
		return nil
	}
	taken := b.cell("other", kind+" id "+id, "holder", anyValue)
	mine := b.word(name(r.Resource))
	return lang.Do(
		lang.Need(lang.Or(lang.Not(lang.Has(taken)), lang.Eq(taken, mine)), "the id "+id, "is declared for "+holder+" and for another "+kind),
		keep(taken, mine),
	)
}
