// Package agent finds out what the Puppet agent keeps on this machine, and holds the agent off.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"repair/trace/internal/host"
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
	Hostcert        string `json:"hostcert"`
	Environmentpath string `json:"environmentpath"`
}

// sudo's PATH leaves out the vendor's folder.
func program() (string, error) {
	for _, name := range []string{"puppet", "/opt/puppetlabs/bin/puppet"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("found no puppet on PATH or in /opt/puppetlabs/bin")
}

func puppet(ctx context.Context, reply any, args ...string) error {
	path, err := program()
	if err != nil {
		return err
	}
	out, err := host.Output(ctx, 2*time.Minute, append(append([]string{path}, args...), "--render-as", "json", "--color=false")...)
	if err == nil {
		// Custom facts and warnings may print lines of their own first.
		if at := strings.LastIndex(out, "\n{"); at >= 0 {
			out = out[at:]
		}
		err = json.NewDecoder(strings.NewReader(out)).Decode(reply)
	}
	if err != nil {
		return fmt.Errorf("`puppet %s %s` failed: %w", args[0], args[1], err)
	}
	return nil
}

// ReadSettings asks Puppet, which takes a second or two, unless the agent plainly lives where its package put it.
func ReadSettings(ctx context.Context) (Settings, error) {
	if settings, ok := packagedSettings(); ok {
		return settings, nil
	}
	var settings Settings
	err := puppet(ctx, &settings, "config", "print", "--section", "agent", "certname", "environment", "vardir", "client_datadir",
		"agent_disabled_lockfile", "agent_catalog_run_lockfile", "lastrunreport", "ssldir", "hostcert", "environmentpath")
	return settings, err
}

var (
	movesPaths   = regexp.MustCompile(`(?m)^\s*(?:vardir|statedir|client_datadir|codedir|certdir|ssldir|hostcert|environmentpath|lastrunreport|agent_\w+_lockfile)\s*=`)
	setsCertname = regexp.MustCompile(`(?m)^\s*certname\s*=\s*(\S+)`)
)

func packagedSettings() (Settings, bool) {
	path, err := program()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	confdir, vardir, ssldir, codedir := "/etc/puppet", "/var/cache/puppet", "/var/lib/puppet/ssl", "/etc/puppet/code"
	if strings.HasPrefix(path, "/opt/puppetlabs/") {
		confdir, vardir, ssldir, codedir = "/etc/puppetlabs/puppet", "/opt/puppetlabs/puppet/cache", "/etc/puppetlabs/puppet/ssl", "/etc/puppetlabs/code"
	} else if path != "/usr/bin/puppet" {
		return Settings{}, false
	}
	conf, confErr := os.ReadFile(confdir + "/puppet.conf")
	catalogs, _ := filepath.Glob(vardir + "/client_data/catalog/*.json")
	if err != nil || confErr != nil || os.Geteuid() != 0 || movesPaths.Match(conf) || len(catalogs) != 1 {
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
		Report: vardir + "/state/last_run_report.yaml", Hostcert: ssldir + "/certs/" + certname + ".pem", Environmentpath: codedir + "/environments",
	}, true
}

// CatalogPath is where the agent caches its catalog.
func (s Settings) CatalogPath() string {
	return filepath.Join(s.ClientDatadir, "catalog", s.Certname+".json")
}

// ReadCatalog returns the cached catalog, and takes the environment from it, since a server may have chosen another.
func (s *Settings) ReadCatalog() ([]byte, error) {
	data, err := os.ReadFile(s.CatalogPath())
	var head struct{ Environment string }
	if err == nil && json.Unmarshal(data, &head) == nil && head.Environment != "" {
		s.Environment = head.Environment
	}
	return data, err
}

var (
	reportResource = regexp.MustCompile(`^    resource: ["']?(.*?)["']?$`)
	reportChanged  = regexp.MustCompile(`^    changed: true$`)
)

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
	changed, current := map[string]bool{}, ""
	for line := range strings.SplitSeq(string(data), "\n") {
		if parts := reportResource.FindStringSubmatch(line); parts != nil {
			current = parts[1]
		} else if reportChanged.MatchString(line) {
			changed[current] = true
		}
	}
	return changed
}
