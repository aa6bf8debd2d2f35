package propose

import (
	"regexp"
	"testing"

	"repair/internal/catalog"
	"repair/synth/internal/guess"
)

func TestAReadingSetsEachParameterOnce(t *testing.T) {
	found := []slot{{origin: &catalog.Origin{Kind: catalog.Parameter, Resource: "Class[App]", Name: "log"}}}
	for template, want := range map[string]string{
		"log <%= @log_operator %> <%= @log %>": "Class[App] log => b",
		"log <%= @log %> <%= @log_level %>":    "Class[App] log => a",
		"log <%= @log_level %> <%= @_log %>":   "Class[App] log => b",
		"log a <%= @log_list %>":               "Class[App] log => b",
	} {
		if got := (Lead{settings: settingsFor(found, guess.Read(template, "log a b")[0])}).String(); got != want {
			t.Errorf("%s: got %q, want %q", template, got, want)
		}
	}
}

func TestMatchingALineThatIsNotUTF8(t *testing.T) {
	if _, err := regexp.Compile(matching("caf\xe9 = 1\n", "caf\xe9 = 1", "caf\xe9 = 2")); err != nil {
		t.Error(err)
	}
}
