package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Grants are what the user lets a repo's code have, beyond Puppet, the checkout and Hiera's data.
type Grants struct {
	Readable []string
	Network  bool
	// Variables are names in the environment.
	Variables []string
	// TrustedRepos may run unconfined on a machine that cannot confine them.
	TrustedRepos []string
}

var grantKeywords = []string{"allow-read", "allow-network", "allow-env", "trust-repo"}

func (g *Grants) set(keyword, value string) error {
	switch {
	case keyword == "allow-network" && (value == "yes" || value == "no"):
		g.Network = value == "yes"
	case keyword == "allow-network":
		return fmt.Errorf("allow-network is yes or no, not %q", value)
	case keyword == "allow-env" && (value == "" || strings.ContainsAny(value, "= \t")):
		return fmt.Errorf("allow-env takes the name of one variable, not %q", value)
	case keyword == "allow-env":
		g.Variables = append(g.Variables, value)
	case !filepath.IsAbs(value):
		return fmt.Errorf("%s needs an absolute path, not %q", keyword, value)
	case keyword == "allow-read":
		g.Readable = append(g.Readable, filepath.Clean(value))
	default:
		g.TrustedRepos = append(g.TrustedRepos, filepath.Clean(value))
	}
	return nil
}

// Trusts is whether the user has trusted the repo in dir, which has no links in its path.
func (g Grants) Trusts(dir string) bool {
	return slices.ContainsFunc(g.TrustedRepos, func(repo string) bool {
		resolved, _ := filepath.EvalSymlinks(repo)
		return resolved == dir
	})
}
