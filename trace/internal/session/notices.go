package session

import (
	"fmt"
	"slices"

	"repair/internal/reason"
)

// notices collects what the operator has to be told. A shell can only show it at a prompt.
type notices struct {
	store    *store
	warnings []reason.Reason
	unsaid   []string
}

func (n *notices) say(format string, args ...any) {
	n.unsaid = append(n.unsaid, fmt.Sprintf(format, args...))
}

// warn says each warning once, and keeps it for the recording.
func (n *notices) warn(warnings ...reason.Reason) {
	for _, warning := range warnings {
		if slices.ContainsFunc(n.warnings, func(given reason.Reason) bool { return given.String() == warning.String() }) {
			continue
		}
		n.warnings = append(n.warnings, warning)
		n.unsaid = append(n.unsaid, warning.String())
		n.store.write(record{Warning: warning.String()})
	}
}

func (n *notices) take() []string {
	messages := n.unsaid
	n.unsaid = nil
	return messages
}
