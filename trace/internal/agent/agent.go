// Package agent finds out what the Puppet agent keeps on this machine, and holds the agent off.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Settings are the agent's own, by their names in puppet.conf.
type Settings struct {
	Certname        string `json:"certname"`
	Environment     string `json:"environment"`
	Vardir          string `json:"vardir"`
	ClientDatadir   string `json:"client_datadir"`
	DisabledLock    string `json:"agent_disabled_lockfile"`
	RunLock         string `json:"agent_catalog_run_lockfile"`
	Report          string `json:"lastrunreport"`
	SSLDir          string `json:"ssldir"`
	Environmentpath string `json:"environmentpath"`
	// NodeName is what the agent asks for its catalog as, unless NodeNameFact names a fact that says it.
	NodeName     string `json:"node_name_value"`
	NodeNameFact string `json:"node_name_fact"`
}

// ReadSettings asks Puppet, which takes a second or two, unless the agent is clearly installed where its package put it.
func ReadSettings(ctx context.Context) (Settings, error) {
	launch, err := findLaunch(ctx)
	if err != nil {
		return Settings{}, err
	}
	if settings, ok := packagedSettings(launch); ok {
		return settings, nil
	}
	argv := []string{
		launch.program, "config", "print", "--section", "agent", "--render-as", "json", "--color=false",
		"certname", "node_name_value", "node_name_fact", "environment", "environmentpath", "vardir", "client_datadir", "ssldir",
		"agent_disabled_lockfile", "agent_catalog_run_lockfile", "lastrunreport",
	}
	var settings Settings
	if err := launch.ask(ctx, &settings, argv...); err != nil {
		return Settings{}, fmt.Errorf("`puppet config print` failed: %w", err)
	}
	return settings, nil
}

var (
	movesPaths = regexp.MustCompile(`(?m)^\s*(?:vardir|statedir|client_datadir|codedir|ssldir|node_name_\w+|` +
		`environmentpath|lastrunreport|agent_\w+_lockfile)\s*=`)
	setsCertname = regexp.MustCompile(`(?m)^\s*certname\s*=\s*(\S+)`)
)

func packagedSettings(launch launch) (Settings, bool) {
	path, err := filepath.EvalSymlinks(launch.program)
	if err != nil || len(launch.options) > 0 {
		return Settings{}, false
	}
	confdir := "/etc/puppet"
	vardir := "/var/cache/puppet"
	ssldir := "/var/lib/puppet/ssl"
	codedir := "/etc/puppet/code"
	if strings.HasPrefix(path, "/opt/puppetlabs/") {
		confdir = "/etc/puppetlabs/puppet"
		vardir = "/opt/puppetlabs/puppet/cache"
		ssldir = "/etc/puppetlabs/puppet/ssl"
		codedir = "/etc/puppetlabs/code"
	} else if path != "/usr/bin/puppet" {
		return Settings{}, false
	}
	conf, err := os.ReadFile(confdir + "/puppet.conf")
	catalogs, _ := filepath.Glob(vardir + "/client_data/catalog/*.json")
	if err != nil || os.Geteuid() != 0 || movesPaths.Match(conf) || len(catalogs) != 1 {
		return Settings{}, false
	}
	certname := strings.TrimSuffix(filepath.Base(catalogs[0]), ".json")
	for _, set := range setsCertname.FindAllSubmatch(conf, -1) {
		if string(set[1]) != certname {
			return Settings{}, false
		}
	}
	// The environment is left to the catalog, which knows it better than the settings do.
	return Settings{
		Certname: certname, Vardir: vardir, ClientDatadir: vardir + "/client_data", SSLDir: ssldir,
		DisabledLock: vardir + "/state/agent_disabled.lock", RunLock: vardir + "/state/agent_catalog_run.lock",
		Report: vardir + "/state/last_run_report.yaml", Environmentpath: codedir + "/environments",
	}, true
}

// CatalogPath is where the agent caches its catalog.
func (s Settings) CatalogPath() string {
	dir := filepath.Join(s.ClientDatadir, "catalog")
	named := filepath.Join(dir, cmp.Or(s.NodeName, s.Certname)+".json")
	if s.NodeNameFact == "" {
		return named
	}
	// The facts come too late to name it, and the last run has written the newest.
	return cmp.Or(newestCatalog(dir), named)
}

func newestCatalog(dir string) (newest string) {
	var written time.Time
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == ".json" && info.ModTime().After(written) {
			newest = filepath.Join(dir, entry.Name())
			written = info.ModTime()
		}
	}
	return newest
}

// ReadCatalog returns the cached catalog, and takes the environment from it, since a server may have chosen another.
func (s *Settings) ReadCatalog() ([]byte, error) {
	data, err := os.ReadFile(s.CatalogPath())
	s.Environment = cmp.Or(originOf(data).Environment, s.Environment)
	return data, err
}

// origin is what a catalog says of the code that it was compiled from.
type origin struct {
	Environment string
	Resources   []struct{ File string }
}

func originOf(cached []byte) (found origin) {
	_ = json.Unmarshal(cached, &found) // A catalog that is missing or damaged says nothing.
	return found
}

var (
	reportResource = regexp.MustCompile(`^    resource: ["']?(.*?)["']?$`)
	reportChanged  = regexp.MustCompile(`^    changed: true$`)
)

// LastRun is when Puppet last wrote its report, or the zero time.
func (s Settings) LastRun() time.Time {
	info, err := os.Stat(s.Report)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Changed returns the references of the resources that the last run changed. It is nil if no run has reported since then.
func (s Settings) Changed(since time.Time) map[string]bool {
	info, err := os.Stat(s.Report)
	if err != nil || info.ModTime().Before(since) {
		return nil
	}
	data, err := os.ReadFile(s.Report)
	if err != nil {
		return nil
	}
	return changedIn(string(data))
}

func changedIn(report string) map[string]bool {
	changed, current := map[string]bool{}, ""
	for line := range strings.SplitSeq(report, "\n") {
		if parts := reportResource.FindStringSubmatch(line); parts != nil {
			current = parts[1]
		} else if reportChanged.MatchString(line) {
			changed[current] = true
		}
	}
	return changed
}
