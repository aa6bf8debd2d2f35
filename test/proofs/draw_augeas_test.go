package proofs

import (
	"fmt"
	"strings"
)

// lens is a format, with texts to start from and edits as people write them. In an edit, K and V stand for a drawn name and value.
type lens struct {
	name          string
	texts         []string
	names, values []string
	edits         []edit
}

type edit struct{ changes, onlyif string }

var lenses = []lens{
	{
		name: "Shellvars", texts: []string{"", "A=1\n", "export A=2\nB=1\n", "B=1\nB=2\n"},
		names: []string{"A", "B", "C"}, values: []string{"1", "2"},
		edits: []edit{
			{"set K V", ""}, {"set K V;set B 1", ""}, {"set K[last()] V", ""}, {"set K[2] V", ""}, {"set K[last()+1] V", ""},
			{"rm K", ""}, {"rm K[1]", ""}, {"rm *[. = 'V']", ""}, {"rm K/export", ""}, {"rm K;set K V", ""}, {"touch K/export;set K V", ""},
			{"set K[. = 'V'] V", ""}, {"set K[. = '1'] V", ""}, {"set K V", "match K size == 0"}, {"set K V", "match A size == 0"},
			{"set K V;set C 2", "get K != V"}, {"set K V", "get K != 1"}, {"rm K", "match K size > 0"},
			{"set K[last()+1] V", "match K[. = 'V'] size == 0"}, {"ins K before B;set K V", "match K size == 0"},
		},
	},
	{
		name: "Hosts", texts: []string{"", "10.0.0.1 a\n", "10.0.0.2 b x\n10.0.0.1 c\n"},
		names: []string{"a", "b", "c"}, values: []string{"10.0.0.1", "10.0.0.2"},
		edits: []edit{
			{"set 01/ipaddr V;set 01/canonical K", ""}, {"set 1/ipaddr V;set 1/canonical K", ""}, {"set 2/ipaddr V;set 2/canonical K", ""},
			{"set 01/ipaddr V;set 01/canonical K", "match *[canonical = 'K'] size == 0"},
			{"set 01/ipaddr V;set 01/canonical K", "match *[canonical = 'K'] size == 0"},
			{"set 01/ipaddr V;set 01/canonical K", "match *[ipaddr = 'V'] size == 0"},
			{"set 01/ipaddr V;set 01/canonical K", "match *[canonical = 'a'] size < 1"},
			{"rm *[canonical = 'K']", ""}, {"rm *[ipaddr = 'V']", ""}, {"rm */alias", ""}, {"rm 1", ""}, {"set *[canonical = 'K']/ipaddr V", ""},
		},
	},
	{
		name: "Sshd", texts: []string{"", "UseDNS no\n", "Port 22\nMatch User x\n  Banner no\n"},
		names: []string{"UseDNS", "Banner", "PrintMotd"}, values: []string{"yes", "no"},
		edits: []edit{
			{"set K V", ""}, {"set Match/Condition/User x;set Match/Settings/K V", ""}, {"rm Match", ""}, {"rm Match/Settings/K", ""},
			{"ins K before Match;set K V", "match K size == 0"}, {"ins K before Match;set K V", ""}, {"rm K", ""},
			{"set Match[last()+1]/Condition/User K;set Match[last()]/Settings/Banner V", "match Match[Condition/User = 'K'] size == 0"},
			{"set Match[Condition/User = 'x']/Condition/User x;set Match[Condition/User = 'x']/Settings/K V", ""},
		},
	},
}

func (d dice) augeas(title string) resource {
	e := d.lens.edits[d.IntN(len(d.lens.edits))]
	fill := strings.NewReplacer("K", d.pick(d.lens.names...), "V", d.pick(d.lens.values...), ";", "\n").Replace
	parameters := []string{quoted("incl", tree), fmt.Sprintf("lens => '%s.lns'", d.lens.name), quoted("changes", fill(e.changes))}
	if e.onlyif != "" {
		parameters = append(parameters, quoted("onlyif", fill(e.onlyif)))
	}
	return resource{"augeas", title, parameters}
}
