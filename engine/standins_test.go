package engine

import (
	"strings"
	"testing"

	"repair/engine/report"
	"repair/internal/value"
)

// privateData is a repo whose first level lies on the server alone.
var privateData = files{
	"hiera.yaml":        hierarchy("data_hash: yaml_data", "name: Private, datadir: /srv/only-there, path: private.yaml", commonLevel),
	"data/common.yaml":  "---\nqueue::depth: 5\n",
	"manifests/site.pp": "include queue\n",
}

func queueClass(parameters, body string) files {
	return files{"modules/queue/manifests/init.pp": "class queue (Integer $depth, " + parameters + ") {\n" + body + "\n}\n"}
}

var deeperQueue = files{"data/common.yaml": "---\nqueue::depth: 50\n"}

func TestStandInPassesThroughAFileAndReachesNoPatch(t *testing.T) {
	for _, c := range []struct{ name, parameters, expression, real, note string }{
		{"a key", "String $login", "$login", "tiger", "Hiera keys that no level here has: queue::login"},
		{"a number", "Integer[1024, 65535] $port", "$port", "8443", "queue::port"},
		{"a file", "", "file('/srv/only-there/login')", "tiger", "files that this machine lacks: /srv/only-there/login"},
		{"a program", "", "generate('/srv/only-there/print-login')", "tiger", "programs that this machine lacks"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := engineOn(t, with(privateData,
				queueClass(c.parameters, `  file { '/etc/queue.conf': content => "login ${`+c.expression+`}\ndepth ${depth}\n" }`)))
			_, r := suggest(t, e, edited("/etc/queue.conf", "login "+c.real+"\ndepth 5\n", "login "+c.real+"\ndepth 50\n"))
			equal(t, "held back by", blocking(making(t, r, deeperQueue)))
			says(t, r.Warnings, c.note)
			for _, candidate := range r.Candidates {
				if patch := candidate.Files.Unified(); strings.Contains(patch, "<sensitive") || strings.Contains(patch, c.real) {
					t.Errorf("a patch spells out what only the server has:\n%s", patch)
				}
			}
		})
	}
}

func TestHotFixOfAValueThatOnlyTheServerHasGetsNoVerifiedPatch(t *testing.T) {
	e := engineOn(t, with(privateData,
		queueClass("Integer $port", `  file { '/etc/queue.conf': content => "port ${port}\ndepth ${depth}\n" }`)))
	_, r := suggest(t, e, edited("/etc/queue.conf", "port 8443\ndepth 5\n", "port 9443\ndepth 5\n"))
	for _, candidate := range r.Candidates {
		if candidate.Verified {
			t.Errorf("%q is verified, though the server's data may overrule it", candidate.Title)
		}
	}
	if len(r.Candidates)+len(r.Unexplained) == 0 {
		t.Errorf("the change is lost:\n%s", asJSON(t, r))
	}
}

func TestCheckThatTurnsOnAStandInIsUnknown(t *testing.T) {
	const conf = `  file { '/etc/queue.conf': content => "depth ${depth}\n" }` + "\n"
	for _, c := range []struct {
		name, parameters, body string
		edit                   files
		blocking               []string
	}{
		{"a flag that the patch does not meet", "Boolean $tls", conf + `  if $tls { file { '/etc/tls': content => 'on' } }`, deeperQueue, nil},
		{"a flag that hides a use", "Boolean $tls", conf + `  if $tls { file { '/etc/tls': content => "${depth}" } }`, deeperQueue,
			[]string{"stand_ins unknown"}},
		{"a comparison that hides a use", "String $tier", conf + `  if $tier == 'gold' { file { '/etc/gold': content => "${depth}" } }`,
			deeperQueue, []string{"stand_ins unknown"}},
		{"a list that hides a use", "Array[String] $peers",
			conf + `  $peers.each |$i, $peer| { file { "/etc/peer${i}": content => "${depth}" } }`, deeperQueue, []string{"stand_ins unknown"}},
		{"a key that the patch asks for anew", "", conf, queueClass("String $login", conf), []string{"stand_ins unknown"}},
		{"a key that the patch sets", "String $login", conf, files{"data/common.yaml": "---\nqueue::depth: 5\nqueue::login: me\n"},
			[]string{"stand_ins unknown"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, candidate := review(t, engineOn(t, with(privateData, queueClass(c.parameters, c.body))), ReviewRequest{}, c.edit)
			equal(t, "held back by", blocking(candidate), c.blocking...)
		})
	}
}

func TestMissingKeyIsAnErrorWhereNoLevelIsMissing(t *testing.T) {
	e := engineOn(t, with(privateData, queueClass("String $login", ""), files{"hiera.yaml": hierarchy("data_hash: yaml_data", commonLevel)}))
	s, err := e.Suggest(t.Context(), saved(t, recordingOf(newMotd)))
	must(t, err)
	defer s.Close()
	_, err = s.Wait()
	refused(t, err, "the code does not compile for web1.test", "expects a value for parameter 'login'")
}

func TestCodeIsCompiledAsTheNodesPuppetWould(t *testing.T) {
	for _, c := range []struct {
		version  string
		settings value.Hash
		blocking []string
	}{
		{"7.30.0", nil, nil},
		{"8.4.0", nil, []string{"compiles failed"}},
		{"8.4.0", value.Hash{{Key: "strict", Value: "warning"}, {Key: "strict_variables", Value: "false"}}, nil},
	} {
		e := engineOn(t, with(privateData, queueModule))
		recording := recordingOf(edited("/etc/queue.conf", "depth 5\n", "depth 50\n"))
		recording.Node.Facts = recording.Node.Facts.With("puppetversion", c.version)
		recording.Node.Settings = c.settings
		e.options.Fleet = ""
		_, candidate := review(t, e, ReviewRequest{Recording: saved(t, recording)},
			with(deeperQueue, files{"manifests/site.pp": "include queue\n$unused = $never_set\n"}))
		equal(t, "with Puppet "+c.version+", held back by", blocking(candidate), c.blocking...)
	}
}

func TestPuppetThatCannotBeImitatedLeavesThePatchUnknown(t *testing.T) {
	e := engineOn(t, with(privateData, queueModule))
	recording := recordingOf(edited("/etc/queue.conf", "depth 5\n", "depth 50\n"))
	recording.Node.Facts = recording.Node.Facts.With("puppetversion", "10.1.0")
	_, candidate := review(t, e, ReviewRequest{Recording: saved(t, recording)}, deeperQueue)
	equal(t, "held back by", blocking(candidate), string(report.PuppetVersion)+" unknown")
}

func TestPatchIsNotVerifiedBySettingsThatItChanges(t *testing.T) {
	e := engineOn(t, with(privateData, queueModule, files{".repair.conf": "setting strict error\n"}))
	_, candidate := review(t, e, ReviewRequest{}, with(deeperQueue, files{".repair.conf": "setting strict off\n"}))
	equal(t, "held back by", blocking(candidate), "setup unknown")
}
