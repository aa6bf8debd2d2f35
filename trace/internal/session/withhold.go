package session

import (
	"repair/internal/config"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/trace/internal/classify"
)

// Withhold is secret.Withhold with the operator's overrides.
func Withhold(c config.Config, path string, content []byte) reason.Reason {
	switch {
	case c.Withhold.Matches(path):
		return reason.WithheldByRule.With()
	case classify.IsShadow(path):
		return reason.WithheldShadow.With()
	case c.Reveal.Matches(path):
		return reason.Reason{}
	}
	return quoted(secret.Withhold(path, content))
}
