// Package diffmodel describes what changed on a machine, and compares that with what a catalog asks for.
package diffmodel

import (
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
	// Package: its name; version, hold ("true" or "false"), and purged ("true") on an Absent state.
	Package Kind = "package"
	// User: its name; uid, gid (the primary group's name), groups (sorted, joined by commas), comment, home, shell,
	// password (a secret.Placeholder; left out while there is none), locked ("true" where a password is), expiry (YYYY-MM-DD,
	// if any) and has_home ("true" or "false"). A new user or group has id_chosen ("true") where the operator gave its number.
	User Kind = "user"
	// Group: its name; gid. Membership is part of each user.
	Group Kind = "group"
	// AuthorizedKey: its comment; user, type, key, options (as written in the file).
	AuthorizedKey Kind = "authorized_key"
	// Cron: the name that Puppet gave it, else its command; user, command, minute, hour, monthday, month, weekday or
	// special, environment (joined by newlines), and named ("true") where Puppet named it.
	Cron Kind = "cron"
	// Host: the canonical name; ip, host_aliases (joined by spaces), comment.
	Host Kind = "host"
	// Mount: the mount point; device, fstype, options, dump, pass, fstab and mounted (each "true" or "false").
	Mount Kind = "mount"
	// Service: its name without ".service"; running and enabled ("true", "false", or left out if unknown; enabled may be "mask").
	Service Kind = "service"
)

// Change is the net change of one thing.
type Change struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// From is the old path of a Rename. Whatever moved along inside a directory is a Rename of its own.
	From string `json:"from,omitempty"`
	// In is the file that holds an entry (a key, cron job, host or mount). That file's own change is listed too,
	// as Noise where the entries account for all of it.
	In string `json:"in,omitempty"`
	// Before is nil where there is no before-image. For a Rename it is the state at From. Where a package or the agent
	// wrote a file during the recording and the operator then edited it, it is what they wrote, if that was seen.
	Before *State `json:"before"`
	After  *State `json:"after"`
	// Command is the line during which it last changed, if known.
	Command string `json:"command,omitempty"`
	// Noise says why the change needs no code of its own, as with a swap file or a package's own files.
	Noise string `json:"noise,omitempty"`
	// Background is set where it happened while the prompt was idle.
	Background bool `json:"background,omitempty"`
	// Refreshed is "restarted" or "reloaded" for a service. That is evidence, never a change to explain.
	Refreshed string `json:"refreshed,omitempty"`
}

// State is a thing at one moment.
type State struct {
	Absent bool `json:"absent,omitempty"`

	// Type is File, Directory or Link for a path, and empty for all else.
	Type Kind `json:"type,omitempty"`
	// Mode holds the permission, setuid, setgid and sticky bits, as chmod counts them.
	Mode uint32 `json:"mode,omitempty"`
	// Owner and Group are names, or numbers where the machine has no name.
	Owner  string `json:"owner,omitempty"`
	Group  string `json:"group,omitempty"`
	Target string `json:"target,omitempty"`
	// Content may hold placeholders in place of secrets.
	Content []byte `json:"-"`
	// Withheld says why there is no Content, as with a private key or a large file.
	Withheld string `json:"withheld,omitempty"`
	// Digest is equal for equal content within one recording, also where that is withheld.
	Digest string `json:"digest,omitempty"`
	// Package is the package that ships the path or, if none does, the nearest directory above it.
	Package string `json:"package,omitempty"`
	// Shipped is whether Package ships this very path.
	Shipped bool `json:"shipped,omitempty"`

	// Attrs are listed with each Kind. A path has "xattrs", a digest of its ACLs and extended attributes, if it has any.
	Attrs map[string]string `json:"attrs,omitempty"`
}

// String names the change, uniquely within a recording: "file /etc/motd".
func (c Change) String() string {
	switch c.Kind {
	case Rename:
		return fmt.Sprintf("rename %s to %s", c.From, c.Name)
	case Cron, AuthorizedKey:
		return fmt.Sprintf("%s %s in %s", c.Kind, c.Name, c.In)
	}
	return fmt.Sprintf("%s %s", c.Kind, c.Name)
}
