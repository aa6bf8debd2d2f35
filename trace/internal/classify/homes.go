package classify

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"repair/internal/reason"
	"repair/trace/internal/snapshot"
)

// foldHome sets aside what useradd, userdel and usermod do to a user's files.
func (a *analysis) foldHome(name string, user *net) {
	oldHome, home := "", ""
	if filepath.IsAbs(user.before["home"]) && user.before["home"] != "/" {
		oldHome = snapshot.Resolve(user.before["home"])
	}
	if filepath.IsAbs(user.after["home"]) && user.after["home"] != "/" {
		home = snapshot.Resolve(user.after["home"])
	}
	homeGone := a.trails[oldHome] != nil && a.trails[oldHome].deleted()
	homeMade := a.trails[home] != nil && a.trails[home].created()
	if user.before == nil || user.after == nil {
		for _, spool := range []string{"/var/mail/", "/var/spool/mail/"} {
			a.setAside(spool+name, reason.NoiseMailbox.With(name))
		}
	}
	switch {
	case user.after == nil && homeGone:
		a.setTreeAside(oldHome, reason.NoiseRemovedWithUser.With(name), (*trail).deleted)
	case user.before == nil && homeMade:
		a.setTreeAside(home, reason.NoiseCameWithHome.With(name), func(t *trail) bool {
			e := t.end()
			if t.path == home {
				return strconv.Itoa(int(e.UID)) == user.after["uid"] && (e.Mode == a.homeMode() || a.called("adduser", oneOf(name)))
			}
			skeleton := a.atEnd("/etc/skel" + strings.TrimPrefix(t.path, home))
			return skeleton.Kind == e.Kind && skeleton.Mode == e.Mode && skeleton.Target == e.Target && skeleton.Digest == e.Digest
		})
	case homeGone && homeMade:
		moved := reason.NoiseMovedWithHome.With(name)
		a.setTreeAside(home, moved, func(t *trail) bool {
			old := a.atStart(oldHome + strings.TrimPrefix(t.path, home))
			return old.Kind == snapshot.Unknown || old.Kind == t.end().Kind && (old.Kind != snapshot.File || old.SameContent(t.end()))
		})
		a.setTreeAside(oldHome, moved, func(t *trail) bool { return a.atEnd(home + strings.TrimPrefix(t.path, oldHome)).Exists() })
	}
}

var homeModeSetting = regexp.MustCompile(`(?m)^\s*(HOME_MODE|UMASK)\s+([0-7]+)`)

// homeMode is the mode that useradd gives a home.
func (a *analysis) homeMode() uint32 {
	text, _ := a.text(a.atEnd("/etc/login.defs"))
	mode := uint32(0o755)
	for _, setting := range homeModeSetting.FindAllStringSubmatch(text, -1) {
		bits, _ := strconv.ParseUint(setting[2], 8, 12)
		if setting[1] == "HOME_MODE" {
			return uint32(bits)
		}
		mode = 0o777 &^ uint32(bits)
	}
	return mode
}
