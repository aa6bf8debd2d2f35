package setup

import (
	"fmt"
	"slices"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/reason"
)

var standInsFor = []struct {
	kind catalog.StandInKind
	what string
}{
	{catalog.ForKey, "Hiera keys that no level here has"},
	{catalog.ForEncrypted, "encrypted values"},
	{catalog.ForFile, "files that this machine lacks"},
	{catalog.ForHost, "the addresses of hosts that this machine cannot resolve"},
	{catalog.ForResource, "resources that only the server's data can declare"},
	{catalog.ForProgram, "the output of programs that this machine lacks"},
}

// Lacks says what a compile did without, and what it stood in for.
func Lacks(lacking catalog.Lacking) []string {
	var notes []string
	if len(lacking.AbsentLevels) > 0 {
		notes = append(notes, fmt.Sprintf("Only the server has the Hiera data in %s. %s", reason.Few(lacking.AbsentLevels), mapRemedy(lacking.AbsentLevels[0])))
	}
	for _, group := range standInsFor {
		var names []string
		for _, standIn := range lacking.StandIns {
			if standIn.Kind == group.kind && !slices.Contains(names, standIn.Name) {
				names = append(names, standIn.Name)
			}
		}
		if names != nil {
			notes = append(notes, fmt.Sprintf("Made-up values stood in for %s: %s.", group.what, reason.Few(names)))
		}
	}
	for _, standIn := range lacking.StandIns {
		if standIn.Kind == catalog.ForCheck {
			notes = append(notes, fmt.Sprintf("The server's value is taken to pass the test at %s, which the made-up one fails.", standIn.Location))
		}
	}
	return notes
}

func mapRemedy(path string) string {
	if path[0] != '/' {
		return "If you have a copy, put it there."
	}
	return fmt.Sprintf("If you have a copy, add `map %s = FOLDER` to %s.", path, config.UserFile())
}
