// Package reporttest makes up reports, for the tests of whatever shows one.
package reporttest

import (
	"slices"
	"strings"
	"time"

	"repair/engine/report"
	"repair/internal/source"
)

// The changes of Suggestion.
const (
	Config  = "file /etc/nginx/nginx.conf"
	Package = "package htop"
	Key     = "file /etc/ssl/private/shop.key"
)

const (
	conf     = "user www-data;\npid /run/nginx.pid;\n\nevents {\n\tworker_connections 768;\n}\n"
	roleData = "---\n# Settings for every web server.\nnginx::gzip: true\nnginx::keepalive: 65\nnginx::connections: 768\n" +
		"nginx::user: www-data\n\nbase::packages:\n  - curl\n"
)

func diff(path, before, after string) *report.FileDiff {
	return new(report.CompareFile(path, []byte(before), []byte(after), nil))
}

func raised(text string) string { return strings.Replace(text, "768", "4096", 1) }

// Suggestion is a finished search with a verified, a failed and a wide-reaching patch.
func Suggestion() *report.Report {
	own := candidate("own", "Set nginx::connections in data/nodes/web1.yaml", "this node",
		source.FileChange{Path: "data/nodes/web1.yaml", New: []byte("---\nnginx::connections: 4096\nbase::packages: [curl, htop]\n")})
	own.Why = "This node has a Hiera level of its own, so no other node changes."

	role := candidate("role", "Set nginx::connections in data/roles/web.yaml", "level Role",
		source.FileChange{Path: "data/roles/web.yaml", Old: []byte(roleData), New: []byte(raised(roleData) + "  - htop\n")})
	role.Why = "It edits the value where it is defined."
	role.AffectedNodes = []string{"web2.example.com", "web3.example.com"}
	others := role.Effects[0]
	others.Nodes = role.AffectedNodes
	others.Recorded = false
	role.Effects = []report.Effect{role.Effects[0], others, {Nodes: []string{"db1.example.com"}}}

	const class = "class nginx {\n  file { '/etc/nginx/nginx.conf':\n    content => template('nginx/nginx.conf.erb'), \n  }\n}"
	racy := candidate("racy", "Add a file_line to site/nginx/manifests/init.pp", "source",
		source.FileChange{Path: "site/nginx/manifests/init.pp", Old: []byte(class),
			New: []byte(strings.Replace(class, ", \n  }\n",
				",\n  }\n  file_line { 'connections': path => '/etc/nginx/nginx.conf', line => \"\\tworker_connections 4096;\", "+
					"match => 'worker_connections' }\n", 1))})
	const summary = "File[/etc/nginx/nginx.conf] and File_line[connections] write the same file in no fixed order"
	racy.Checks[5] = report.Check{Name: report.Deterministic, Verdict: report.Failed, Summary: summary}
	racy.Findings.Introduced = []report.Finding{{Kind: "order", Verdict: report.Failed, Summary: summary,
		Remedy: "Order one before the other.", Witness: []string{
			"File[/etc/nginx/nginx.conf] at site/nginx/manifests/init.pp:2", "File_line[connections] at site/nginx/manifests/init.pp:5",
			"Start: /etc/nginx/nginx.conf is absent",
			"Order 1: File[/etc/nginx/nginx.conf], then File_line[connections]", "  succeeds",
			"Order 2: File_line[connections], then File[/etc/nginx/nginx.conf]", "  File_line[connections] fails: the file does not exist",
		}}}
	racy.Findings.Introduced[0].Picture = &report.Picture{
		Above: racy.Findings.Introduced[0].Witness[:3], Steps: [][2]string{
			{"Package[nginx]", "Package[nginx]"}, {"File[/etc/nginx/nginx.conf]", "File_line[connections]"}, {"File_line[connections]", ""},
		},
		Parting: 1, Ends: [2]string{"succeeds", "fails: the file does not exist"}, Failed: [2]bool{false, true},
	}
	racy.Conclude()

	return &report.Report{
		Serial: 1, Round: 1, Node: "web1.example.com", Repo: "control-repo", RepoName: "control-repo", Recording: "/var/lib/repair/fix.rec",
		Recorded: time.Date(2026, 3, 14, 2, 30, 0, 0, time.UTC), Commands: []string{"vim /etc/nginx/nginx.conf", "apt-get install htop"},
		Changes: []report.Change{
			{ID: Config, Short: "/etc/nginx/nginx.conf", Verb: "changed", Label: report.Reverted, Reason: "Puppet puts the old content back",
				Resource: "File[/etc/nginx/nginx.conf]", Command: "vim /etc/nginx/nginx.conf", Content: diff("", conf, raised(conf)),
				Choices: []report.Choice{{ID: "a", Title: own.Title}, {ID: "b", Title: role.Title}}},
			{ID: Package, Short: Package, Verb: "created", Label: report.Unmanaged, Reason: "Puppet leaves it alone, so a rebuild loses it",
				Command: "apt-get install htop", Attributes: []report.Value{{Name: "version", New: "3.2.2-2"}}},
			{ID: Key, Short: "/etc/ssl/private/shop.key", Verb: "created", Label: report.Unmanaged,
				Reason: "Puppet leaves it alone, so a rebuild loses it"},
			{ID: "file /usr/bin/htop", Short: "/usr/bin/htop", Verb: "created", Label: report.Noise, Reason: "it belongs to the package htop"},
		},
		Candidates: []report.Candidate{own, racy, role},
		Unexplained: []report.Unexplained{{Change: Key, Reason: "it is a private key, which was not recorded",
			Remedy: "Put it in your store of secrets."}},
	}
}

