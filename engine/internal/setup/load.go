// Package setup knows how a site is set up: it reads the settings, works them out for a new repo, and tells what is
// missing when a compile fails.
package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"repair/engine/internal/puppetapi"
	"repair/engine/internal/worktree"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
)

// Site is the sum of the flags, the user's configuration and the repo's, in that order.
type Site struct {
	config.Site
	// ENCHome is the repo, if it was the repo that named the ENC.
	ENCHome string
	// Warnings name the settings of the repo that are not followed.
	Warnings []reason.Reason
	Grants   config.Grants
	// untrustedServer is the remedy for a server that only the repo vouches for.
	untrustedServer string
}

// Load reads the settings for the repo in dir, which is "" if there is none.
func Load(dir string, flags config.Site) (Site, error) {
	var repo config.Site
	user, err := config.Load()
	if err == nil && dir != "" {
		repo, err = config.LoadRepo(dir)
	}
	if err != nil {
		return Site{}, err
	}
	return combine(dir, flags, user, repo)
}

func combine(dir string, flags config.Site, user config.Config, repo config.Site) (site Site, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return site, err
	}
	if flags.PuppetDB != "" {
		user.Site.Fleet = ""
		repo.Fleet = ""
	}
	if user.Site.PuppetDB != "" {
		repo.Fleet = ""
	}
	own := flags.Over(inRepo(dir, user.Site))
	if repo.ENC != "" && own.ENC == "" {
		site.ENCHome = dir
	}
	if remedy := distrust(repo.PuppetDB, user); remedy != "" && own.PuppetDB == "" {
		site.Warnings = []reason.Reason{reason.UntrustedPuppetDB.With(config.RepoFile, remedy)}
		repo.PuppetDB = ""
	}
	if own.ServerURL == "" {
		site.untrustedServer = distrust(repo.ServerURL, user)
	}
	site.Site = own.Over(inRepo(dir, repo))
	site.Grants = user.Grants
	return site, nil
}

// inRepo makes the paths absolute that no compile resolves.
func inRepo(dir string, site config.Site) config.Site {
	for _, path := range []*string{&site.ENC, &site.Fleet} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	return site
}

// distrust says how to allow the hosts of some URLs, or returns "" if the user has vouched for them all.
func distrust(urls string, user config.Config) (remedy string) {
	if urls == "" {
		return ""
	}
	trusted := slices.Concat(user.Trusted, config.Hosts(strings.Join(puppetapi.UsualURLs(), ",")))
	for _, host := range config.Hosts(urls) {
		if !slices.Contains(trusted, host) {
			return fmt.Sprintf("If you trust that host, add `trust-host %s` to %s.", host, config.UserFile())
		}
	}
	return ""
}

// ServerToAsk returns the URL of the site's Puppet Server, if it may be sent the user's credentials.
func (s Site) ServerToAsk() (string, error) {
	switch {
	case s.ServerURL == "":
		return "", &source.Diagnostic{
			Summary: "no Puppet Server is configured", Remedy: "Give --server URL, or add `server URL` to " + config.RepoFile + ".",
		}
	case s.untrustedServer != "":
		return "", &source.Diagnostic{
			Summary: "only " + config.RepoFile + " names the server " + s.ServerURL + ", which would get your credentials",
			Remedy:  s.untrustedServer,
		}
	}
	return s.ServerURL, nil
}

// Code finds the code as worktree.Find does, with what is configured about its server.
func Code(given, environment string, flags config.Server) (puppet.Code, error) {
	dir, manifest, err := worktree.Find(given, environment)
	if err != nil {
		return puppet.Code{}, err
	}
	site, err := Load(dir, config.Site{Server: flags})
	if err != nil {
		return puppet.Code{}, err
	}
	return codeIn(dir, manifest, site.Server)
}

func codeIn(dir, manifest string, server config.Server) (puppet.Code, error) {
	checkout, err := worktree.RealPath(dir)
	return puppet.Code{Dir: dir, Manifest: manifest, Checkout: checkout, Server: server, Outside: Outside(checkout, server)}, err
}
