package source

import (
	"fmt"
	"strings"
)

// Location is a place in code. File is relative to the repo where it lies inside; Line counts from 1, and is 0 if unknown.
type Location struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// Diagnostic is a problem in the user's input, with what to do about it.
type Diagnostic struct {
	Location
	Summary string `json:"summary"`
	Remedy  string `json:"remedy,omitempty"`
}

func (d *Diagnostic) Error() string {
	var text strings.Builder
	if d.File != "" {
		text.WriteString(d.String() + ": ")
	}
	text.WriteString(d.Summary)
	if d.Remedy != "" {
		text.WriteString("\n" + d.Remedy)
	}
	return text.String()
}
