// Package puppetapi is the HTTPS client behind PuppetDB and Puppet Server: credentials, retries and errors that name a remedy.
package puppetapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"repair/internal/source"
)

const (
	maxAttempts    = 5
	maxPause       = 30 * time.Second
	maxAnswerBytes = 256 << 20
	// restInPauses is how long a replica that has failed is left alone, while others take its requests.
	restInPauses = 20
	// claimedVersion makes a busy Puppet Server answer 503, which it does only for agents that are new enough to retry.
	claimedVersion = "7.0.0"
)

// Options configure a Client.
type Options struct {
	// Service is the name that messages use.
	Service string
	// URLs are replicas of one service. A failed request moves on to the next.
	URLs        []string
	Credentials Credentials
	// Load, if set, spreads the requests over all replicas, and is the most that one gets at once.
	Load int
	// Timeout bounds one attempt.
	Timeout time.Duration
	// Pause is the wait before the second attempt, which doubles for each further one. Zero means half a second.
	Pause time.Duration
}

// Client makes requests that change nothing on the server, and so may be repeated. It is safe for concurrent use.
type Client struct {
	options  Options
	replicas []replica
	current  atomic.Int64
	// shared is nil unless requests are spread.
	shared *servers
	token  string
}

type replica struct {
	*url.URL
	http *http.Client
}

func newReplica(address *url.URL, credentials loaded) replica {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: 20 * time.Second,
		TLSClientConfig: credentials.trust.config(address.Hostname(), credentials.certificate),
	}
	// A redirect could carry the token to another host.
	refuseRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return replica{address, &http.Client{Transport: transport, CheckRedirect: refuseRedirect}}
}

// New checks the URLs and loads the credentials. It makes no connection.
func New(options Options) (*Client, error) {
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	options.Pause = cmp.Or(options.Pause, time.Second/2)
	var urls []*url.URL
	for _, text := range options.URLs {
		parsed, err := url.Parse(text)
		if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
			return nil, &source.Diagnostic{Summary: "the address of " + options.Service + " is not a URL", Remedy: "Write it as https://HOST:PORT."}
		}
		urls = append(urls, parsed)
	}
	if len(urls) == 0 {
		return nil, fmt.Errorf("no address is given for %s", options.Service)
	}
	var credentials loaded
	if slices.ContainsFunc(urls, func(u *url.URL) bool { return u.Scheme == "https" }) {
		var err error
		if credentials, err = options.Credentials.load(); err != nil {
			return nil, err
		}
	}
	c := &Client{options: options, token: credentials.token}
	for _, address := range urls {
		c.replicas = append(c.replicas, newReplica(address, credentials))
	}
	if options.Load > 0 {
		c.shared = newServers(len(urls), options.Load)
	}
	return c, nil
}

// Capacity is how many requests it makes at once, where they are spread.
func (c *Client) Capacity() int { return c.options.Load * len(c.replicas) }

// Timeout is how long one attempt may take.
func (c *Client) Timeout() time.Duration { return c.options.Timeout }

// Refusal is an answer other than 200.
type Refusal struct {
	Status int
	Body   string

	retryAfter time.Duration
	diagnostic source.Diagnostic
}

func (r *Refusal) Error() string { return r.diagnostic.Error() }
func (r *Refusal) Unwrap() error { return &r.diagnostic }

// Post sends JSON and returns JSON.
func (c *Client) Post(ctx context.Context, path string, body any) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return c.retry(ctx, request{method: http.MethodPost, path: path, body: text, accept: jsonType})
}

// Get returns JSON.
func (c *Client) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	return c.retry(ctx, request{method: http.MethodGet, path: path, query: query, accept: jsonType})
}

// Download returns any bytes, or ErrTooLarge if there are more than limit.
func (c *Client) Download(ctx context.Context, path string, query url.Values, limit int64) ([]byte, error) {
	return c.retry(ctx, request{method: http.MethodGet, path: path, query: query, accept: "application/octet-stream", limit: limit})
}

const jsonType = "application/json"

type request struct {
	method, path, accept string
	query                url.Values
	body                 []byte
	limit                int64
}

// endpoint is the start of the path, such as /puppet/v3/file_content. The rest names the user's files, and stays out of the log.
func (r request) endpoint() string {
	const maxSegments = 3
	segments := strings.Split(strings.TrimPrefix(r.path, "/"), "/")
	return "/" + strings.Join(segments[:min(len(segments), maxSegments)], "/")
}

// outcome names how a request ended, without the text of the error, which may quote the user's data.
func outcome(err error) string {
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case err == nil:
		return strconv.Itoa(http.StatusOK)
	case refused:
		return strconv.Itoa(refusal.Status)
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	}
	return "error"
}

// ErrTooLarge reports an answer past the limit of size.
var ErrTooLarge = errors.New("the answer is too large")

