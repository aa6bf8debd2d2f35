package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
)

// Server says how the site's server is set up, as far as that changes a compile. A relative path starts at the repo's root.
type Server struct {
	// HieraConfig is the global hiera.yaml.
	HieraConfig string    `json:"hiera_config,omitempty"`
	Paths       []Mapping `json:"paths,omitempty"`
	// ModulePath has further directories of modules.
	ModulePath []string `json:"modulepath,omitempty"`
	// EmptyDirectories are directories of the repo that the server has, though git cannot hold them.
	EmptyDirectories []string `json:"empty_directories,omitempty"`
	// Settings are some of catalog.CompileSettings.
	Settings map[string]string `json:"-"`
}

// Mapping says which file or directory here is one of the server's.
type Mapping struct {
	Server string `json:"server"`
	Local  string `json:"local"`
}

// Site is the server's set-up, and where its nodes are known.
type Site struct {
	Server
	ENC, Fleet          string
	PuppetDB, ServerURL string
	Rules               Rules
}

var siteKeywords = append([]string{
	"hiera-config", "map", "modulepath", "empty-directory", "setting", "enc", "fleet", "puppetdb", "server",
}, ruleKeywords...)

// Set adds one setting, as a line of a file or a flag gives it.
func (s *Site) Set(keyword, value string) error {
	if value == "" && slices.Contains(siteKeywords, keyword) {
		return fmt.Errorf("%s needs a value", keyword)
	}
	switch keyword {
	case "hiera-config":
		s.HieraConfig = filepath.Clean(value)
	case "map":
		there, here, _ := strings.Cut(value, "=")
		there = strings.TrimSpace(there)
		here = strings.TrimSpace(here)
		if !filepath.IsAbs(there) || filepath.Clean(there) == "/" || here == "" {
			return fmt.Errorf("map takes a path on the server and one here, as in /etc/puppet/hieradata = hieradata, not %q", value)
		}
		s.Paths = slices.DeleteFunc(s.Paths, func(earlier Mapping) bool { return earlier.Server == filepath.Clean(there) })
		s.Paths = append(s.Paths, Mapping{Server: filepath.Clean(there), Local: filepath.Clean(here)})
	case "modulepath":
		s.ModulePath = append(s.ModulePath, filepath.Clean(value))
	case "empty-directory":
		if !filepath.IsLocal(value) {
			return fmt.Errorf("empty-directory takes a path in the repo, not %q", value)
		}
		s.EmptyDirectories = append(s.EmptyDirectories, filepath.Clean(value))
	case "setting":
		return s.setPuppet(cutWord(value))
	case "enc":
		s.ENC = value
	case "fleet":
		s.Fleet = value
	case "puppetdb":
		s.PuppetDB = value
	case "server":
		s.ServerURL = value
	default:
		if slices.Contains(ruleKeywords, keyword) {
			return s.Rules.set(keyword, value)
		}
		return fmt.Errorf("unknown setting %q; a repo can set %s", keyword, strings.Join(siteKeywords, ", "))
	}
	return nil
}

func (s *Server) setPuppet(name, value string) error {
	allowed := catalog.CompileSettings[name]
	if allowed == nil {
		return fmt.Errorf("setting takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(catalog.CompileSettings)), " or "), name)
	}
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s is %s, not %q", name, strings.Join(allowed, " or "), value)
	}
	if s.Settings == nil {
		s.Settings = map[string]string{}
	}
	s.Settings[name] = value
	return nil
}

// Over returns s with whatever else the other has.
func (s Site) Over(other Site) Site {
	s.HieraConfig = cmp.Or(s.HieraConfig, other.HieraConfig)
	s.ENC = cmp.Or(s.ENC, other.ENC)
	s.Fleet = cmp.Or(s.Fleet, other.Fleet)
	s.PuppetDB = cmp.Or(s.PuppetDB, other.PuppetDB)
	s.ServerURL = cmp.Or(s.ServerURL, other.ServerURL)
	s.Rules = s.Rules.over(other.Rules)
	s.ModulePath = slices.Concat(s.ModulePath, other.ModulePath)
	s.EmptyDirectories = slices.Concat(s.EmptyDirectories, other.EmptyDirectories)
	s.Paths = slices.Clone(s.Paths)
	for _, mapping := range other.Paths {
		if !slices.ContainsFunc(s.Paths, func(own Mapping) bool { return own.Server == mapping.Server }) {
			s.Paths = append(s.Paths, mapping)
		}
	}
	settings := map[string]string{}
	maps.Copy(settings, other.Settings)
	maps.Copy(settings, s.Settings)
	s.Settings = settings
	return s
}

// Lines writes the settings as a file has them.
func (s Site) Lines() []string {
	var lines []string
	add := func(keyword string, values ...string) {
		for _, value := range values {
			if value != "" {
				lines = append(lines, keyword+" "+value)
			}
		}
	}
	add("hiera-config", s.HieraConfig)
	for _, mapping := range s.Paths {
		add("map", mapping.Server+" = "+mapping.Local)
	}
	add("empty-directory", s.EmptyDirectories...)
	add("modulepath", s.ModulePath...)
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		add("setting", name+" "+s.Settings[name])
	}
	add("enc", s.ENC)
	add("fleet", s.Fleet)
	add("puppetdb", s.PuppetDB)
	add("server", s.ServerURL)
	return lines
}
