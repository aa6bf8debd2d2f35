//go:build fleet

package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	environments = "/etc/puppet/code/environments"
	checkout     = "/root/control-repo"
	// With no flag for them, the certificates are those of this machine's agent.
	withDatabase = " --puppetdb https://puppet.example.com:8081"
	withServer   = " --server https://puppet.example.com:8140"
	plainAPI     = "http://localhost:8080/pdb"
)

// shell runs a script on an agent's machine or, for "", on the server's.
func shell(host, script string) *exec.Cmd {
	if host == "" {
		return exec.Command("bash", "-ec", script)
	}
	return exec.Command("./agent.sh", host, script)
}

// run fails the test unless the script ends with that status. It returns standard output, or after an error standard error.
func run(t *testing.T, host string, status int, script string) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd := shell(host, script)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v, not status %d, from: %s\n%s%s", err, status, script, out, &complaints)
	}
	if len(out) == 0 {
		return complaints.String()
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q of:\n%s", part, text)
		}
	}
}

// analysis and suggestions are the parts of the JSON that are looked at.
type analysis struct {
	Verified      bool
	Patch         string
	Captures      []string
	AffectedNodes []string `json:"affected_nodes"`
	FleetCompiled int      `json:"fleet_compiled"`
	Effects       []struct {
		Nodes     []string
		Resources []struct{ Resource, Action string }
	}
}

type suggestions struct {
	Changes     []struct{ Label string }
	Candidates  []analysis
	Unexplained []struct{ Reason string }
}

func decoded[T any](t *testing.T, text string) (v T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &v))
	return v
}

// affects checks the JSON of a review.
func affects(t *testing.T, text string, compiled int, nodes ...string) {
	t.Helper()
	if a := decoded[analysis](t, text); a.FleetCompiled != compiled || !slices.Equal(a.AffectedNodes, nodes) {
		t.Errorf("compiled %d nodes and changes %v, want %d and %v:\n%.5000s", a.FleetCompiled, a.AffectedNodes, compiled, nodes, text)
	}
}

func query(t *testing.T, pql string) string {
	t.Helper()
	return run(t, "", 0, "curl -fsS '"+plainAPI+"/query/v4?query="+url.QueryEscape(pql)+"'")
}

// await waits until PuppetDB, which works through a queue, has that many rows.
func await(t *testing.T, rows int, pql string) {
	t.Helper()
	for start := time.Now(); len(decoded[[]any](t, query(t, pql))) != rows; time.Sleep(time.Second) {
		if time.Since(start) > 10*time.Minute {
			t.Fatalf("PuppetDB never had %d rows for %s", rows, pql)
		}
	}
}

// store gives PuppetDB a node of a role, as a server would after a run.
func store(t *testing.T, certname, environment, role string, facts map[string]any, classes ...string) {
	host, domain, _ := strings.Cut(certname, ".")
	facts["trusted"] = map[string]any{
		"certname": certname, "hostname": host, "domain": domain, "extensions": map[string]string{"pp_role": role},
	}
	var resources []any
	for _, class := range classes {
		resources = append(resources, map[string]any{
			"type": "Class", "title": class, "exported": false, "tags": []string{"class"}, "parameters": map[string]any{},
		})
	}
	submit := func(command string, version int, payload map[string]any) {
		payload["certname"] = certname
		payload["environment"] = environment
		payload["producer"] = "test"
		payload["producer_timestamp"] = time.Now().UTC()
		body, err := json.Marshal(payload)
		must(t, err)
		response, err := http.Post(fmt.Sprintf("%s/cmd/v1?command=%s&version=%d&certname=%s", plainAPI, command, version, certname),
			"application/json", bytes.NewReader(body))
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", command, response.Status)
		}
	}
	submit("replace_facts", 5, map[string]any{"values": facts})
	submit("replace_catalog", 9, map[string]any{
		"version": "1", "transaction_uuid": nil, "catalog_uuid": nil, "code_id": nil, "edges": []any{}, "resources": resources,
	})
}

// start brings up the servers, deploys testdata/repo as production, and enrols two agents.
func start(t *testing.T) {
	if _, err := os.Stat("/run/pristine"); err != nil {
		t.Fatal("this test ruins the machine that it runs on: run it by make test-fleet")
	}
	run(t, "", 0, "[ -e /etc/puppetdb/key.pem ] || ./servers.sh >&2")
	run(t, "", 0, `install ../../bin/repair /usr/local/bin/
		git config --global user.name Operator; git config --global user.email operator@example.com
		rm -rf `+checkout+" "+environments+`/*; cp -r testdata/repo `+checkout+"; cd "+checkout+`
		git init -qb production; git add -A; git commit -qm 'Start'`)
	deploy(t, "production")
	for i, host := range []string{"db1", "web1"} {
		run(t, host, 0, "puppet agent --enable; puppet agent --test || [ $? = 2 ]")
		if i == 0 {
			await(t, 1, `resources[title] { exported = true and certname = "db1.example.com" }`)
		}
	}
	await(t, 2, `catalogs[certname] { certname ~ "^(db|web)1[.]" }`)
}

func deploy(t *testing.T, branch string) {
	run(t, "", 0, fmt.Sprintf("rm -rf %[1]s/%[2]s; git clone -qb %[2]s %[3]s %[1]s/%[2]s", environments, branch, checkout))
}

// patched runs a command that reads, on standard input, the patch that a script makes of the checkout.
func patched(script, command string) string {
	return "cd " + checkout + "; " + script + "; git add -A; git diff --cached >/root/test.patch; git reset -q --hard; " + command +
		" </root/test.patch"
}

// branch deploys what a script makes of production as another environment.
func branch(t *testing.T, name, script string) {
	run(t, "", 0, "cd "+checkout+"; git checkout -qb "+name+"; "+script+"; git add -A; git commit -qm Change; git checkout -q production")
	deploy(t, name)
}
