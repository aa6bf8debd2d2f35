package soak

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/tools/txtar"
)

// The files of a case. All others lie below repoPrefix.
const (
	startScript  = "start.sh"
	driftScript  = "drift.sh"
	hotfixScript = "hotfix.sh"
	repoPrefix   = "repo/"
	manifestFile = repoPrefix + "site/app/manifests/init.pp"
)

// incident is one case: start.sh runs, Puppet converges the machine, drift.sh runs, and hotfix.sh is recorded.
type incident struct {
	Files map[string]string
	// Limit is the most patches to ask for.
	Limit int
}

var limitLine = regexp.MustCompile(`(?m)^limit: (\d+)$`)

func parseIncident(text []byte) incident {
	archive := txtar.Parse(text)
	c := incident{Files: map[string]string{}, Limit: 1}
	if found := limitLine.FindSubmatch(archive.Comment); found != nil {
		c.Limit = must(strconv.Atoi(string(found[1])))
	}
	for _, file := range archive.Files {
		c.Files[file.Name] = string(file.Data)
	}
	return c
}

func (c incident) format(comment string) string {
	if c.Limit != 1 {
		comment += fmt.Sprintf("limit: %d\n", c.Limit)
	}
	archive := txtar.Archive{Comment: []byte(comment + "\n")}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if c.Files[name] != "" || name != startScript && name != driftScript {
			archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(c.Files[name])})
		}
	}
	return string(txtar.Format(&archive))
}

func (c incident) with(name, text string) incident {
	c.Files = maps.Clone(c.Files)
	c.Files[name] = text
	return c
}

func (c incident) without(name string) incident {
	c.Files = maps.Clone(c.Files)
	delete(c.Files, name)
	return c
}

// check and must end a shard on a fault of the machine. The test then reports its last words, and starts another.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
