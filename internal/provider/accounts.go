package provider

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"

	"repair/internal/sandbox"
)

// The files that hold a system's accounts.
const (
	PasswdFile = "/etc/passwd"
	GroupFile  = "/etc/group"
)

// Nobody is the number of the user and the group that own nothing.
const Nobody = 65534

// Account is a user or a group.
type Account struct {
	Name string
	ID   uint32
	// PrimaryGroup is set for a user.
	PrimaryGroup uint32
}

// AccountTable is the users or the groups of a box, in the order of their file.
type AccountTable []Account

// Accounts are those of a box.
type Accounts struct{ Users, Groups AccountTable }

// ReadAccounts returns the accounts that a box has now.
func ReadAccounts(box *sandbox.Box) (Accounts, error) {
	files, err := box.Look(PasswdFile, GroupFile)
	if err != nil {
		return Accounts{}, err
	}
	users, usersErr := user.ParsePasswd(strings.NewReader(files[PasswdFile].Text))
	groups, groupsErr := user.ParseGroup(strings.NewReader(files[GroupFile].Text))
	if err := errors.Join(usersErr, groupsErr); err != nil {
		return Accounts{}, fmt.Errorf("cannot read the sandbox's accounts: %w", err)
	}
	var accounts Accounts
	for _, u := range users {
		accounts.Users = append(accounts.Users, Account{Name: u.Name, ID: uint32(u.Uid), PrimaryGroup: uint32(u.Gid)})
	}
	for _, g := range groups {
		accounts.Groups = append(accounts.Groups, Account{Name: g.Name, ID: uint32(g.Gid)})
	}
	return accounts, nil
}

// Find returns the account of this name.
func (t AccountTable) Find(name string) (Account, bool) {
	if at := slices.IndexFunc(t, func(a Account) bool { return a.Name == name }); at >= 0 {
		return t[at], true
	}
	return Account{}, false
}

// ID is the number that a name or a number stands for, or Nobody.
func (t AccountTable) ID(name string) uint32 {
	if account, found := t.Find(name); found {
		return account.ID
	}
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return uint32(id)
	}
	return Nobody
}

// Name is that of the first account with this number, or else the number.
func (t AccountTable) Name(id uint32) string {
	if at := slices.IndexFunc(t, func(a Account) bool { return a.ID == id }); at >= 0 {
		return t[at].Name
	}
	return strconv.FormatUint(uint64(id), 10)
}
