package main

import (
	_ "embed"
	"strings"
)

// release is also what scripts/dist names the packages by.
//
//go:embed VERSION
var release string

// commit is set by the Makefile, where it builds in a git checkout.
var commit string

func version() string {
	if commit == "" {
		return strings.TrimSpace(release)
	}
	return strings.TrimSpace(release) + " (" + commit + ")"
}
