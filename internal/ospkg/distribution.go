package ospkg

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"repair/internal/value"
)

// Distribution is a release of an operating system.
type Distribution struct {
	// ID is as in os-release: "debian", "ubuntu", "rocky".
	ID, Release, Codename string
	// Family is Facter's: "Debian", "RedHat".
	Family string
}

// String names the release, as the cache does.
func (d Distribution) String() string { return d.ID + "-" + cmp.Or(d.Release, d.Codename) }

var idOfFacterName = map[string]string{"redhat": "rhel", "amazon": "amzn", "oraclelinux": "ol"}

func fact(facts value.Hash, legacy string, path ...string) string {
	var v any = facts
	for _, key := range path {
		hash, _ := v.(value.Hash)
		v, _ = hash.Get(key)
	}
	flat, _ := facts.Get(legacy)
	return cmp.Or(value.Text(v), value.Text(flat))
}

// DistributionOf reads a node's facts. Without facts about the system, the node is taken to be like this machine.
func DistributionOf(facts value.Hash) Distribution {
	name := strings.ToLower(fact(facts, "operatingsystem", "os", "name"))
	if name == "" {
		return distributionAt("/")
	}
	return Distribution{
		ID:       cmp.Or(idOfFacterName[name], name),
		Release:  fact(facts, "operatingsystemmajrelease", "os", "release", "major"),
		Codename: fact(facts, "lsbdistcodename", "os", "distro", "codename"),
		Family:   fact(facts, "osfamily", "os", "family"),
	}
}

func distributionAt(root string) Distribution {
	text, _ := os.ReadFile(filepath.Join(root, "etc/os-release"))
	return parseOSRelease(string(text))
}

func parseOSRelease(text string) Distribution {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		key, quoted, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(quoted, `"'`)
	}
	d := Distribution{ID: fields["ID"], Release: fields["VERSION_ID"], Codename: fields["VERSION_CODENAME"]}
	if like := fields["ID"] + " " + fields["ID_LIKE"]; strings.Contains(like, "debian") {
		d.Family = "Debian"
	} else if strings.Contains(like, "rhel") || strings.Contains(like, "fedora") {
		d.Family = "RedHat"
		d.Release, _, _ = strings.Cut(d.Release, ".")
	}
	return d
}

func (d Distribution) same(other Distribution) bool {
	return d.ID == other.ID && (d.Release == other.Release || d.Codename != "" && d.Codename == other.Codename)
}
