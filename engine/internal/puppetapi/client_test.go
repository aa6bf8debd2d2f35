package puppetapi

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"repair/internal/testutil/logtest"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func ask(t *testing.T, options Options) string {
	options.Service = "PuppetDB"
	options.Pause = time.Millisecond
	client, err := New(options)
	var answer []byte
	if err == nil {
		answer, err = client.Post(t.Context(), "/query", "q")
	}
	if err != nil {
		return err.Error()
	}
	return string(answer)
}

func wantText(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("want %q in %q", text, got)
		}
	}
}

// scripted acts out one step for each request, and repeats the last.
func scripted(t *testing.T, steps ...string) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		switch step := steps[min(int(requests.Add(1)), len(steps))-1]; step {
		case "busy":
			http.Error(w, "starting up", http.StatusServiceUnavailable)
		case "forbidden":
			http.Error(w, "not on the list", http.StatusForbidden)
		case "moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "hang up":
			panic(http.ErrAbortHandler)
		case "hang":
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, step)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestWhatIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		steps    []string
		requests int64
		want     string
	}{
		{[]string{"busy", "hang up", `[{"cut`, `["rows"]`}, 4, `["rows"]`},
		{[]string{"busy"}, maxAttempts, "answered 503: starting up"},
		{[]string{"<html>"}, maxAttempts, "in 5 tries: the answer is cut short"},
		{[]string{"forbidden"}, 1, "--cert and --key"},
		{[]string{"moved"}, 1, "answered 307"},
	} {
		url, requests := scripted(t, c.steps...)
		wantText(t, ask(t, Options{URLs: []string{url}}), c.want)
		if requests.Load() != c.requests {
			t.Errorf("%q took %d requests", c.steps, requests.Load())
		}
	}
}

func TestSlowServerIsAskedOnce(t *testing.T) {
	url, requests := scripted(t, "hang")
	wantText(t, ask(t, Options{URLs: []string{url}, Timeout: 50 * time.Millisecond}), "no answer within 50ms", "--timeout")
	if requests.Load() > 1 {
		t.Errorf("it took %d requests", requests.Load())
	}
}

func TestReplicaTakesOverForGood(t *testing.T) {
	down, tried := scripted(t, "hang up")
	up, _ := scripted(t, "[]")
	client, err := New(Options{URLs: []string{down, up}, Pause: time.Millisecond})
	for range 3 {
		if err == nil {
			_, err = client.Post(t.Context(), "/", nil)
		}
	}
	if err != nil || tried.Load() != 1 {
		t.Errorf("%v, after %d requests to the one that is down", err, tried.Load())
	}
}

func TestCredentials(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `"token:`+r.Header.Get("X-Authentication")+`"`)
	})
	server := httptest.NewUnstartedServer(echo)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	plain := httptest.NewServer(echo)
	defer plain.Close()
	dir := t.TempDir()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := write(t, dir+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	key := write(t, dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	all := Credentials{CACert: cert, Cert: cert, Key: key, TokenFile: write(t, dir+"/token", "abc\r\n")}
	for _, c := range []struct {
		url         string
		credentials Credentials
		want        string
	}{
		{server.URL, all, `"token:abc"`},
		{plain.URL, all, `"token:"`},
		{server.URL, Credentials{Cert: cert, Key: key}, "--cacert"},
		{server.URL, Credentials{CACert: cert}, "no answer from PuppetDB"},
		{server.URL, Credentials{CACert: key}, "holds no PEM certificate"},
		{server.URL, Credentials{Cert: cert, Key: cert}, "cannot read the client certificate"},
		{server.URL, Credentials{TokenFile: dir + "/none"}, "cannot read the token"},
		{strings.Replace(plain.URL, "http", "https", 1), all, "does not speak TLS"},
		{"localhost:8081", all, "https://HOST:PORT"},
	} {
		wantText(t, ask(t, Options{URLs: []string{c.url}, Credentials: c.credentials}), c.want)
	}
}

func TestConfigFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	path := home + "/.puppetlabs/client-tools/puppetdb.conf"
	for _, urls := range []string{`"https://a:1, https://b:2"`, `["https://a:1", "https://b:2"]`} {
		config, err := ReadConfig(write(t, path, "\ufeff"+`{"puppetdb": {"server_urls": `+urls+`, "cacert": "~/ca.pem"}}`+"\r\n"))
		if err != nil || !slices.Equal(config.URLs, []string{"https://a:1", "https://b:2"}) || config.Credentials.CACert != home+"/ca.pem" {
			t.Errorf("%s gave %+v, %v", urls, config, err)
		}
	}
	token := write(t, home+"/.puppetlabs/token", "abc")
	usual, err := Usual()
	if given := (Credentials{Cert: "c", Key: "k"}).Or(usual); err != nil || usual.CACert != home+"/ca.pem" ||
		usual.Cert == "" && usual.TokenFile != token ||
		given != (Credentials{CACert: home + "/ca.pem", Cert: "c", Key: "k"}) {
		t.Errorf("got %+v, %v", usual, err)
	}
	write(t, path, "[main]\n")
	if _, err := Usual(); err == nil || !strings.Contains(err.Error(), path+": not JSON") {
		t.Errorf("got %v", err)
	}
}

func TestAgentsOwnCertificate(t *testing.T) {
	dir := t.TempDir()
	want := Credentials{
		CACert: write(t, dir+"/certs/ca.pem", ""), Cert: write(t, dir+"/certs/n.pem", ""), Key: write(t, dir+"/private_keys/n.pem", ""),
	}
	if got := agentIn(dir); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestTheLogHasEachRequestAndNoneOfItsData(t *testing.T) {
	log := logtest.Capture(t)
	address, _ := scripted(t, "busy")
	client, err := New(Options{Service: "PuppetDB", URLs: []string{strings.Replace(address, "://", "://ann:hunter42@", 1)}, Pause: 1})
	if err != nil {
		t.Fatal(err)
	}
	_, _ = client.Get(t.Context(), "/puppet/v3/file_content/modules/hunter42", url.Values{"environment": {"hunter42"}})
	wantText(t, log.String(), "endpoint=/puppet/v3/file_content attempt=2 answer=503 took=")
	if strings.Contains(log.String(), "hunter42") {
		t.Error(log)
	}
}

func TestRequestsAreSpreadAndOutliveAServer(t *testing.T) {
	const load, requests = 2, 60
	var served, busy [2]atomic.Int64
	var urls []string
	bothAtWork := make(chan struct{})
	for i := range served {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if busy[i].Add(1) > load {
				t.Errorf("server %d has more than %d requests", i, load)
			}
			count := served[i].Add(1)
			if i == 1 && count == 1 {
				close(bothAtWork)
			}
			<-bothAtWork
			busy[i].Add(-1)
			if i == 1 && count > 5 {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, "[]")
		}))
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	client, err := New(Options{URLs: urls, Load: load})
	if err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for range requests {
		all.Go(func() {
			if _, err := client.Post(t.Context(), "/", nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if lost := served[1].Load() - 5; lost > 2*load || served[0].Load() < requests-5 {
		t.Errorf("the servers got %d and %d requests", served[0].Load(), served[1].Load())
	}
}

func TestAPoolThatIsAllDownGivesUp(t *testing.T) {
	one, _ := scripted(t, "hang up")
	other, _ := scripted(t, "hang up")
	wantText(t, ask(t, Options{URLs: []string{one, other}, Load: 1}), "no answer from")
}
