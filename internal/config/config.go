// Package config reads the lasting settings of an operator and of a repo: one keyword and its value on each line.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/source"
)

const maxSize = 1 << 20

// userKeywords are those that no repo may use.
var userKeywords = append([]string{"watch", "ignore", "reveal", "withhold", "hold-agent", "trust-host"}, grantKeywords...)

// Config is the sum of the configuration files.
type Config struct {
	// Watch lists further directories and files to cover.
	Watch []string
	// Ignore marks changes as noise.
	Ignore []Rule
	// Reveal and Withhold override, per path, whether content is recorded.
	Reveal, Withhold Patterns
	// LeaveAgent is set where the Puppet agent is not to be held off.
	LeaveAgent bool
	// Site overrides a repo's own settings.
	Site Site
	// Trusted are the hosts that a repo may name as its PuppetDB or server.
	Trusted []string
	Grants  Grants
}

// Rule matches changes: paths, or else the things of one kind by their name.
type Rule struct {
	Kind    string
	Pattern Pattern
}

// namedKinds are the kinds of change whose name is no path.
var namedKinds = []string{"package", "user", "group", "authorized_key", "cron", "host", "mount", "service", "resource", "command"}

func (r Rule) String() string { return strings.TrimSpace(r.Kind + " " + string(r.Pattern)) }

// Subject is what a rule is matched against: a change's kind and name, the path that it was moved from,
// and the file that it is an entry of.
type Subject struct{ Kind, Name, From, In string }

// Ignored returns the first rule that matches a change.
func (c Config) Ignored(change Subject) (Rule, bool) {
	named := slices.Contains(namedKinds, change.Kind)
	for _, rule := range c.Ignore {
		switch {
		case rule.Kind == change.Kind && rule.Pattern.matchesName(change.Name),
			rule.Kind == "" && !named && rule.Pattern.Matches(change.Name) && (change.From == "" || rule.Pattern.Matches(change.From)),
			rule.Kind == "" && change.In != "" && rule.Pattern.Matches(change.In):
			return rule, true
		}
	}
	return Rule{}, false
}

// Paths lists the files that Load reads, in order.
func Paths() []string {
	if path := os.Getenv("REPAIR_CONFIG"); path != "" {
		return []string{path}
	}
	paths := []string{"/etc/repair/config"}
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "repair/config"))
	}
	return paths
}

// Load reads the machine's file and then the user's. A fault in one is a *source.Diagnostic.
func Load() (Config, error) {
	var c Config
	for _, path := range Paths() {
		err := readFile(path, c.Set, "Fix the file, or set REPAIR_CONFIG=/dev/null to do without the file.")
		if errors.Is(err, fs.ErrNotExist) && os.Getenv("REPAIR_CONFIG") != "" {
			return c, &source.Diagnostic{Summary: "cannot read the configuration: " + err.Error(), Remedy: "Check REPAIR_CONFIG."}
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	return c, nil
}

// readFile passes each setting of a file to set. Any error but a missing file is a *source.Diagnostic.
func readFile(path string, set func(keyword, value string) error, remedy string) error {
	text, err := readSmall(path)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil {
		return &source.Diagnostic{Summary: "cannot read the configuration: " + err.Error(), Remedy: remedy}
	}
	return parse(path, text, set, remedy)
}

func parse(path, text string, set func(keyword, value string) error, remedy string) error {
	for number, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		keyword, value := cutWord(line)
		if keyword == "" || keyword[0] == '#' {
			continue
		}
		if err := set(keyword, value); err != nil {
			return &source.Diagnostic{Location: source.Location{File: path, Line: number + 1}, Summary: err.Error(), Remedy: remedy}
		}
	}
	return nil
}

func readSmall(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(data) > maxSize {
		return "", fmt.Errorf("%s is larger than 1 MB", path)
	}
	return string(data), err
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// Set adds one setting, as a line of the file or a flag gives it.
func (c *Config) Set(keyword, value string) error {
	switch keyword {
	case "watch":
		if !filepath.IsAbs(value) {
			return fmt.Errorf("watch needs an absolute path, not %q", value)
		}
		c.Watch = append(c.Watch, filepath.Clean(value))
	case "ignore":
		if kind, name := cutWord(value); name != "" && slices.Contains(namedKinds, kind) {
			c.Ignore = append(c.Ignore, Rule{kind, Pattern(name)})
			return Pattern(name).checkSyntax()
		}
		c.Ignore = append(c.Ignore, Rule{Pattern: Pattern(value)})
		return Pattern(value).check()
	case "reveal":
		c.Reveal = append(c.Reveal, Pattern(value))
		return Pattern(value).check()
	case "withhold":
		c.Withhold = append(c.Withhold, Pattern(value))
		return Pattern(value).check()
	case "hold-agent":
		if value != "yes" && value != "no" {
			return fmt.Errorf("hold-agent is yes or no, not %q", value)
		}
		c.LeaveAgent = value == "no"
	case "trust-host":
		if value == "" || strings.ContainsAny(value, "/ \t") {
			return fmt.Errorf("trust-host takes one host's name, not %q", value)
		}
		c.Trusted = append(c.Trusted, strings.ToLower(value))
	default:
		if slices.Contains(grantKeywords, keyword) {
			return c.Grants.set(keyword, value)
		}
		if !slices.Contains(siteKeywords, keyword) {
			return fmt.Errorf("unknown setting %q; the settings are %s", keyword, strings.Join(slices.Concat(userKeywords, siteKeywords), ", "))
		}
		return c.Site.Set(keyword, value)
	}
	return nil
}
