package puppetapi

import (
	"os"
	"path/filepath"
)

// UsualURLs are those of the PuppetDB that the user's own `puppet query` asks.
func UsualURLs() []string {
	home, _ := os.UserHomeDir()
	for _, dir := range []string{filepath.Join(home, ".puppetlabs"), "/etc/puppetlabs"} {
		if config, _ := ReadConfig(dir + "/client-tools/puppetdb.conf"); len(config.URLs) > 0 {
			return config.URLs
		}
	}
	return nil
}