// PuppetDB streams its rows, so a query that fails midway has already been answered with 200.
var errCutShort = errors.New("the answer is cut short, or is not JSON")

func (c *Client) retry(ctx context.Context, r request) ([]byte, error) {
	// maxHandovers ends the tries where replicas fail in turn.
	maxHandovers := maxAttempts * (len(c.replicas) - 1)
	timeouts, handovers := 0, 0
	for attempt := 1; ; {
		at, answer, err := c.tryNext(ctx, r, attempt)
		if err == nil {
			return answer, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if errors.Is(err, context.DeadlineExceeded) {
			timeouts++
		}
		// A server that is too slow is asked once only: it is still at work on the first request.
		if !transient(err) || attempt == maxAttempts || timeouts == len(c.replicas) {
			return nil, c.explain(c.replicas[at].URL, err, attempt)
		}
		c.current.CompareAndSwap(int64(at), int64((at+1)%len(c.replicas)))
		if c.shared != nil && handovers < maxHandovers && c.shared.rest(at, restInPauses*c.options.Pause) {
			handovers++
			continue
		}
		pause := c.options.Pause << (attempt - 1)
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			pause = max(pause, refusal.retryAfter)
		}
		select {
		case <-time.After(min(pause, maxPause)):
			attempt++
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryNext makes one request, to the replica whose turn it is.
func (c *Client) tryNext(ctx context.Context, r request, attempt int) (at int, answer []byte, err error) {
	at = int(c.current.Load())
	if c.shared != nil {
		if at, err = c.shared.take(ctx); err != nil {
			return at, nil, err
		}
		defer c.shared.giveBack(at)
	}
	started := time.Now()
	answer, err = c.try(ctx, c.replicas[at], r)
	slog.Debug("request", "service", c.options.Service, "host", c.replicas[at].Host, "endpoint", r.endpoint(), "attempt", attempt,
		"answer", outcome(err), "took", time.Since(started))
	return at, answer, err
}

func (c *Client) try(ctx context.Context, server replica, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	target := *server.URL
	target.Path = strings.TrimSuffix(server.Path, "/") + r.path
	target.RawPath = ""
	target.RawQuery = r.query.Encode()
	sent, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sent.Header.Set("Accept", r.accept)
	sent.Header.Set("X-Puppet-Version", claimedVersion)
	if r.body != nil {
		sent.Header.Set("Content-Type", jsonType)
	}
	if c.token != "" && server.Scheme == "https" {
		sent.Header.Set("X-Authentication", c.token)
	}
	response, err := server.http.Do(sent)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	limit := cmp.Or(r.limit, maxAnswerBytes)
	answer, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case err != nil:
		return nil, err
	case int64(len(answer)) > limit:
		return nil, ErrTooLarge
	case response.StatusCode != http.StatusOK:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return nil, &Refusal{
			Status: response.StatusCode, Body: strings.TrimSpace(string(answer)), retryAfter: time.Duration(seconds) * time.Second,
		}
	case r.accept == jsonType && !json.Valid(answer):
		return nil, errCutShort
	}
	return answer, nil
}

func transient(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		switch refusal.Status {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
		return false
	}
	return !errors.Is(err, ErrTooLarge) && tlsRemedy(err) == ""
}

const credentialsRemedy = "Give a certificate that it accepts with --cert and --key, or a token with --token-file."

func tlsRemedy(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	switch {
	case misnamed:
		return "Use a host name that the server's certificate lists."
	case errors.Is(err, errRevoked):
		return "Check that this is the right server. If it is, it needs a new certificate."
	case untrusted:
		return "Give the Puppet CA's certificate with --cacert, and check that the server's has not expired."
	case plain || errors.Is(err, http.ErrSchemeMismatch):
		return "That port does not speak TLS. Check it, or use http://."
	case alert != nil && alert.Op == "remote error":
		return credentialsRemedy
	}
	return ""
}

func (c *Client) explain(server *url.URL, err error, tries int) error {
	who := fmt.Sprintf("%s at %s://%s", c.options.Service, server.Scheme, server.Host)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.diagnostic = source.Diagnostic{
			Summary: fmt.Sprintf("%s answered %d: %.500s", who, refusal.Status, refusal.Body), Remedy: "Check the URL, and see the server's log.",
		}
		if refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden {
			refusal.diagnostic.Remedy = credentialsRemedy
		}
		return refusal
	}
	if errors.Is(err, ErrTooLarge) {
		return fmt.Errorf("%s: %w", who, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("%s gave no answer within %s", who, c.options.Timeout), Remedy: "Check its load, or raise --timeout.",
		}
	}
	if tries > 1 {
		who += fmt.Sprintf(" in %d tries", tries)
	}
	return &source.Diagnostic{
		Summary: fmt.Sprintf("no answer from %s: %v", who, err),
		Remedy:  cmp.Or(tlsRemedy(err), "Check the URL, and that the service is running."),
	}
}
