package reporttest

import (
	"fmt"
	"path"
	"slices"

	"repair/engine/report"
	"repair/internal/source"
)

// Night is an incident of ten changes. Its first patch leaves one for Puppet to remove, and its last fails a check.
func Night() *report.Report {
	r := Suggestion()
	r.Person, r.Ticket = "ana", "INC-4711"
	r.Changes = r.Changes[:2]
	for _, file := range []string{
		"/etc/nginx/sites-available/checkout.shop.example.com.conf", "/etc/nginx/sites-enabled/checkout.shop.example.com.conf",
		"/etc/php/8.2/fpm/pool.d/www.conf", "/etc/security/limits.d/90-nginx.conf", "/etc/sysctl.d/60-backlog.conf",
		"/etc/logrotate.d/nginx", "/etc/haproxy/haproxy.cfg", "/etc/sudoers.d/oncall",
	} {
		r.Changes = append(r.Changes, report.Change{
			ID: "file " + file, Short: file, Verb: "changed", Label: report.Reverted, Reason: "Puppet puts the old content back",
			Command: "vim " + file, Content: diff("", "limit 1024\n", "limit 8192\n"),
		})
	}
	left := &r.Changes[9]
	left.Verb, left.Reason = "created", "Puppet purges /etc/sudoers.d, and so removes it"
	r.Unexplained = []report.Unexplained{{Change: left.ID, Reason: "it is private, and was not recorded", Reverted: true}}

	var captures []string
	settings := "---\n"
	for i, change := range r.Changes[:9] {
		captures = append(captures, change.ID)
		settings += fmt.Sprintf("profile::webserver::limits::tier_%d: 8192\n", i+1)
	}
	faulty := r.Candidates[1]
	r.Candidates = nil
	for _, place := range [][2]string{
		{"data/nodes/web1.example.com.yaml", "this node"}, {"data/roles/webserver.yaml", "level Role"}, {"data/common.yaml", "level Common"},
	} {
		title := "Set profile::webserver::limits::tier_1 to 8192, with 8 more edits, in " + place[0]
		c := candidate(path.Base(place[0]), title, place[1], source.FileChange{Path: place[0], Old: []byte("---\n"), New: []byte(settings)})
		c.Edits = nil
		for i := range captures {
			c.Edits = append(c.Edits, report.Edit{Title: fmt.Sprintf("Set profile::webserver::limits::tier_%d to 8192 in %s", i+1, place[0])})
		}
		c.Captures = captures
		c.Why = "It sets the values in " + place[0] + "."
		r.Candidates = append(r.Candidates, c)
	}
	faulty.Captures = slices.Clone(captures)
	r.Candidates = append(r.Candidates, faulty)
	return r
}
