package puppetapi

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
)

// Credentials are paths of files. Any may be empty.
type Credentials struct {
	CACert    string `json:"cacert"`
	Cert      string `json:"cert"`
	Key       string `json:"key"`
	TokenFile string `json:"token-file"`
}

// Or fills in what c lacks. A certificate with its key, or a token, is one identity, which is never mixed with another.
func (c Credentials) Or(other Credentials) Credentials {
	if c.Cert+c.Key+c.TokenFile == "" {
		c.Cert = other.Cert
		c.Key = other.Key
		c.TokenFile = other.TokenFile
	}
	c.CACert = cmp.Or(c.CACert, other.CACert)
	return c
}

// loaded is what the files of Credentials hold.
type loaded struct {
	trust       trust
	certificate []tls.Certificate
	token       string
}

func (c Credentials) load() (found loaded, err error) {
	if found.trust, err = readTrust(c.CACert); err != nil {
		return found, err
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return found, &source.Diagnostic{
				Summary: "cannot read the client certificate and its key: " + err.Error(), Remedy: "--cert and --key go together, and take PEM files.",
			}
		}
		found.certificate = []tls.Certificate{pair}
	}
	if c.TokenFile != "" {
		text, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return found, &source.Diagnostic{Summary: "cannot read the token: " + err.Error(), Remedy: "Make one with: puppet access login"}
		}
		found.token = strings.TrimSpace(string(text))
	}
	return found, nil
}

// Config is the file that `puppet query` reads.
type Config struct {
	URLs        []string
	Credentials Credentials
}

// ReadConfig reads one such file.
func ReadConfig(path string) (Config, error) {
	var file struct {
		PuppetDB struct {
			Credentials
			URLs value.JSON `json:"server_urls"`
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &file); err != nil {
		return Config{}, &source.Diagnostic{Location: source.Location{File: path}, Summary: "not JSON: " + err.Error(),
			Remedy: `It should read: {"puppetdb": {"server_urls": "https://HOST:8081", "cacert": "…", "cert": "…", "key": "…"}}`}
	}
	config := Config{Credentials: file.PuppetDB.Credentials}
	for _, listed := range value.Texts(file.PuppetDB.URLs.Value) {
		config.URLs = append(config.URLs, strings.Fields(strings.ReplaceAll(listed, ",", " "))...)
	}
	home, _ := os.UserHomeDir()
	for _, path := range []*string{
		&config.Credentials.CACert, &config.Credentials.Cert, &config.Credentials.Key, &config.Credentials.TokenFile,
	} {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			*path = filepath.Join(home, rest)
		}
	}
	return config, nil
}

// Usual returns the credentials that Puppet's own tools would use: those of the user's and the machine's config, or else the agent's.
func Usual() (Credentials, error) {
	home, _ := os.UserHomeDir()
	var found Credentials
	for _, path := range configFiles(home) {
		config, err := ReadConfig(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return found, err
		}
		found = found.Or(config.Credentials)
	}
	// The user's token goes only to a server that the site's own CA vouches for.
	if token := filepath.Join(home, ".puppetlabs/token"); found.CACert != "" && readable(token) {
		found = found.Or(Credentials{TokenFile: token})
	}
	for _, dir := range ssldirs(home) {
		found = found.Or(agentIn(dir))
	}
	return found, nil
}

// UsualURLs are those of the PuppetDB that the user's own `puppet query` asks.
func UsualURLs() []string {
	home, _ := os.UserHomeDir()
	for _, path := range configFiles(home) {
		if config, _ := ReadConfig(path); len(config.URLs) > 0 {
			return config.URLs
		}
	}
	return nil
}

// configFiles are those of `puppet query`, the user's before the machine's.
func configFiles(home string) []string {
	const name = "client-tools/puppetdb.conf"
	return []string{filepath.Join(home, ".puppetlabs", name), filepath.Join("/etc/puppetlabs", name)}
}

// ssldirs are the defaults of the vendor's packages and of the distributions', the user's before the machine's.
func ssldirs(home string) []string {
	return []string{
		filepath.Join(home, ".puppetlabs/etc/puppet/ssl"), filepath.Join(home, ".puppet/etc/ssl"),
		"/etc/puppetlabs/puppet/ssl", "/var/lib/puppet/ssl", "/etc/puppet/ssl",
	}
}

// agentIn finds the agent's files in an ssldir. Of several keys, it takes the one that is named after this host.
func agentIn(ssldir string) (found Credentials) {
	if ca := ssldir + "/certs/ca.pem"; readable(ca) {
		found.CACert = ca
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	keys, _ := os.ReadDir(ssldir + "/private_keys")
	for _, entry := range keys {
		cert := ssldir + "/certs/" + entry.Name()
		key := ssldir + "/private_keys/" + entry.Name()
		if (len(keys) == 1 || strings.HasPrefix(entry.Name(), host+".")) && readable(cert) && readable(key) {
			found.Cert = cert
			found.Key = key
		}
	}
	return found
}

func readable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}
