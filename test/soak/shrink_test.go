package soak

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	resourceBlock = regexp.MustCompile(`(?ms)^  [a-z][\w:]* \{.*?^  \}\n`)
	parameterLine = regexp.MustCompile(`(?m)^(?:    \w+ +=> |  \$\w+).*,\n`)
	emptyResource = regexp.MustCompile(`(?m)^  [a-z].*:\n  \}\n`)
	anyLine       = regexp.MustCompile(`(?m)^.*\n`)
)

// shrink drops steps, resources, parameters and files for as long as the case still fails. It tries at most maxTries smaller cases.
func shrink(c incident, maxTries int, fails func(incident) bool) incident {
	take := func(smaller incident) {
		if maxTries == 0 {
			return
		}
		maxTries--
		if fails(smaller) {
			c = smaller
		}
	}
	// From the end, since later parts lean on earlier ones, and since that keeps the offsets valid.
	dropParts := func(name string, part *regexp.Regexp) {
		for _, at := range slices.Backward(part.FindAllStringIndex(c.Files[name], -1)) {
			rest := c.Files[name][:at[0]] + c.Files[name][at[1]:]
			if rest != "" || name != hotfixScript {
				take(c.with(name, rest))
			}
		}
	}
	if c.Limit != 1 {
		take(incident{Files: c.Files, Limit: 1})
	}
	dropParts(hotfixScript, anyLine)
	dropParts(driftScript, anyLine)
	dropParts(manifestFile, resourceBlock)
	dropParts(startScript, anyLine)
	dropParts(manifestFile, parameterLine)
	dropParts(manifestFile, emptyResource)
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if strings.HasPrefix(name, repoPrefix) && name != manifestFile {
			take(c.without(name))
		}
	}
	return c
}
