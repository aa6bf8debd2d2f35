package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// RepoFile holds a repo's settings. It comes with the code under review, and is trusted no more than that.
const RepoFile = ".repair.conf"

// LoadRepo reads the settings of the repo in dir. It need not have any.
func LoadRepo(dir string) (Site, error) {
	var site Site
	set := func(keyword, value string) error {
		if err := checkForRepo(dir, keyword, value); err != nil {
			return err
		}
		return site.Set(keyword, value)
	}
	err := checkInside(dir, RepoFile)
	if err == nil {
		err = readFile(filepath.Join(dir, RepoFile), set, "Fix the line. What a repo may not set goes into "+UserFile()+".")
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return site, err
}

// FitsRepo is whether a line may stand in the file of the repo in dir, and means the same on other machines.
func FitsRepo(dir, line string) bool {
	keyword, value := cutWord(line)
	return checkForRepo(dir, keyword, value) == nil && (keyword != "modulepath" || filepath.IsLocal(value))
}

// UserFile is where the user's own settings go.
func UserFile() string {
	paths := Paths()
	return paths[len(paths)-1]
}

func checkForRepo(dir, keyword, value string) error {
	switch keyword {
	case "map":
		_, here, _ := strings.Cut(value, "=")
		return checkInside(dir, strings.TrimSpace(here))
	case "enc", "fleet":
		return checkInside(dir, value)
	case "puppetdb", "server":
		// Any other value of puppetdb would name a file of credentials.
		if Hosts(value) == nil {
			return fmt.Errorf("%s takes a URL such as https://HOST:PORT", keyword)
		}
	}
	if slices.Contains(userKeywords, keyword) {
		return fmt.Errorf("a repo may not set %s", keyword)
	}
	return nil
}

// checkInside also follows links. An empty path is left to the setting's own check.
func checkInside(dir, path string) error {
	outside := path != "" && !filepath.IsLocal(path)
	root, _ := filepath.EvalSymlinks(dir)
	if resolved, err := filepath.EvalSymlinks(filepath.Join(dir, path)); err == nil {
		root, _ = filepath.Abs(root)
		resolved, _ = filepath.Abs(resolved)
		relative, _ := filepath.Rel(root, resolved)
		outside = outside || !filepath.IsLocal(relative)
	}
	if outside {
		return fmt.Errorf("%s lies outside the repo", path)
	}
	return nil
}

// Hosts returns the host of each of some URLs with commas between, or nil if one is no URL.
func Hosts(urls string) []string {
	var hosts []string
	for text := range strings.SplitSeq(urls, ",") {
		parsed, err := url.Parse(text)
		if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
			return nil
		}
		hosts = append(hosts, strings.ToLower(parsed.Hostname()))
	}
	return hosts
}
