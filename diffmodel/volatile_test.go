package diffmodel_test

import (
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
)

func TestAVolatileValueHidesOnlyItself(t *testing.T) {
	const early, soon, late = "2026-01-31T23:59:59.1 UTC", "2026-01-31T23:59:59.2 UTC", "2026-02-01T00:00:07.3 UTC"
	for _, c := range []struct {
		base, repeat, patched string
		shows                 bool
	}{
		{early + " 127.0.0.1", soon + " 127.0.0.1", late + " 127.0.0.1", false},
		{early + " 127.0.0.1", soon + " 127.0.0.1", late + " 0.0.0.0", true},
		{"at " + early, "at " + soon, "at " + late + " evil", true},
		{"Sat Jan 31 23:59:58 2026", "Sat Jan 31 23:59:59 2026", "Sun Feb  1 00:00:00 2026", false},
		{"/var/cache/application/17/a", "/var/cache/application/4/a", "/var/cache/application/250/a", false},
		{"/var/cache/application/17/a", "/var/cache/application/4/a", "/var/spool/application/250/a", true},
		{"k=Qx3+vB9aLr/TzW1mKpE8sYdN", "k=h7GfU2/cJqX0nRb+A5wVtMe4", "k=+ZoP6iD/yH1uCl8SkF3g/OxB", false},
	} {
		// The second time, the text is the title too.
		for _, title := range []func(string) string{func(string) string { return "job" }, func(text string) string { return text }} {
			of := func(text string) *catalog.Catalog {
				job := &catalog.Resource{Type: "Cron", Title: title(text), Native: true, Params: value.Hash{}.With("command", text)}
				return &catalog.Catalog{Resources: []*catalog.Resource{job}}
			}
			kept := diffmodel.WithoutVolatile(catalog.Diff(of(c.base), of(c.patched)), catalog.Diff(of(c.base), of(c.repeat)))
			if len(kept) > 0 != c.shows {
				t.Errorf("%q as Cron[%s]: got %d differences", c.patched, title(c.base), len(kept))
			}
		}
	}
}
