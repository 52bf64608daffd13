package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mofa/internal/proc"
)

// maxMessage bounds a message from a server.
const maxMessage = 32 << 20

// target is how to reach a server: by a URL if it has one, else by a command.
type target struct {
	command proc.Command
	url     *url.URL
	headers http.Header
	sse     bool // the transport that streamable HTTP replaced
}

// open starts the command, if there is one, with its standard error going to log.
func (t target) open(log io.Writer) (sdk.Transport, *proc.Child, error) {
	client := &http.Client{Transport: t}
	switch {
	case t.sse:
		return &sdk.SSEClientTransport{Endpoint: t.url.String(), HTTPClient: client, MaxEventSize: maxMessage}, nil, nil
	case t.url != nil:
		return &sdk.StreamableClientTransport{
			Endpoint: t.url.String(), HTTPClient: client, MaxEventSize: maxMessage, DisableStandaloneSSE: true,
		}, nil, nil
	}
	t.command.Output = log
	child, err := proc.Start(t.command)
	if err != nil {
		return nil, nil, fmt.Errorf("it cannot be started: %w", err)
	}
	lines := bufio.NewScanner(child.Stdout)
	lines.Buffer(nil, maxMessage)
	reader := io.NopCloser(&messages{lines: lines})
	return &sdk.IOTransport{Reader: reader, Writer: child.Stdin, MaxLineLength: -1}, child, nil
}

// RoundTrip adds the configured headers, and lets no request go to any other origin.
func (t target) RoundTrip(request *http.Request) (*http.Response, error) {
	if to := request.URL; to.Scheme != t.url.Scheme || to.Host != t.url.Host {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, fmt.Errorf("it points to another host, %s://%s; if you trust that one, configure it as the URL",
			to.Scheme, to.Host)
	}
	request = request.Clone(request.Context())
	for name, values := range t.headers {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "":
		err = sdk.ErrSessionMissing // which the SDK misses when the body holds an error
	case response.StatusCode == http.StatusUnauthorized:
		err = errors.New(`it answered 401 Unauthorized; ` +
			`check the token under "headers" in its configuration (there is no OAuth sign-in)`)
	default:
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
		}
		return response, nil
	}
	response.Body.Close()
	return nil, err
}

// messages reads a server's output, and skips the banners and stray prints that would end the session.
type messages struct {
	lines *bufio.Scanner
	rest  []byte
}

func (m *messages) Read(p []byte) (int, error) {
	for len(m.rest) == 0 {
		if !m.lines.Scan() {
			if errors.Is(m.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)
			}
			return 0, cmp.Or(m.lines.Err(), io.EOF)
		}
		line := bytes.TrimSpace(m.lines.Bytes())
		if bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			m.rest = append(line[:len(line):len(line)], '\n')
		}
	}
	n := copy(p, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}
