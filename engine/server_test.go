package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"repair/engine/report"
)

// deployment is an environment of a made-up Puppet Server.
type deployment struct {
	// resources are in JSON, and so are the listings of the file server, by their paths.
	resources string
	listings  map[string]string
	// refusals are the server's messages for the nodes that it does not compile.
	refusals map[string]string
}

func listing(name, checksum string, mode int) string {
	return fmt.Sprintf(`[{"relative_path": %q, "type": "file", "mode": %d, "checksum": {"value": "{sha256}%s"}}]`, name, mode, checksum)
}

func serveDeployments(deployments map[string]deployment) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Certname, Environment string }
		_ = json.NewDecoder(r.Body).Decode(&asked)
		name := cmp.Or(asked.Environment, r.URL.Query().Get("environment"))
		d := deployments[name]
		path, isListing := strings.CutPrefix(r.URL.Path, "/puppet/v3/file_metadatas")
		switch {
		case isListing && d.listings[path] == "forbidden":
			http.Error(w, "Forbidden request", http.StatusForbidden)
		case isListing:
			_, _ = fmt.Fprint(w, cmp.Or(d.listings[path], `[{"relative_path": ".", "type": "directory"}]`))
		case r.Method == http.MethodGet:
			_, _ = fmt.Fprintln(w, "echo", name)
		case d.refusals[asked.Certname] != "":
			http.Error(w, "Internal Server Error: org.jruby.exceptions.RuntimeError: (Error) "+d.refusals[asked.Certname],
				http.StatusInternalServerError)
		default:
			resources := cmp.Or(d.resources, `{"type": "File", "title": "/etc/motd", "file": "a.pp", "parameters": {"content": "hi"}}`)
			_, _ = fmt.Fprintf(w, `{"catalog": {"name": %q, "environment": %q, "resources": [%s]}}`, asked.Certname, name, resources)
		}
	}
}

func reviewOnServer(t *testing.T, before, after deployment) (*report.Report, report.Candidate) {
	server := httptest.NewServer(serveDeployments(map[string]deployment{"production": before, "next": after}))
	t.Cleanup(server.Close)
	e := newEngine(t, nil)
	e.options.Server = server.URL
	var err error
	err = e.connect()
	must(t, err)
	s, err := e.Review(t.Context(), ReviewRequest{Name: "production..next"})
	must(t, err)
	t.Cleanup(s.Close)
	r := finished(t, s)
	return r, r.Candidates[0]
}

func TestServerReviewComparesPlugins(t *testing.T) {
	before := map[string]string{"/plugins": listing("facter/role.rb", "1", 0o644), "/pluginfacts": listing("rack.sh", "1", 0o644)}
	for _, c := range []struct{ name, mount, listing, want string }{
		{"nothing", "/plugins", listing("facter/role.rb", "1", 0o755), ""},
		{"a fact", "/plugins", listing("facter/role.rb", "2", 0o644), "runs on the agent: lib/facter/role.rb"},
		{"a provider for a fact", "/plugins", listing("puppet/provider/a/b.rb", "1", 0o644), "lib/facter/role.rb, lib/puppet/provider/a/b.rb"},
		{"an external fact's mode", "/pluginfacts", listing("rack.sh", "1", 0o755), "runs on the agent: facts.d/rack.sh"},
		{"a refused listing", "/plugins", "forbidden", "could not be compared"},
	} {
		t.Run(c.name, func(t *testing.T) {
			after := map[string]string{"/plugins": before["/plugins"], "/pluginfacts": before["/pluginfacts"]}
			after[c.mount] = c.listing
			_, candidate := reviewOnServer(t, deployment{listings: before}, deployment{listings: after})
			says(t, summaries(&candidate), c.want)
			if candidate.Verified != (c.want == "") {
				t.Errorf("verified is %v, with %q", candidate.Verified, summaries(&candidate))
			}
		})
	}
}

func TestServerReviewShowsScriptsAndNoRichValue(t *testing.T) {
	deploy := func(version string) deployment {
		return deployment{
			resources: strings.ReplaceAll(`
				{"type": "File", "title": "/backup", "file": "a.pp", "parameters": {"source": "puppet:///scripts/app/backup.sh"}},
				{"type": "File", "title": "/key", "file": "a.pp", "parameters": {"content": "Zq81-VERSION"}, "sensitive_parameters": ["content"]},
				{"type": "File", "title": "/late", "file": "a.pp",
 "parameters": {"content": {"__ptype": "Deferred", "name": "f", "arguments": ["Zq81-VERSION"]}}}`,
				"VERSION", version),
			listings: map[string]string{"/scripts/app/backup.sh": listing(".", version, 0o755)},
		}
	}
	r, _ := reviewOnServer(t, deploy("1"), deploy("2"))
	shown := asJSON(t, r)
	for _, want := range []string{"echo next", "the content differs; it is sensitive", "File[/late]"} {
		says(t, []string{shown}, want)
	}
	if strings.Contains(shown, "Zq81") {
		t.Errorf("a secret is in %s", shown)
	}
}

func TestNodeThatTheServersClassifierRefusesIsSetAside(t *testing.T) {
	d := deployment{refusals: map[string]string{
		"db1.test":  "Failed to find db1.test via exec: Execution of '/etc/enc db1.test' returned 1:",
		"web2.test": "Could not load external node results for web2.test: did not find expected key",
		"web3.test": "undefined method `environment=' for nil:NilClass",
	}}
	changed := d
	changed.resources = `{"type": "File", "title": "/etc/motd", "file": "a.pp", "parameters": {"content": "bye"}}`
	_, candidate := reviewOnServer(t, d, changed)
	says(t, summaries(&candidate), "no catalog, with or without the patch, for db1.test, web2.test, web3.test")
	equal(t, "affected", candidate.AffectedNodes, "web1.test")
}