func candidate(id, title, scope string, file source.FileChange) report.Candidate {
	c := report.Candidate{ID: id, Title: title, Scope: scope, Files: source.Patch{file}, Captures: []string{Config, Package}}
	c.Patch = c.Files.Unified()
	c.Diff = []report.FileDiff{report.CompareFile(file.Path, file.Old, file.New, nil)}
	c.Edits = []report.Edit{{Title: title, Changes: []string{Config}, Path: []source.Step{
		{Location: source.Location{File: "site/nginx/templates/nginx.conf.erb", Line: 5}, What: "the template prints @connections"},
		{Location: source.Location{File: "site/nginx/manifests/init.pp", Line: 2}, What: "parameter $connections of class nginx"},
		{Location: source.Location{File: "data/roles/web.yaml", Line: 5}, What: "Hiera level Role"},
	}}}
	for _, name := range []report.CheckName{
		report.Compiles, report.Agrees, report.Reaches, report.NoSideEffects, report.Acyclic, report.Deterministic, report.Idempotent,
		report.Fleet,
	} {
		c.Checks = append(c.Checks, report.Check{Name: name, Verdict: report.Proved})
	}
	c.Restarts = []string{"Service[nginx]"}
	c.AffectedNodes = []string{}
	c.FleetSize = 3
	c.Effects = []report.Effect{
		{Nodes: []string{"web1.example.com"}, Recorded: true, Restarts: c.Restarts, Resources: []report.Resource{
			{Ref: "File[/etc/nginx/nginx.conf]", Action: "changed", Content: diff("", conf, raised(conf))},
			{Ref: "Package[htop]", Action: "added", Parameters: []report.Value{{Name: "ensure", New: "'installed'"}}},
		}},
		{Nodes: []string{"db1.example.com", "web2.example.com", "web3.example.com"}},
	}
	c.Conclude()
	return c
}

// Pending returns a report as it is before any verdict has arrived.
func Pending(finished *report.Report) *report.Report {
	r := *finished
	r.Activity = "verifying"
	r.Candidates = slices.Clone(r.Candidates)
	for i := range r.Candidates {
		c := &r.Candidates[i]
		checks := slices.Clone(c.Checks)
		for j := range checks {
			checks[j] = report.Check{Name: checks[j].Name, Verdict: report.Checking}
		}
		c.Analysis = report.Analysis{Checks: checks}
		c.Conclude()
	}
	return &r
}

// Review is a finished review, without a recording, of a patch that introduces one fault, fixes one and leaves one.
func Review() *report.Report {
	found := Suggestion().Candidates
	c := found[1]
	c.Title = "production...HEAD"
	c.Scope = ""
	c.Captures = nil
	c.Edits = nil
	c.Checks = slices.Concat(c.Checks[:1], c.Checks[4:7])
	c.Checks[3] = report.Check{Name: report.Idempotent, Verdict: report.Unknown, Inherited: true, Summary: "Exec[warm cache] is not modelled"}
	c.Effects = found[2].Effects[1:]
	c.AffectedNodes = found[2].AffectedNodes
	c.Findings.Fixed = []report.Finding{{Kind: "order", Verdict: report.Failed, Summary: "Service[nginx] may start before Package[nginx]"}}
	c.Findings.Existing = []report.Finding{{Kind: "opaque", Verdict: report.Unknown, Summary: "Exec[warm cache] is not modelled",
		Nodes: c.AffectedNodes}}
	return &report.Report{Serial: 1, Round: 1, Review: true, Repo: "control-repo", RepoName: "control-repo", Candidates: []report.Candidate{c}}
}

// Hostile is a search whose every text tries to act on the terminal, or to break the layout.
func Hostile() *report.Report {
	const text = "a\x1b[2J\x1b]0;title\x07\r\n\t\x00\x9b\u009b\u202e日本語👩\u200d👩\u200d👧❤\ufe0fe\u0301🇩🇪 `@x` <b>|"
	long := strings.Repeat(text, 6)
	r := Suggestion()
	r.Node = text
	r.Repo, r.RepoName, r.Ticket, r.Person = text, text, text, text
	r.Recording = text
	r.Log = long
	r.Commands = []string{long}
	r.Warnings = []string{long}
	r.Changes[0].Short = text
	r.Changes[0].Command = long
	r.Changes[0].Reason = long
	r.Changes[0].Content = diff(text, "\x1b", "x\x1b[1m\r\n")
	r.Changes[0].Choices[0].Title = long
	r.Unexplained[0].Reason = long
	content := []byte(strings.ReplaceAll(long, "\x00", ""))
	c := candidate("own", long, text, source.FileChange{Path: text, Old: content, New: append(content[1:], " \t"...)})
	c.Why = long
	c.Warnings = []string{long}
	c.Restarts = []string{text}
	c.AffectedNodes = []string{text}
	c.Effects[1] = report.Effect{Nodes: []string{text}, Error: long}
	c.Checks[7] = report.Check{Name: report.Fleet, Verdict: report.Failed, Summary: long, Details: []string{long}}
	c.Findings.Introduced = []report.Finding{{Kind: "order", Summary: long, Witness: []string{long, "```"}, Remedy: long}}
	c.Conclude()
	r.Candidates[0] = c
	return r
}
