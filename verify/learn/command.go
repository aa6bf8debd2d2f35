package learn

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/internal/value"
)

// subject is a resource as commands to run.
type subject struct {
	command sandbox.Command
	returns []string
	creates []string
	// onlyif and unless are the guards.
	onlyif, unless []sandbox.Command
	asRoot         bool
	// text is all that the commands say.
	text string
}

func subjectOf(r *catalog.Resource) (subject, error) {
	if r.Type == "Package" {
		argv := []string{
			"apt-get", "install", "-qq", "-y", "-o", "DPkg::Options::=--force-confold", "-o", "Dpkg::Use-Pty=0", "-o", "Acquire::Retries=0",
			provider.AptName(r),
		}
		install := sandbox.Command{Argv: argv, Env: []string{"DEBIAN_FRONTEND=noninteractive"}, Trace: true}
		return subject{command: install, returns: []string{"0"}, asRoot: true}, nil
	}
	s := subject{
		returns: r.Texts("returns"), creates: r.Texts("creates"), asRoot: cmp.Or(r.Text("user"), "root") == "root",
		text: fmt.Sprint(r.Title, r.Params),
	}
	switch {
	case strings.Contains(s.text, catalog.SensitivePrefix) || strings.Contains(s.text, catalog.DeferredPrefix):
		return s, errors.New("its arguments are sensitive or deferred")
	case r.Param("refresh") != nil:
		return s, errors.New("it has a second command for a refresh")
	case !slices.Contains([]string{"", "posix", "shell"}, r.Text("provider")):
		return s, errors.New("its provider is " + r.Text("provider"))
	case s.returns == nil:
		s.returns = []string{"0"}
	}
	s.command = commandOf(r, r.Title)
	if r.Param("command") != nil {
		s.command = commandOf(r, r.Param("command"))
	}
	for key, guards := range map[string]*[]sandbox.Command{"onlyif": &s.onlyif, "unless": &s.unless} {
		given, isArray := r.Param(key).([]any)
		if !isArray && r.Param(key) != nil {
			given = []any{r.Param(key)}
		}
		for _, guard := range given {
			*guards = append(*guards, commandOf(r, guard))
		}
	}
	return s, nil
}

// commandOf runs a line or an array of words as Puppet would: with the resource's account, directory, umask and environment.
func commandOf(r *catalog.Resource, given any) sandbox.Command {
	argv := []string{"/bin/sh", "-c", value.Text(given)}
	if words, isArray := given.([]any); isArray {
		argv = value.Texts(words)
	}
	const prepare = `cd "$1" && umask "$2" || exit 126; user=$3 group=$4 path=$5; shift 5
[ -z "$path" ] || set -- /usr/bin/env "PATH=$path" "$@"
[ -z "$user$group" ] || set -- setpriv --reuid "${user:-0}" --regid "${group:-$(id -g "$user")}" --init-groups "$@"
exec "$@"`
	searched := strings.Join(r.Texts("path"), ":")
	env := slices.DeleteFunc(r.Texts("environment"), func(setting string) bool {
		if own, isPath := strings.CutPrefix(setting, "PATH="); isPath {
			searched = own
		}
		return strings.HasPrefix(setting, "PATH=") || !strings.Contains(setting, "=")
	})
	head := []string{
		"/bin/sh", "-c", prepare, "exec", cmp.Or(r.Text("cwd"), "/"), cmp.Or(r.Text("umask"), "022"), r.Text("user"), r.Text("group"), searched,
	}
	return sandbox.Command{Argv: append(head, argv...), Env: env, Trace: true}
}

var (
	// Most programs try these, and do without.
	optionalSocket = regexp.MustCompile(`nscd|/dev/log|/run/systemd/(?:userdb|journal)|/sss/|winbind`)
	controlsDaemon = regexp.MustCompile(`/(?:service|systemctl|invoke-rc\.d|start-stop-daemon|p?kill|killall)$|^/etc/init\.d/`)
)

// beyondFiles says why what a command did cannot be put as an effect on files, or is nil.
func beyondFiles(t sandbox.Trace) error {
	socket := slices.IndexFunc(t.Sockets, func(name string) bool { return !optionalSocket.MatchString(name) })
	program := slices.IndexFunc(t.Programs, controlsDaemon.MatchString)
	switch {
	case t.Network:
		return errors.New("it needs the network")
	case t.Denied:
		return errors.New("it changes the running kernel")
	case socket >= 0:
		return errors.New("it needs a service that listens on " + t.Sockets[socket])
	case program >= 0:
		return errors.New("it controls processes, with " + path.Base(t.Programs[program]))
	case slices.ContainsFunc(t.Paths, liveState.MatchString):
		return errors.New("it depends on the running kernel, or on other processes")
	}
	return nil
}

var (
	liveState = regexp.MustCompile(`^/proc/(?:sys/(?:net|vm|fs)/(?:[^o]|o[^v])|modules$|swaps$|net/|1/(?:stat|status|cmdline)$)`)
	// scratch is what no verdict is about, unless a resource names it.
	scratch = regexp.MustCompile(`^/(?:proc|sys|dev|tmp|var/tmp|var/cache|var/backups|run/\.repair|run/lock|root/\.cache)(?:/|$)|` +
		`/__pycache__(?:/|$)|^/etc/(?:ld\.so\.cache|\.pwd\.lock|(?:passwd|group|g?shadow|sub[ug]id)(?:[-+]|\.lock|\.\d+)?)$|` +
		`^/var/log/(?:lastlog|faillog|dpkg\.log|apt|alternatives\.log)`)
	// system is what programs read as a matter of course. A model takes it to be as on this machine.
	system = regexp.MustCompile(`^/(?:usr|var/lib/(?:dpkg|apt|gems)|(?:var/)?run/(?:nscd|systemd)|root/\.\w+)(?:/|$)|` +
		`^/etc/(?:ld\.so|nsswitch|localtime|locale|selinux|ssl|host|resolv|gai|alternatives|python|perl|pam|security|login|` +
		`os-release|mtab|terminfo|dpkg|apt|default/(?:useradd|locale)|skel|gnutls|gcrypt|timezone|profile|bash|magic|shadow-|libnss)`)
	scriptName = regexp.MustCompile(`\.(?:sh|bash|py|rb|pl)$`)
)
