package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// secretSite is a control repo with made-up secrets, a server that it has converged, and a hot-fix beside those secrets.
type secretSite struct {
	*rand.Rand
	// secrets has where each one lies.
	secrets map[string]string
	// encrypted are the keys of Hiera that the server decrypts, with their values.
	encrypted map[string]string
	manifest  strings.Builder
	// files lie on the server before Puppet's run, and typed are the lines of the hot-fix.
	files map[string]string
	typed []string
}

func (s *secretSite) pick(options ...string) string { return options[s.IntN(len(options))] }

func (s *secretSite) from(alphabet string, length int) string {
	var text strings.Builder
	for range length {
		text.WriteByte(alphabet[s.IntN(len(alphabet))])
	}
	return text.String()
}

const (
	small    = "abcdefghijklmnopqrstuvwxyz"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits   = "0123456789"
)

func (s *secretSite) word() string {
	var word string
	for range 4 + s.IntN(2) {
		word += s.from("bdfgklmnprstvz", 1) + s.from("aeiou", 1)
	}
	return word
}

// generated is a secret as a program makes one, or a person who follows a policy.
func (s *secretSite) generated() string {
	switch s.IntN(6) {
	case 0:
		return "a1b2c" + s.from("0123456789abcdef", 11+s.IntN(48))
	case 1:
		return "Zq8" + s.from(small+capitals+digits, 21+4*s.IntN(6)) + s.pick("", "=", "==")
	case 2:
		return s.from(capitals, 1) + s.word() + s.from(digits, 2+s.IntN(3)) + s.pick("", "!", "%")
	case 3:
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", s.Uint32(), s.IntN(1<<16), s.IntN(1<<12), s.IntN(1<<12), s.Int64N(1<<48))
	case 4:
		return "ghp_k9T" + s.from(small+capitals+digits, 33)
	}
	return s.from(capitals, 1) + s.from(digits, 1) + s.from(small, 1) + s.from(small+capitals+digits, 7+s.IntN(10))
}

// secret notes a new one. Where a key or the file marks it, it may as well be a plain word.
func (s *secretSite) secret(place string, mayBePlain bool) string {
	text := s.generated()
	if mayBePlain && s.IntN(3) == 0 {
		text = s.word() + s.pick("", s.from(digits, 2))
	}
	s.secrets[text] = place
	return text
}

// lookup returns an expression for a new secret that only the server can decrypt.
func (s *secretSite) lookup(place string, mayBePlain bool) string {
	key := fmt.Sprintf("value%d", len(s.encrypted))
	s.encrypted[key] = s.secret(place, mayBePlain)
	return "lookup('" + key + "')"
}

// namedFormats each print a key and its secret. The first of the three texts opens the file, and the last closes it.
var namedFormats = map[string][3]string{
	"a.ini":        {"[main]\n", "%s = %s\n", ""},
	"a.env":        {"", "export %s='%s'\n", ""},
	"a.properties": {"", "app.%s=%s\n", ""},
	"a.conf":       {"", "%s %s\n", ""},
	"a.yaml":       {"app:\n", "  %s: \"%s\"\n", ""},
	"list.yaml":    {"", "%s:\n  - %s\n", ""},
	"pairs.yaml":   {"env:\n", "  - name: %s\n    value: %s\n", ""},
	"a.json":       {"{\n", "\t\"%s\": \"%s\",\n", "\t\"port\": 1\n}\n"},
	"pairs.json":   {"[", `{"Key":"%s","Value":"%s"},`, "{}]\n"},
	"a.xml":        {"<c>\n", "<%[1]s>%[2]s</%[1]s>\n", "</c>\n"},
	"named.xml":    {"<c>\n", "<property name=\"%s\" value=\"%s\"/>\n", "</c>\n"},
	"nested.xml":   {"<c>\n", "<property>\n<name>%s</name>\n<value>%s</value>\n</property>\n", "</c>\n"},
	"a.php":        {"<?php\n", "$cfg['%s'] = '%s';\n", ""},
	"urls.conf":    {"", "url_%.2s = postgres://app:%s@db/app\n", ""},
}

// unnamedFormats are those of files that only root may read.
var unnamedFormats = map[string]string{
	"auth.txt": "ops\n%s\n", "userlist.txt": "\"app\" \"%s\"\n", "passwd.client": "smtp.example.com:ops:%s\n", "keyfile": "%s\n",
	"logins": "ops %s\n",
}

