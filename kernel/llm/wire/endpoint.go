// Package wire is what the model adapters share: one HTTP exchange with its retries, limits and
// errors, the event stream that answers it, and a history in the shape that providers accept.
package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"mofa/kernel/agent"
	"mofa/kernel/env"
	"mofa/kernel/llm"
)

// Endpoint is a model at an address, with all that is needed to reach it.
type Endpoint struct {
	About llm.Info
	// Model is the name that the provider knows, and API that of the wire format.
	Model, API string
	// URL is what an API's paths are added to, and Query what follows them.
	URL, Query string
	// Header holds the credentials. Key is the secret among them, to be masked in errors.
	Header http.Header
	Key    string
	// KeyAdvice says what to do when the server refuses the credentials.
	KeyAdvice string
	// Idle is how long the server may stay silent, and Retries how often a request is repeated.
	Idle    time.Duration
	Retries int
	// Fields returns what a request's settings add to its body.
	Fields func(llm.Settings) (llm.Options, error)
	// Vars name the proxies and the certificate file, and fill in headers.
	Vars env.Vars
}

// Info implements part of [llm.Model].
func (e *Endpoint) Info() llm.Info { return e.About }

// origin identifies the model and address that accept the signatures in this endpoint's replies.
func (e *Endpoint) origin() string { return e.About.Name + " " + e.URL + " " + e.API }

// readBuffer is large enough that a fast stream costs few system calls.
const readBuffer = 32 << 10

// route is the key of a connection pool.
type route struct {
	proxies  httpproxy.Config
	certFile string
}

var transports sync.Map // route to *http.Transport

// transport returns the pool for an address. A transport follows no redirect, so a key cannot
// be led elsewhere.
func (e *Endpoint) transport(address *url.URL) (*http.Transport, error) {
	either := func(upper, lower string) string {
		if value := e.Vars[upper]; value != "" {
			return value
		}
		return e.Vars[lower]
	}
	r := route{proxies: httpproxy.Config{
		HTTPProxy:  either("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: either("HTTPS_PROXY", "https_proxy"),
		NoProxy:    either("NO_PROXY", "no_proxy"),
	}}
	if address.Scheme == "https" {
		r.certFile = e.Vars["SSL_CERT_FILE"]
	}
	known, ok := transports.Load(r)
	if !ok {
		fresh, err := r.transport()
		if err != nil {
			return nil, err
		}
		known, _ = transports.LoadOrStore(r, fresh)
	}
	return known.(*http.Transport), nil
}

func (r route) transport() (*http.Transport, error) {
	proxy := r.proxies.ProxyFunc()
	t := &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		ReadBufferSize:      readBuffer,
	}
	if r.certFile != "" {
		certificates, err := os.ReadFile(r.certFile)
		if err != nil {
			return nil, agent.ConfigError.Errorf("cannot read SSL_CERT_FILE: %w", err)
		}
		t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !t.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, agent.ConfigError.Errorf("SSL_CERT_FILE names %s, which holds no PEM certificate", r.certFile)
		}
	}
	return t, nil
}

// Fetch sends one request that is not a completion, with no retry, and decodes the JSON answer.
// It is a GET unless there is a function to make its body.
func (e *Endpoint) Fetch(
	ctx context.Context, address string, headers llm.Headers, answer any, makeBody func(*Attempt) []byte,
) (err error) {
	x := e.begin(ctx, e.origin(), Signatures)
	defer x.end()
	if x.headers, err = headers.Expand(e.Vars); err != nil {
		return err
	}
	var body []byte
	if makeBody != nil {
		body = makeBody(x)
	}
	if err := x.Send(address, body); err != nil {
		return err
	}
	data, err := x.Events.rest()
	if err != nil {
		return err
	}
	return Decode(data, answer)
}
