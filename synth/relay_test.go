package synth_test

import (
	"testing"

	dm "repair/diffmodel"
)

func relayHotfixes(s *site) map[string][]dm.Change {
	const mainCf, routes, sysctl = "/etc/relay/main.cf", "/etc/relay/routes", "/etc/sysctl.d/60-site.conf"
	const agent = "[agent]\nthreads = 2\nverbose = false\n"
	ana := attrs{"uid": "2001", "gid": "ana", "groups": "adm,mailops", "home": "/home/ana", "shell": "/bin/bash", "has_home": "true"}
	job := attrs{"user": "root", "named": "true", "command": "/usr/bin/find /var/spool/relay -mtime +7 -delete",
		"minute": "10", "hour": "4", "monthday": "*", "month": "*", "weekday": "*"}
	installed := attrs{"version": "1.0", "hold": "false"}
	forward := file("cy@example.org\n", 0o600)
	forward.Owner = "cy"
	script := "log() { logger -t site \"$@\"; }\n"
	agentBecomes := func(text string) dm.Change {
		return changed("/etc/metrics/agent.ini", file(agent, 0o644), file(text, 0o644))
	}
	moved := dm.Change{Kind: dm.Rename, From: routes, Name: "/etc/relay/transport", Before: s.state(routes), After: s.state(routes)}
	backup := attrs{"ip": "192.0.2.40", "host_aliases": "backup"}
	running := attrs{"running": "true", "enabled": "true"}
	cronOptions := func(readEnv string) *dm.State { return file("# Options\nREAD_ENV=\""+readEnv+"\"\n", 0o644) }
	return map[string][]dm.Change{
		"value-in-json":            {s.sed(mainCf, "out.north", "spare.north")},
		"value-through-a-function": {s.sed(mainCf, "20971520", "52428800")},
		"enum-in-module-data":      {s.sed(mainCf, "NOTICE", "DEBUG")},
		"list-behind-an-alias":     {s.sed(mainCf, "192.0.2.16/28", "192.0.2.16/28 198.51.100.0/24")},
		"erb-local":                {s.sed(mainCf, "retries = 5", "retries = 9")},
		"erb-fallback":             {s.sed(mainCf, "300s", "900s")},
		"optional-line":            {s.sed(mainCf, "use_tls", "banner = Mail & more\nuse_tls")},
		"number-in-a-narrow-range": {s.sed(mainCf, "use_tls", "hops = 7\nuse_tls")},
		"gate-and-its-value":       {s.sed(mainCf, "use_tls = no\n", "use_tls = yes\ntls_cache = 60\n")},
		"erb-text":                 {s.sed(mainCf, "5d", "1d", "", "bounce = <%= no %>\n")},
		"commented-out":            {s.sed(mainCf, "queue_lifetime", "#queue_lifetime")},
		"hash-in-list":             {s.sed(routes, ":2525", ":25")},
		"hash-added-to-list":       {s.sed(routes, "* error", "example.com smtp:[mx3.example.org]:26\n* error")},
		"hash-removed-from-list":   {s.sed(routes, "example.net smtp:[mx2.example.org]:2525\n", "")},
		"epp-default":              {s.sed(routes, " smtp:", " lmtp:")},
		"dotted-key":               {s.sed(sysctl, "swappiness = 10", "swappiness = 1")},
		"dotted-key-added":         {s.sed(sysctl, "", "net.core.somaxconn = 4096\n")},
		"mapped-list":              {s.sed("/etc/resolv.site", "", "nameserver 192.0.2.55\n")},
		"params-class":             {s.sed("/etc/profile.d/site.sh", "022", "027")},
		"case-branch":              {s.sed("/etc/profile.d/site.sh", "nano", "vim")},
		"format-string":            {s.sed("/etc/profile.d/site.sh", "", "export PAGER=less\n")},
		"file-function":            {s.sed("/etc/motd", "", "Ask the mail team first.\n")},
		"top-scope-variable":       {s.sed("/etc/site-contact", "noc@", "oncall@")},
		"to-yaml":                  {s.sed("/etc/metrics/metrics.yml", "interval: 30", "interval: 10")},
		"to-yaml-list":             {s.sed("/etc/metrics/metrics.yml", "", "- localhost:9154\n")},
		"to-json":                  {s.sed("/etc/metrics/push.json", "false", "true")},
		"ini-from-data":            {agentBecomes("[agent]\nthreads = 8\nverbose = false\n")},
		"ini-added-to-data":        {agentBecomes(agent + "queue = 500\n")},
		"ini-section-added":        {agentBecomes(agent + "\n[cache]\nsize = 64\n")},
		"ini-removed":              {agentBecomes("[agent]\nthreads = 2\n")},
		"fragment-argument":        {s.sed("/etc/relay/aliases", "root: ana", "root: ben")},
		"fragment-added":           {s.sed("/etc/relay/aliases", "", "security: ben\n")},
		"read-only-define":         {s.sed("/etc/xinetd.d/relay-status", "127.0.0.1", "127.0.0.1 192.0.2.7")},
		"default-body":             {s.alter("/etc/resolv.site", func(state *dm.State) { state.Mode = 0o640 })},
		"one-title-in-a-chain": {s.alter("/var/log/relay", func(state *dm.State) {
			state.Mode = 0o750
			state.Group = "adm"
		})},
		"link-target":               {s.alter("/etc/relay/active", func(state *dm.State) { state.Target = routes })},
		"copied-file":               {changed("/usr/local/lib/site/common.sh", file(script, 0o644), file(script+"set -u\n", 0o644))},
		"copied-file-added":         {changed("/usr/local/lib/site/new.sh", absent, file("true\n", 0o644))},
		"copied-file-removed":       {changed("/usr/local/lib/site/common.sh", file(script, 0o644), absent)},
		"guarded-file-removed":      {changed("/etc/site-production", s.state("/etc/site-production"), absent)},
		"link-replaced-by-file":     {changed("/etc/relay/active", s.state("/etc/relay/active"), file("none\n", 0o644))},
		"directory-added":           {changed("/var/spool/relay/hold", absent, directory(0o700))},
		"file-moved":                {moved},
		"package-added":             {entry(dm.Package, "strace", nil, installed)},
		"package-removed":           {entry(dm.Package, "tree", installed, nil)},
		"package-held":              {entry(dm.Package, "less", installed, attrs{"hold": "true"})},
		"user-shell":                {entry(dm.User, "ana", ana, attrs{"shell": "/bin/zsh"})},
		"user-joins-group":          {entry(dm.User, "ana", ana, attrs{"groups": "adm,mailops,sudo"})},
		"user-leaves-group":         {entry(dm.User, "ana", ana, attrs{"groups": "mailops"})},
		"user-expires":              {entry(dm.User, "ana", ana, attrs{"expiry": "2027-01-31"})},
		"user-removed":              {entry(dm.User, "ana", ana, nil), changed("/home/ana/.forward", s.state("/home/ana/.forward"), absent)},
		"group-added":               {entry(dm.Group, "auditors", nil, attrs{"gid": "3100", "id_chosen": "true"})},
		"host-address":              {entry(dm.Host, "backup.example.org", backup, attrs{"ip": "192.0.2.41"})},
		"host-added":                {entry(dm.Host, "mx3.example.org", nil, attrs{"ip": "192.0.2.43"})},
		"job-hour":                  {entry(dm.Cron, "trim spool", job, attrs{"hour": "*/6"})},
		"job-removed":               {entry(dm.Cron, "trim spool", job, nil)},
		"service-of-a-module":       {entry(dm.Service, "xinetd", running, attrs{"running": "false"})},
		"unmanaged-service":         {entry(dm.Service, "cron", running, attrs{"running": "false", "enabled": "false"})},
		"line-of-an-unmanaged-file": {changed("/etc/default/cron", cronOptions("yes"), cronOptions("no"))},
		"line-at-the-top":           {changed("/etc/default/cron", file("B=1\n", 0o644), file("A=1\nB=$A\n", 0o644))},
		"line-of-a-latin1-file":     {changed("/etc/default/cron", file("A=caf\xe9\nB=1\n", 0o644), file("A=caf\xe9\nC=1\nB=1\n", 0o644))},
		"job-added": {entry(dm.Cron, "/usr/sbin/relay-flush --all", nil, attrs{"user": "root", "command": "/usr/sbin/relay-flush --all",
			"minute": "*/5", "hour": "*", "monthday": "*", "month": "*", "weekday": "*"})},
		"user-added": {entry(dm.User, "cy", nil, attrs{"uid": "2003", "id_chosen": "true", "gid": "cy", "groups": "mailops", "home": "/home/cy",
			"shell": "/bin/bash", "has_home": "true"}), changed("/home/cy/.forward", absent, forward)},
	}
}

func TestHotfixesOnTheRelay(t *testing.T) {
	s := openSite(t, "relay")
	s.expect(t, "testdata/relay.golden", relayHotfixes(s))
}