// newSecretSite puts so many secrets in each of its places.
func newSecretSite(seed uint64, each int) *secretSite {
	s := &secretSite{
		Rand: rand.New(rand.NewPCG(seed, 0)), secrets: map[string]string{}, encrypted: map[string]string{}, files: map[string]string{},
	}
	s.manifest.WriteString("file { '/etc/app': ensure => directory }\n")
	s.addNewFiles(each)
	s.addManagedFiles(each)
	s.addUntouchedResources(each)
	s.addCommandsAndFacts(each)
	return s
}

func (s *secretSite) repeat(times int, line func(n int) string) (text string) {
	for n := range times {
		text += line(n)
	}
	return text
}

func (s *secretSite) addNewFiles(each int) {
	for _, name := range slices.Sorted(maps.Keys(namedFormats)) {
		format := namedFormats[name]
		lines := s.repeat(each, func(n int) string {
			key := fmt.Sprintf("s%d_%s", n, s.pick("password", "secret", "token", "api_key", "PASSWD", "passphrase", "secret_key"))
			return fmt.Sprintf(format[1], key, s.secret("the new file "+name, true))
		})
		s.files["/run/new/"+name] = format[0] + lines + format[2]
	}
	for _, name := range slices.Sorted(maps.Keys(unnamedFormats)) {
		s.files["/run/closed/"+name] = s.repeat(each, func(int) string {
			return fmt.Sprintf(unnamedFormats[name], s.secret("the private file "+name, true))
		})
	}
	s.files["/run/closed/closed.conf"] = s.repeat(each, func(n int) string {
		return fmt.Sprintf("peer%d = %s\n", n, s.secret("a private file of settings", false))
	})
	s.typed = append(s.typed, "install -m 644 /run/new/* /etc/app", "install -m 600 /run/closed/* /etc/app")
}

// addManagedFiles has the operator change one plain value in each, on a line that holds a secret too.
func (s *secretSite) addManagedFiles(each int) {
	for i, content := range []string{`"%s"`, `Sensitive("%s")`, `inline_epp("%s")`, `Deferred('inline_epp', ["%s"])`,
		`"%s", show_diff => false`} {
		lines := s.repeat(each, func(n int) string {
			return fmt.Sprintf("peer%d = ${%s}\\n", n, s.lookup("an untouched line of "+content, true))
		})
		lines += fmt.Sprintf("options = -w${lookup('workers%d')} -k ${%s}\\n", i, s.lookup("a changed line of "+content, false))
		fmt.Fprintf(&s.manifest, "file { '/etc/app/managed%d.conf': content => "+content+" }\n", i, lines)
	}
	s.typed = append(s.typed, "sed -i s/-w400/-w800/ /etc/app/managed*.conf")
}

const managedSecretFiles = 5

func (s *secretSite) addUntouchedResources(each int) {
	s.manifest.WriteString("define holder ($given) {}\n")
	for n := range each {
		fmt.Fprintf(&s.manifest, "file { '/etc/app/other%d': content => \"${%s}\\n\" }\n", n, s.lookup("another file", true))
		fmt.Fprintf(&s.manifest, "exec { 'enrol%d': command => \"/bin/true ${%s}\", refreshonly => true }\n", n, s.lookup("a command", true))
		fmt.Fprintf(&s.manifest, "holder { 'h%d': given => { 'a' => [%s] } }\n", n, s.lookup("a parameter", true))
	}
}

func (s *secretSite) addCommandsAndFacts(each int) {
	s.files["/etc/facter/facts.d/closed.yaml"] = s.repeat(each, func(n int) string {
		if n%2 == 0 {
			return fmt.Sprintf("boot%d: 'enrol %s'\n", n, s.secret("a private fact with blanks", true))
		}
		return fmt.Sprintf("boot%d: '%s'\n", n, s.secret("a private fact", false))
	})
	s.typed = append(s.typed, ": "+s.repeat(each, func(int) string {
		option := s.pick("mysql -p'%s' ", "--password='%s' ", "curl -u 'ops:%s' ", "API_TOKEN='%s' ")
		return fmt.Sprintf(option, s.secret("an option "+option, true)) + "; : '" + s.secret("a bare argument", false) + "' "
	}))
	// Only the file marks this one, and only between two commands.
	s.files["/etc/tried.conf"] = "password=\n"
	tried := s.secret("a password that was tried", false)
	s.typed = append(s.typed, "sed -i 's/$/"+tried+"/' /etc/tried.conf", "sed -i 's/"+tried+"//' /etc/tried.conf")
}
