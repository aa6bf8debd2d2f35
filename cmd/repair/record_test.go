package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestRecordAndShow(t *testing.T) {
	d := newDesk(t)
	d.write("etc/app.conf", "workers = 2\n")
	d.write("facts.json", `{"name": "web1.example.com", "values": {"role": "web"}}`)
	d.write("fix.sh", "sed -i.bak s/2/8/ etc/app.conf; mkdir etc/new; printf '\\033[2J\\n' >etc/new/a; touch etc/x.state; exit 3")
	_, said := d.run(3, "", "--record --only --watch etc --ignore *.state --facts facts.json -o own.rec -- sh fix.sh")
	d.holds(said, "3 changes (and 2 noise")

	text, _ := d.run(0, "", "show")
	d.holds(text, "web1.example.com: recorded", "$ sh fix.sh    [exit 3]", "etc/app.conf: edited", "-workers = 2\n", "+workers = 8\n")
	if strings.Contains(text, "\x1b") || strings.Contains(text, ".bak") {
		t.Errorf("got %q", text)
	}
	text, _ = d.run(0, "", "show --all own.rec")
	d.holds(text, "noise: it is a backup of", "ignore *.state")

	text, _ = d.run(0, "", "show --json own.rec")
	var shown struct {
		Changes []struct{ Kind, Name, Command string }
	}
	must(t, json.Unmarshal([]byte(text), &shown))
	var got []string
	for _, c := range shown.Changes {
		_, name, _ := strings.Cut(c.Name, "/etc/")
		got = append(got, c.Kind+" "+name+" by "+c.Command)
	}
	d.holds(strings.Join(got, ", "), "file app.conf by sh fix.sh, directory new by sh fix.sh, file new/a by sh fix.sh")
}

func TestRecordRefusesBeforeItRunsAnything(t *testing.T) {
	d := newDesk(t)
	for args, want := range map[string]string{
		"--record touch ran":                                "put -- before",
		"--record --only -- touch ran":                      "--watch",
		"--record --only --watch . -o none/a -- touch ran":  "cannot write the recording",
		"--record --only --watch . -- no-such-program":      "cannot run no-such-program",
		"--record --only --watch . --ignore a/b -- touch a": "is no pattern",
		"--record --recover":                                "no unfinished recording",
	} {
		_, said := d.run(2, "", args)
		d.holds(said, want)
	}
}
