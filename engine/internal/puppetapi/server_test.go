package puppetapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"repair/internal/catalog"
)

// The answers have the shape of Puppet Server 7.9's. make test-fleet asks the real one.
const answer = `{"catalog": {"name": "n", "environment": "ENV", "resources": [
  {"type": "File", "title": "/self", "file": "/code/environments/ENV/a.pp",
   "parameters": {"content": "/code/environments/ENV/a.erb", "mode": "Deferred({'name' => 'f'})"}},
  {"type": "File", "title": "/motd", "file": "a.pp", "parameters": {"source": ["puppet:///modules/m/none", "puppet:///modules/m/a b"]}},
  {"type": "File", "title": "/tree", "file": "a.pp", "parameters": {"source": "puppet:///modules/m/tree/"}},
  {"type": "Concat_file", "title": "/joined", "file": "a.pp"},
  {"type": "Concat_fragment", "title": "part", "file": "a.pp", "parameters": {"target": "/joined", "source": "puppet:///modules/m/a b"}},
  {"type": "Host", "title": "n", "file": "a.pp", "exported": true, "parameters": {"ip": "192.0.2.1", "require": "Package[elsewhere]"}}]}}`

func serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Environment string
		Persistence map[string]bool
		Trusted     struct{ Values map[string]any } `json:"trusted_facts"`
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	environment := r.URL.Query().Get("environment")
	switch path := strings.TrimPrefix(r.URL.Path, "/puppet/v3/"); {
	case path == "file_metadatas/modules/m/a b":
		_, _ = fmt.Fprintf(w, `[{"relative_path": ".", "type": "file", "checksum": {"value": "{sha256}%s"}}]`, environment)
	case path == "file_metadatas/modules/m/tree":
		_, _ = fmt.Fprint(w,
			`[{"relative_path": ".", "type": "directory"}, {"relative_path": "x/y", "type": "file", "checksum": {"value": "{sha256}1"}}]`)
	case path == "file_content/modules/m/a b" || path == "file_content/modules/m/tree/x/y":
		_, _ = fmt.Fprint(w, "text of ", environment)
	case r.Method == http.MethodGet:
		http.NotFound(w, r)
	case len(request.Persistence) != 2 || request.Persistence["facts"] || request.Persistence["catalog"] ||
		request.Trusted.Values["hostname"] != "n":
		http.Error(w, "a bad request", http.StatusBadRequest)
	case request.Environment == "denied":
		http.Error(w, "Forbidden request", http.StatusForbidden)
	case request.Environment == "missing":
		http.Error(w, "Internal Server Error: org.jruby.exceptions.RuntimeError: (EnvironmentNotFound) Could not find",
			http.StatusInternalServerError)
	case request.Environment == "faulty":
		http.Error(w, "Internal Server Error: org.jruby.exceptions.RuntimeError: (PreformattedError) Oops (file: "+
			"/code/environments/faulty/a.pp) on node n", http.StatusInternalServerError)
	case request.Environment == "rich":
		http.Error(w, "Internal Server Error: org.jruby.exceptions.RuntimeError: (PreformattedError) Evaluation Error: File[/a]['content'] "+
			"contains a Deferred value. It will be converted to the String 'Deferred({'arguments' => ['Zq81']})'", http.StatusInternalServerError)
	case request.Environment == "crashed":
		http.Error(w, "Internal Server Error: java.lang.OutOfMemoryError", http.StatusInternalServerError)
	default:
		_, _ = fmt.Fprint(w, strings.ReplaceAll(answer, "ENV", strings.Replace(request.Environment, "overruled", "production", 1)))
	}
}

func compile(t *testing.T, environment string) (*catalog.Catalog, error) {
	server := httptest.NewServer(http.HandlerFunc(serve))
	defer server.Close()
	api, err := New(Options{Service: "Puppet Server", URLs: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	_, after := Pair(api, "production", environment)
	return after.Compile(t.Context(), catalog.Node{Certname: "n.example.com"})
}

func TestEnvironmentsDifferInTheirSourcesButNotInTheirPaths(t *testing.T) {
	before, errBefore := compile(t, "production")
	after, errAfter := compile(t, "next")
	if err := errors.Join(errBefore, errAfter); err != nil {
		t.Fatal(err)
	}
	var changed []string
	for _, d := range catalog.Diff(before, after) {
		changed = append(changed, d.Ref+" "+string(d.New.Content.Bytes))
	}
	if got := strings.Join(changed,
		", "); got != "File[/motd] text of next, Concat_file[/joined] text of next, Concat_fragment[part] text of next" {
		t.Errorf("the differences are %s", got)
	}
	if self := after.Resource("File[/self]"); self.File != "a.pp" || !strings.HasPrefix(self.Text("mode"), catalog.DeferredPrefix) {
		t.Errorf("got %+v", self)
	}
	if after.Resource("File[/tree]").Content.Tree["x/y"] == nil || after.Resource("Host[n]") != nil || len(after.Exported) != 1 {
		t.Errorf("got %+v", after)
	}
}

func TestOnlyFaultsOfTheCodeAreCompileErrors(t *testing.T) {
	for environment, want := range map[string]string{
		"faulty": "Oops (file: a.pp) on node n", "denied": "auth.conf", "missing": "has no environment missing", "crashed": "OutOfMemoryError",
		"overruled": "not in overruled",
	} {
		_, err := compile(t, environment)
		if err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(*catalog.CompileError)) != (environment == "faulty") {
			t.Errorf("%s gave %v", environment, err)
		}
	}
}

func TestServerThatCannotSendRichValuesIsNamed(t *testing.T) {
	_, err := compile(t, "rich")
	if err == nil || !strings.Contains(err.Error(), "Upgrade to Puppet Server 8.6.4") || strings.Contains(err.Error(), "Zq81") {
		t.Errorf("got %v", err)
	}
}
