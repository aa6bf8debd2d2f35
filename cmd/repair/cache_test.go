package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const startsRuby = "purpose=ruby"

func TestASecondSearchStartsWhereTheFirstStopped(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first, log := d.run(0, "", suggestSurge+" --json --debug")
	d.holds(log, startsRuby)
	if second, log := d.run(0, "", suggestSurge+" --json --debug"); second != first || strings.Contains(log, startsRuby) {
		t.Errorf("the first search gave\n%s\nand the second\n%s%s", first, second, log)
	}
	d.run(0, "", suggestSurge+" --pick 1 --apply")
	if after, _ := d.run(0, "", suggestSurge+" --json"); !strings.Contains(after, `"candidates": []`) {
		t.Errorf("the patched code still needs a patch:\n%s", after)
	}
}

func TestACatalogThatMayVaryIsNotKept(t *testing.T) {
	t.Parallel()
	for _, code := range []string{`Timestamp().strftime('%Y')`, `inline_template('<%= Date.today.year %>')`, `generate('/bin/date', '+%Y')`} {
		d := newDesk(t)
		const site = "control-repo/manifests/site.pp"
		text, err := os.ReadFile(filepath.Join(d.dir, site))
		must(t, err)
		d.write(site, string(text)+"$year = "+code+"\n")
		d.run(0, "", suggestSurge+" --limit 1")
		if _, log := d.run(0, "", suggestSurge+" --limit 1 --debug"); strings.Contains(log, `"the cache answered" op=compile`) {
			t.Errorf("%s came from the cache:\n%s", code, log)
		}
	}
}
