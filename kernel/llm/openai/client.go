// Package openai speaks OpenAI's two APIs through go-openai: Chat Completions, which most other
// servers speak too, and Responses.
//
// The library's types are embedded in ours wherever a field is missing from them, or is of a type
// that some server does not keep to.
package openai

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	sdk "github.com/sashabaranov/go-openai"

	"mofa/kernel/llm/wire"
)

// schemaName labels a reply's schema, which both APIs require.
const schemaName = "reply"

// client returns the library's client for one exchange. It is to be given an empty request: the
// exchange sends its own body, since the library drops a temperature of 0, refuses some models
// by their name on any server, and encodes the whole history anew each time.
func client(e *wire.Endpoint, x *wire.Exchange) *sdk.Client {
	return sdk.NewClientWithConfig(sdk.ClientConfig{BaseURL: e.URL, HTTPClient: doer{x}})
}

type doer struct{ *wire.Exchange }

func (d doer) Do(request *http.Request) (*http.Response, error) {
	if err := d.Exchange.Do(request); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(&filter{events: &d.Events})}, nil
}

// filter gives the library a stream of nothing but one-line events. Left to itself it gives up
// after many keep-alive comments, and loses the errors that come inside a stream.
type filter struct {
	events *wire.Events
	line   bytes.Buffer
}

func (f *filter) Read(p []byte) (int, error) {
	if f.line.Len() == 0 {
		data, err := f.events.Next()
		if err != nil {
			return 0, err
		}
		// The space after the brace keeps the library from taking an error for its own.
		rest, object := bytes.CutPrefix(data, []byte("{"))
		f.line.WriteString("data:")
		if object {
			f.line.WriteString("{ ")
		}
		f.line.Write(rest)
		f.line.WriteByte('\n')
	}
	return f.line.Read(p)
}

// receive hands each event to take, until that is done or the stream ends.
func receive(stream interface{ RecvRaw() ([]byte, error) }, take func([]byte) (done bool, err error)) error {
	for {
		data, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if done, err := take(data); done || err != nil {
			return err
		}
	}
}

// strictSchema returns a schema in OpenAI's strict form if it has one, and otherwise as it is.
func strictSchema(schema json.RawMessage) (sent json.RawMessage, strict bool) {
	if tight := wire.Tighten(schema); tight.Possible && tight.Object && !tight.Optional {
		return tight.Schema, true
	}
	return schema, false
}
