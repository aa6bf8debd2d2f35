package classify

import (
	"crypto/md5"
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
	"repair/trace/internal/snapshot"
)

var tableReaders = map[string]func(string) Table{
	"hosts":           Hosts,
	"fstab":           Fstab,
	"crontab":         func(text string) Table { return Crontab(text, "app") },
	"authorized_keys": func(text string) Table { return Keys(text, "/keys", "app") },
}

// tableEntry is a text, and the one entry that it should be read as.
type tableEntry struct {
	table, text, name string
	want              attrs
}

func drawWord(t *rapid.T) string {
	return "w" + generate.Chain(t, 4, "a", "1", "-", ".", "é", "=", "*", "@")
}

func drawTableEntry(t *rapid.T) tableEntry {
	a, b := drawWord(t), drawWord(t)
	line := func(fields ...string) string { return strings.Join(fields, generate.Pick(t, " ", "\t", " \t ")) }
	e := generate.Pick(t,
		tableEntry{"hosts", line("::1", a, b, "x", "# "+b), a, attrs{"ip": "::1", "host_aliases": b + " x", "comment": b}},
		tableEntry{"fstab", line(a, `/m\040`+b+"/", "ext4"), "/m " + b,
			attrs{"device": a, "fstype": "ext4", "options": "defaults", "dump": "0", "pass": "0"}},
		tableEntry{"fstab", line(a, "//", "xfs", b, "1", "2"), "/", attrs{"device": a, "fstype": "xfs", "options": b, "dump": "1", "pass": "2"}},
		tableEntry{"crontab", line("@daily", a+" # "+b), a + " # " + b,
			attrs{"user": "app", "special": "daily", "command": a + " # " + b, "environment": ""}},
		tableEntry{"crontab", "# Puppet Name: " + a + "\nA=" + b + "\n" + line("*/5", "1", "2", "3", "4", b), a, attrs{
			"user": "app", "named": "true", "command": b, "environment": "A=" + b,
			"minute": "*/5", "hour": "1", "monthday": "2", "month": "3", "weekday": "4",
		}},
		tableEntry{"authorized_keys", line(`command="`+a+` ssh-rsa \" x"`, "ssh-ed25519", "AA+/=", b+" c"), b + " c",
			attrs{"user": "app", "options": `command="` + a + ` ssh-rsa \" x"`, "type": "ssh-ed25519", "key": "AA+/="}},
	)
	e.text = generate.Pick(t, "", "\ufeff", "# a comment\n\n", "junk\n") + e.text + generate.Pick(t, "", "\n", " \r\n")
	return e
}

func TestTableEntriesReadBack(t *testing.T) {
	for _, e := range generate.Examples(500, drawTableEntry) {
		got := tableReaders[e.table](e.text)
		if len(got.Entries) != 1 || !maps.Equal(got.Entries[e.name], e.want) {
			t.Fatalf("%s: %q reads as %q", e.table, e.text, got.Entries)
		}
		if _, certain := tableReaders[e.table](e.text + "\n" + strings.TrimPrefix(e.text, "\ufeff")).Find(e.name); certain {
			t.Fatalf("%s: %q given twice is not ambiguous", e.table, e.text)
		}
	}
}

// A change without a name would make the whole recording unreadable.
func FuzzTables(f *testing.F) {
	for _, e := range generate.Examples(30, drawTableEntry) {
		f.Add(e.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, read := range tableReaders {
			if table := read(text); table.Entries[""] != nil || len(table.Entries) > strings.Count(text, "\n")+1 {
				t.Errorf("%s: got %q", name, table.Entries)
			}
		}
	})
}

func sum(data []byte) snapshot.Digest { return md5.Sum(data) }

func TestAccountsReadBackWithoutTheirHashes(t *testing.T) {
	for _, words := range generate.Examples(200, func(t *rapid.T) []string {
		junk := generate.Pick(t, "", "# a\n", "+::::::\n", ":x:5:5:::\n", ":x:5:\n", "short:x\n")
		return []string{drawWord(t), drawWord(t), junk, generate.Pick(t, "", "!", "!!")}
	}) {
		user := words[0]
		group := words[1]
		junk := words[2]
		lock := words[3]
		shadow := string(ShadowStandIn(shadowFile, []byte(junk+user+":"+lock+"$6$Zq81:1:0:9:7::1:\n"), sum))
		all := parseAccounts(map[string]string{
			passwdFile: junk + user + ":x:7:8:A, B:/home/a:/bin/sh\n", groupFile: junk + group + ":x:8:ldap," + user, shadowFile: shadow,
		})
		want := attrs{
			"uid": "7", "gid": group, "groups": group, "comment": "A, B", "home": "/home/a", "shell": "/bin/sh",
			"expiry": "1970-01-02", "password": fmt.Sprintf("%x", sum([]byte("$6$Zq81"))),
			"password_min_age": "0", "password_max_age": "9", "password_warn_days": "7", "password_inactive_days": "-1",
		}
		if lock != "" {
			want["locked"] = "true"
		}
		if len(all.users) != 1 || len(all.groups) != 1 || !maps.Equal(all.users[user], want) || strings.Contains(shadow, "Zq81") {
			t.Fatalf("%q reads as %q and %q", words, all.users, all.groups)
		}
	}
}

func FuzzAccounts(f *testing.F) {
	f.Add("root:x:0:0:root:/root:/bin/sh\n", "root:x:0:a,root\n", "root:!$6$a:1:0:9:7::20000:\nroot:*::\n")
	f.Fuzz(func(t *testing.T, passwd, group, shadow string) {
		standIn := string(ShadowStandIn(shadowFile, []byte(shadow), sum))
		all := parseAccounts(map[string]string{passwdFile: passwd, groupFile: group, shadowFile: standIn, gshadowFile: standIn})
		if all.users[""] != nil || all.groups[""] != nil {
			t.Error("an account has no name")
		}
		for _, fields := range records(standIn, 2) {
			if strings.Trim(fields[1], "!*0123456789abcdef") != "" {
				t.Errorf("the stand-in holds %q", fields[1])
			}
		}
	})
}
