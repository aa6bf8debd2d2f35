package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/overlaytest"
	"repair/internal/testutil/termtest"
)

var (
	secretCount = flag.Int("secrets", 500, "how many secrets to make up, at least")
	secretSeed  = flag.Uint64("secret-seed", 1, "the seed of the first site")
)

func TestNoMadeUpSecretGetsOut(t *testing.T) {
	t.Parallel()
	tried, leaked := 0, 0
	for seed := *secretSeed; tried < *secretCount; seed++ {
		site := newSecretSite(seed, 16)
		tried += len(site.secrets)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			outputs := site.play(t, newMachine(t))
			for _, secret := range slices.Sorted(maps.Keys(site.secrets)) {
				for name, text := range outputs {
					if strings.Contains(text, strings.TrimRight(secret, "=!%")) {
						t.Errorf("%s, from %s, is in the %s", secret, site.secrets[secret], name)
						leaked++
						break
					}
				}
			}
		})
	}
	t.Logf("%d of %d secrets got out", leaked, tried)
}

const secretHierarchy = "version: 5\nhierarchy: [{name: a, %s: %s, path: keys.yaml}, {name: b, path: common.yaml}]\n"

// converge has Puppet run with plain data, which stands for what the server decrypts. The repo is left with it encrypted.
func (s *secretSite) converge(m *overlaytest.Machine) {
	m.Must("rm -rf /var/cache/puppet /var/lib/repair " + liveSite)
	m.Must("git config --global user.name Op; git config --global user.email op@example.com")
	m.Write("/etc/puppet/puppet.conf", []byte("[main]\ncertname = web1.example.com\n"), 0o644)
	plain, _ := json.Marshal(s.encrypted)
	files := map[string]string{
		liveSite + "/manifests/site.pp": s.manifest.String(), liveSite + "/data/keys.yaml": string(plain),
		liveSite + "/hiera.yaml":       fmt.Sprintf(secretHierarchy, "data_hash", "yaml_data"),
		liveSite + "/data/common.yaml": s.repeat(managedSecretFiles, func(n int) string { return fmt.Sprintf("workers%d: 400\n", n) }),
	}
	maps.Copy(files, s.files)
	for name, text := range files {
		m.Write(name, []byte(text), 0o644)
	}
	m.Must("chmod 600 /etc/facter/facts.d/closed.yaml; puppet apply --catalog_cache_terminus json " + liveSite + "/manifests")
	m.Write(liveSite+"/hiera.yaml", fmt.Appendf(nil, secretHierarchy, "lookup_key", "eyaml_lookup_key"), 0o644)
	m.Write(liveSite+"/data/keys.yaml", []byte(s.repeat(len(s.encrypted), func(n int) string {
		return fmt.Sprintf("value%d: ENC[PKCS7,MIIB%04d]\n", n, n)
	})), 0o644)
	m.Must("cd " + liveSite + "; git init -q; git add -A; git commit -qm init")
}

// play records the hot-fix and takes it to a commit. It returns all that came out, by name.
func (s *secretSite) play(t *testing.T, m *overlaytest.Machine) map[string]string {
	s.converge(m)
	m.Write("/run/typed", []byte(strings.Join(s.typed, "\n")+"\nexit\n"), 0o600)
	m.Must("mount -t tmpfs tmpfs /opt; cp /usr/local/bin/repair /opt; mount -t tmpfs tmpfs /usr/local")
	said := m.Must("script -qec '/opt/repair --record --no-picker --debug -o /root/fix.rec 2>&3' /dev/null </run/typed 3>&1 >/dev/null")
	_, said, _ = strings.Cut(said, "repair: saved") // The shell echoes what is typed.
	suggested := m.Run("/opt/repair suggest /root/fix.rec --json --debug --limit 1 --pick 1 --commit fix --repo " + liveSite)
	outputs := map[string]string{
		"recorder's messages": said, "recording": m.Must("zcat /root/fix.rec"), "JSON": suggested.Stdout, "log": suggested.Stderr,
		"listing": m.Must("/opt/repair show --all /root/fix.rec"), "commit": m.Must("cd " + liveSite + "; git show; git checkout -q -"),
	}
	if got := strings.Count(outputs["commit"], ": 800\n"); got != managedSecretFiles {
		t.Errorf("the commit has %d of the plain values:\n%s\n%.3000s", got, outputs["commit"], suggested.Stdout)
	}
	picker := m.Command("env", "TERM=xterm", "/opt/repair", "/root/fix.rec", "--limit", "1", "--repo", liveSite)
	screen, err := termtest.Start(picker, 200, 150, nil)
	must(t, err)
	defer screen.Close()
	must(t, screen.Await("✓ verified"))
	must(t, screen.Type("\x1b[Z"))
	for range len(s.files) {
		outputs["screen"] += screen.Text()
		before := screen.Text()
		must(t, screen.Type("j"))
		if strings.Contains(before, "managed4.conf  changed") {
			break
		}
		must(t, screen.Until("the next change", func(now string) bool { return now != before }))
	}
	return outputs
}
