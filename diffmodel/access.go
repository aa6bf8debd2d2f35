package diffmodel

import (
	"path"
	"slices"
	"strings"

	"repair/internal/diff"
)

// GrantsAccess reports whether the change lets someone log in, or do more: a new account, a key, a group or a rule of sudo.
func (c Change) GrantsAccess() bool {
	if c.After.Absent {
		return false
	}
	before := &State{}
	if c.Before != nil {
		before = c.Before
	}
	switch c.Kind {
	case AuthorizedKey:
		return true
	case User:
		joined := slices.ContainsFunc(strings.Split(c.After.Attrs["groups"], ","), func(group string) bool {
			return group != "" && !slices.Contains(strings.Split(before.Attrs["groups"], ","), group)
		})
		return c.Before == nil || before.Absent || joined
	case File:
		_, added := diff.Changed(string(before.Content), string(c.After.Content))
		return len(added) > 0 && listsAccess(c.Name) || slices.ContainsFunc(added, isPublicKey)
	default:
		return false
	}
}

func listsAccess(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains([]string{"sudoers", "doas", "authorized_keys", "authorized_keys2"}, strings.TrimSuffix(part, path.Ext(part)))
	})
}

func isPublicKey(line string) bool {
	return strings.HasPrefix(line, "ssh-") && strings.Contains(line, " AAAA") || strings.HasPrefix(line, "ecdsa-sha2-")
}
