package ospkg

import (
	"os"
	"reflect"
	"testing"

	"repair/internal/catalog"
)

func TestWhatInstallScriptsMake(t *testing.T) {
	outside := t.TempDir() + "/touched"
	for name, c := range map[string]struct {
		postinst string
		want     catalog.Made
	}{
		"an account behind a test": {
			"name=keeper\nif ! getent passwd $name >/dev/null; then adduser --system --group --home /var/lib/$name $name; fi",
			catalog.Made{Users: []string{"keeper"}, Groups: []string{"keeper"}, Directories: []string{"/var/lib/keeper"}},
		},
		"only the branch of a first install": {
			"case $1 in configure) [ -z \"$2\" ] && mkdir -p /var/log/new;; abort-upgrade) mkdir /var/log/old;; esac",
			catalog.Made{Directories: []string{"/var/log/new"}},
		},
		"a function and a redirection": {"make() { echo x >\"$1\"; }\nmake /etc/store.conf", catalog.Made{Files: []string{"/etc/store.conf"}}},
		"a loop without end":           {"touch /etc/first\nwhile true; do :; done", catalog.Made{Files: []string{"/etc/first"}}},
		"nothing on this machine":      {"echo x >" + outside + "; /bin/touch " + outside, catalog.Made{}},
	} {
		got := madeBy(&catalog.Package{}, "", "#!/bin/sh\nset -e\n"+c.postinst+"\n", nil)
		if !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, *got, c.want)
		}
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("a script wrote a real file")
	}
}

func TestAccountsOfSysusers(t *testing.T) {
	p := &catalog.Package{Files: []string{"/usr/lib/sysusers.d/store.conf"}}
	got := madeBy(p, "", "", func(string) string { return "# a comment\nu keeper - \"Store\"\ng readers -\n" })
	if want := (catalog.Made{Users: []string{"keeper"}, Groups: []string{"keeper", "readers"}}); !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v", *got)
	}
}

func TestAPurgeLeavesWhatItsScriptDoesNotName(t *testing.T) {
	made := &catalog.Made{Files: []string{"/etc/mailname", "/etc/store/a.conf", "/etc/default/store", "/var/lib/store/key"}}
	got := withLasting(made, "rm -f /etc/store/*.conf \"/etc/default/store\"\nDIR=/var/lib/store; rm -r $DIR\ncd /etc\n").Lasting
	if !reflect.DeepEqual(got, []string{"/etc/mailname"}) {
		t.Errorf("got %q", got)
	}
}
