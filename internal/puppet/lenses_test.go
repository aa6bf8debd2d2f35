package puppet_test

import (
	"strings"
	"testing"

	"repair/internal/conffile"
	"repair/internal/testutil/puppettest"
)

// Lines are separated by | here. The test needs ruby-augeas.
func TestEquivalenceByLens(t *testing.T) {
	const sshd, apache = "/etc/ssh/sshd_config", "/etc/apache2/apache2.conf"
	lenses := puppettest.Pool(t).Lenses(t.Context())
	for _, c := range []struct {
		why, name, before, fixed, rendered string
		same                               bool
	}{
		{"the file's first comment", apache, "Timeout 1", "# für den Export|Timeout 2", "Timeout 2", true},
		{"no lens", "/etc/app.conf", "Timeout 1", "# why|Timeout 2", "Timeout 2", false},
		{"a text that the lens refuses", apache, "Timeout 1", "# why|<A>|Timeout 2", "<A>|Timeout 2", false},
		{"a sorted setting", sshd, "Banner /é|Port 22", "Banner /é|Port 22|MaxStartups 5", "Banner /é|MaxStartups 5|Port 22", true},
		{"within a block", apache, "<A>|  B 1|</A>", "<A>|  B 1|C 1|</A>", "<A>|  C 1|  B 1|</A>", true},
		{"out of a block", sshd, "Match User x|Banner /a", "Match User x|Banner /a|MaxSessions 1", "MaxSessions 1|Match User x|Banner /a", false},
		{"a repeated key", sshd, "Port 22", "Port 22|Port 23", "Port 23|Port 22", false},
		{"a row of a table", "/etc/fstab", "a /a x y", "a /a x y|b /a/b x y", "b /a/b x y|a /a x y", false},
		{"what the lens takes for a comment", "/etc/sudoers", "a ALL=/x", "a ALL=/y|#1001 ALL=(ALL) ALL", "a ALL=/y", false},
	} {
		lines := func(text string) string { return strings.ReplaceAll(text, "|", "\n") + "\n" }
		if _, got := conffile.Equivalent(lenses, c.name, lines(c.before), lines(c.fixed), lines(c.rendered)); got != c.same {
			t.Errorf("%s: same meaning is %t", c.why, got)
		}
	}
}
