package main

import (
	"strings"
	"testing"

	"repair/cmd/repair/internal/demo"
)

func TestFlagThatWouldDoNothingIsAnError(t *testing.T) {
	d := newDesk(t)
	for args, complaint := range map[string]string{
		"--recover":                          "--recover needs --record",
		"-o new.rec " + demo.Recording:       "--output needs --record",
		"--record --recover --watch .":       "--watch does not go with --recover",
		"--record --no-picker --scope node":  "--scope does nothing with --no-picker",
		"suggest --allow-unverified":         "--allow-unverified needs a patch",
		"suggest --root /":                   "--root needs --learn or --rehearse",
		"review a..b --leave-out /etc/motd":  "--leave-out needs --recording",
		"review a..b --on-server --map /a=b": "--map does nothing where the server compiles",
		"verify --catalog c.json --map /a=b": "--map does nothing with --catalog",
	} {
		_, said := d.run(2, "", args)
		d.holds(said, complaint)
	}
}

func TestDebugLogsEachStepAndNoSecret(t *testing.T) {
	d := newDesk(t)
	d.write("site.pp", `file { '/etc/motd': content => "password = Zq81-hunter2\n" }
file_line { 'two': path => '/etc/motd', line => 'token = Zq81-hunter3' }
`)
	result, log := d.run(1, "", "verify site.pp --debug --json --offline --facts "+demo.Fleet+"/web1.example.com.json")
	d.holds(log, "program=z3", "op=compile took=", "solver query")
	if strings.Contains(log, "Zq81") || strings.Contains(result, "level=DEBUG") {
		t.Errorf("the log has a secret, or is in the result:\n%s", log)
	}
	if _, log := d.run(0, "", "show "+demo.Recording); log != "" {
		t.Errorf("without --debug it logs %q", log)
	}
}
