// Package diffmodel describes what changed on a machine, and compares that with what a catalog asks for.
package diffmodel

import (
	"cmp"
	"fmt"
)

// Kind is the kind of thing that changed.
type Kind string

// The kinds of change. The comment gives a change's Name, then the keys of its states' Attrs.
const (
	File      Kind = "file"      // path
	Directory Kind = "directory" // path
	Link      Kind = "link"      // path
	Rename    Kind = "rename"    // the new path
	// Package: its name; version (several are joined by spaces), hold ("true" or "false"), manager ("rpm"; left out for dpkg),
	// and purged ("true") on an Absent state.
	Package Kind = "package"
	// User: its name; uid, gid (the primary group's name), groups (sorted, joined by commas), comment, home, shell,
	// password (a secret.Placeholder; left out while there is none), locked ("true" where a password is), expiry (YYYY-MM-DD,
	// if any) and has_home ("true" or "false"). A new user or group has id_chosen ("true") where the operator gave its number.
	// no_password is the field that stands in place of a password ("!", "*" and so on, or "empty"). password_expired is "true" where
	// the user has to change it. The AgeingFields are -1 for none, and left out where a new user has the machine's default.
	User Kind = "user"
	// Group: its name; gid, and password and administrators if it has any. Membership is part of each user.
	Group Kind = "group"
	// AuthorizedKey: its comment; user, type, key, options (as written in the file).
	AuthorizedKey Kind = "authorized_key"
	// Cron: the name that Puppet gave it, else its command; user, command, minute, hour, monthday, month, weekday or
	// special, environment (joined by newlines), and named ("true") where Puppet named it. reordered names the
	// variables that hold differently for the job than they would in the order that Puppet keeps.
	Cron Kind = "cron"
	// Host: the canonical name; ip, host_aliases (joined by spaces), comment.
	Host Kind = "host"
	// Mount: the mount point; device, fstype, options, dump, pass, fstab and mounted (each "true" or "false").
	Mount Kind = "mount"
	// Service: its name without ".service"; running and enabled ("true", "false", or left out if unknown; enabled may be "mask").
	Service Kind = "service"
	// Reading: the reference of a resource whose state is in no file; each property as its provider read it on the server.
	Reading Kind = "resource"
)

// AgeingFields are the numbers of days in a user's line of /etc/shadow, in its order.
var AgeingFields = []string{"password_min_age", "password_max_age", "password_warn_days", "password_inactive_days"}

// Change is the net change of one thing.
type Change struct {
	Kind Kind
	Name string
	// From is the old path of a Rename. Whatever moved along inside a directory is a Rename of its own.
	From string
	// In is the file that holds an entry (a key, cron job, host or mount). That file's own change is listed too,
	// as Noise where the entries account for all of it.
	In string
	// Before is nil where there is no before-image. For a Rename it is the state at From. Where a package or the agent
	// wrote a file during the recording and the operator then edited it, it is what they wrote, if that was seen.
	Before *State
	After  *State
	// Command is the line during which it last changed, if known.
	Command string
	// Order is that line's place in the session, from 1. It is set for a restored recording.
	Order int
	// Noise says why the change needs no code of its own, as with a swap file or a package's own files.
	Noise string
	// Background is set where it happened while the prompt was idle.
	Background bool
	// DaemonsLines are the numbers of the Parts that a daemon made of its own accord, when it saved the operator's setting.
	DaemonsLines []int
	// Refreshed is "restarted" or "reloaded" for a service. That is evidence, never a change to explain.
	Refreshed string
	// Aliases are other names of the same thing: a path's through links, a unit's, or those that a package provides.
	Aliases []string
	// Links are those that lead to Name or From, to a directory above them or through them, or above where a link ends.
	Links Links
	// InSetGID is set where the path's directory gives its own group to whatever is made in it.
	InSetGID bool
	// Unchanged is for a directory with a new owner, group or mode. It has the distinct permissions of the paths inside it
	// that the hot-fix left alone and no resource names. Their names are left out, since one may be a secret.
	Unchanged []Permissions
	// Validated is set where the server ran the file's validate_cmd on its new content.
	Validated *Validation

	// recordedAs is what String gave before Compare put in the catalog's names.
	recordedAs string
	// place and oldPlace are Name and From without any link on the way. Compare sets them.
	place, oldPlace string
	// oldAliases are the other names of From. Compare sets them.
	oldAliases []string
}

// Validation is what a validate_cmd made of some content.
type Validation struct {
	// Command is as the catalog has it, with its %.
	Command  string
	Accepted bool
	// Output is the end of what it printed, without secrets.
	Output string
}

// State is a thing at one moment.
type State struct {
	Absent bool

	// Type is File, Directory or Link for a path, and empty for all else.
	Type Kind
	// Mode holds the permission, setuid, setgid and sticky bits, as chmod counts them.
	Mode uint32
	// Owner and Group are names, or numbers where the machine has no name.
	Owner string
	Group string
	// OwnerID and GroupID are their numbers, if those were recorded. A user has the GroupID of its primary group.
	OwnerID, GroupID string
	Target           string
	// Content may hold placeholders in place of secrets.
	Content []byte
	// Withheld says why there is no Content, as with a private key or a large file.
	Withheld string
	// Digest is equal for equal content within one recording, also where that is withheld.
	Digest string
	// Package is the package that ships the path or, if none does, the nearest directory above it.
	Package string
	// Shipped is whether Package ships this very path.
	Shipped bool

	// Attrs are listed with each Kind. A path has "xattrs", a digest of its ACLs and extended attributes, if it has any.
	Attrs map[string]string
}

// Permissions are the fields of a path's State that a recursive directory looks at.
type Permissions struct {
	Type                           Kind
	Mode                           uint32
	Owner, Group, OwnerID, GroupID string
}

// Permissions returns those of a path.
func (s *State) Permissions() Permissions {
	return Permissions{Type: s.Type, Mode: s.Mode, Owner: s.Owner, Group: s.Group, OwnerID: s.OwnerID, GroupID: s.GroupID}
}

// String names the change, uniquely within a recording: "file /etc/motd".
func (c Change) String() string {
	if c.recordedAs != "" {
		return c.recordedAs
	}
	switch c.Kind {
	case Rename:
		return fmt.Sprintf("rename %s to %s", c.From, c.Name)
	case Cron, AuthorizedKey:
		return fmt.Sprintf("%s %s in %s", c.Kind, c.Name, c.In)
	}
	return fmt.Sprintf("%s %s", c.Kind, c.Name)
}

// Renamed returns the change with another Name. Its String stays as it was.
func (c Change) Renamed(name string) Change {
	if name != c.Name {
		c.recordedAs = c.String()
		c.Name = name
	}
	return c
}

// placeBefore is where Before lay.
func (c Change) placeBefore() string { return cmp.Or(c.oldPlace, c.place) }

func (c Change) isPath() bool {
	return c.Kind == File || c.Kind == Directory || c.Kind == Link || c.Kind == Rename
}

// alters reports whether the hot-fix gave a field a new value. Besides its Attrs, a path has "content" and "permissions".
func (c Change) alters(field string) bool {
	before, after := c.Before, c.After
	if before == nil || c.Kind == Rename {
		before = &State{Absent: true}
	}
	switch {
	case after.Absent:
		return false
	case field == "content":
		return after.Type == File && (before.Type != File || !sameContent(before, after))
	case field == "permissions":
		return before.Absent || before.Mode != after.Mode || before.Owner != after.Owner || before.Group != after.Group
	}
	return before.Attrs[field] != after.Attrs[field]
}
