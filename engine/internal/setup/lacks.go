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
func Lacks(lacking catalog.Lacking) []reason.Reason {
	var notes []reason.Reason
	if len(lacking.AbsentLevels) > 0 {
		notes = append(notes, reason.ServerOnlyData.With(lacking.AbsentLevels, mapRemedy(lacking.AbsentLevels[0])))
	}
	for _, group := range standInsFor {
		var names []string
		for _, standIn := range lacking.StandIns {
			if standIn.Kind == group.kind && !slices.Contains(names, standIn.Name) {
				names = append(names, standIn.Name)
			}
		}
		if names != nil {
			notes = append(notes, reason.StoodIn.With(group.what, names))
		}
	}
	for _, standIn := range lacking.StandIns {
		if standIn.Kind == catalog.ForCheck {
			notes = append(notes, reason.TestTakenToPass.With(standIn.Location).At(standIn.Location))
		}
	}
	return notes
}

func mapRemedy(path string) string {
	if path[0] != '/' {
		return "If you have a copy, put it there."
	}
	return fmt.Sprintf("If you have a copy, add `map %s = DIR` to %s.", path, config.UserFile())
}
