package main

import (
	_ "embed"
	"runtime/debug"
	"strings"
)

// release is also what scripts/dist names the packages by.
//
//go:embed VERSION
var release string

// version is the release, and the commit where the program was built in a git checkout.
func version() string {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	text, commit := strings.TrimSpace(release), settings["vcs.revision"]
	if commit == "" {
		return text
	}
	commit = commit[:min(len(commit), 12)]
	if settings["vcs.modified"] == "true" {
		commit += ", with local changes"
	}
	return text + " (" + commit + ")"
}
