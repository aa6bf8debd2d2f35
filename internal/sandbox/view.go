package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// View is what a confined program is given of this machine, besides the system's programs. Paths are absolute, and need not exist.
type View struct {
	Readable []string
	// Hidden are directories that stay out of sight, though one above them is readable.
	Hidden []string
	// Temporary is an empty directory. What the program writes there may or may not reach the disk.
	Temporary string
	Network   bool
}

var (
	// basics are read by the C library and by OpenSSL.
	basics = []string{
		"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/services", "/etc/protocols", "/etc/localtime",
		"/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
		// Facter reads these, and some types ask it for the system's name as they load.
		"/etc/os-release", "/etc/debian_version", "/etc/redhat-release",
	}
	forNetwork = []string{"/etc/resolv.conf", "/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
		"/opt/puppetlabs/puppet/ssl/cert.pem"}
)

// resolve returns the readable trees, none within another, and the links outside them that lead there.
func (v View) resolve() (trees []string, links map[string]string) {
	paths := slices.Concat(programs, basics, v.Readable)
	if v.Network {
		paths = append(paths, forNetwork...)
	}
	var targets []string
	links = map[string]string{}
	for _, path := range paths {
		if target, hops := follow(path); target != "" {
			targets = append(targets, target)
			maps.Copy(links, hops)
		}
	}
	slices.Sort(targets)
	for _, target := range targets {
		if !withinAny(target, trees) {
			trees = append(trees, target)
		}
	}
	maps.DeleteFunc(links, func(link, _ string) bool { return withinAny(link, trees) })
	return trees, links
}

// hiddenIn lists the hidden directories that some trees would show.
func (v View) hiddenIn(trees []string) (hidden []string) {
	for _, path := range v.Hidden {
		target, _ := follow(path)
		if info, err := os.Stat(target); err == nil && info.IsDir() && withinAny(target, trees) {
			hidden = append(hidden, target)
		}
	}
	return hidden
}

// follow returns what a path leads to, or "" if that is missing, and the links on the way with their targets.
func follow(path string) (target string, hops map[string]string) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", nil
	}
	hops = map[string]string{}
	at := "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		hops[next] = to
		if filepath.IsAbs(to) {
			at = "/"
		}
		rest = append(strings.Split(to, "/"), rest...)
	}
	return target, hops
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir == "/" || within(path, dir) })
}
