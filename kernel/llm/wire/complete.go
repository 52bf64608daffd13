package wire

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/run"
)

// The waits between attempts, as in OpenAI's own SDKs.
const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
	maxWait      = 2 * time.Minute
)

// Extras are the parts that a request can do without. When a server refuses one by name, the
// request is sent again without it.
type Extras uint8

// The optional parts of a request.
const (
	// StreamUsage asks for token counts at the end of a stream.
	StreamUsage Extras = 1 << iota
	// Summary asks for the model's reasoning in words.
	Summary
	// Caching asks for the prompt to be cached.
	Caching
	// Schema has the provider enforce the reply's schema, which the agent checks in any case.
	Schema
	// Signatures sends earlier reasoning back. A provider may tie it to the key, or to the exact history
	// before it, which a window or a summary changes.
	Signatures

	// lasting are the parts whose refusal depends on the server alone, and so is remembered.
	lasting = StreamUsage | Summary | Caching
)

var refusedBy sync.Map // origin to Extras

// namedBy returns the first of the parts that a server's error mentions, or none.
func (parts Extras) namedBy(f *fault) Extras {
	if f.status != http.StatusBadRequest && f.status != http.StatusUnprocessableEntity || f.overflow {
		return 0
	}
	for _, sign := range []struct {
		part  Extras
		words []string
	}{
		{StreamUsage, []string{"stream_options", "include_usage"}},
		{Caching, []string{"cache_control"}},
		{Signatures, []string{"signature", "encrypted"}},
		{Summary, []string{"reasoning.summary", "reasoning summar", "'reasoning'"}},
		{Schema, []string{"schema", "response_format", "output_config", "text.format", "grammar", "mime type"}},
	} {
		if parts&sign.part != 0 && f.mentions(sign.words...) {
			return sign.part
		}
	}
	return 0
}

// Stream gets a reply through attempt, which returns nil only once it has read a whole reply.
// An attempt is repeated only if nothing of it has been shown.
func (e *Endpoint) Stream(
	ctx context.Context, request *llm.Request, extras Extras, attempt func(*Attempt) error,
) (llm.Reply, error) {
	if e.About.Unusable != nil {
		return llm.Reply{}, e.About.Unusable
	}
	settings, err := e.prepare(request)
	if err != nil {
		return llm.Reply{}, err
	}
	origin := e.origin()
	if refused, ok := refusedBy.Load(origin); ok {
		extras &^= refused.(Extras)
	}
	if len(request.Schema) == 0 {
		extras &^= Schema
	}
	for retries, dropped := 0, Extras(0); ; {
		began, x := time.Now(), e.begin(ctx, origin, extras&^dropped)
		x.prepared = settings
		reply, err := x.try(attempt)
		reply.Began = began
		if err == nil {
			if dropped&lasting != 0 {
				refusedBy.Store(origin, lasting&^(extras&^dropped))
			}
			return reply, nil
		}
		if ctx.Err() != nil {
			return reply, ctx.Err()
		}
		f, ok := errors.AsType[*fault](err)
		if !ok {
			return reply, err
		}
		if f.throttled {
			llm.Throttled(ctx)
		}
		shown := reply.Message.Content != "" || reply.Message.Reasoning != ""
		refused := (extras &^ dropped).namedBy(f)
		if shown || refused == 0 && (!f.transient || retries >= e.Retries || f.wait > maxWait) {
			return reply, e.explain(f)
		}
		failed := run.Step{Name: e.About.Name, Address: e.About.BaseURL, Began: began, Usage: reply.Usage}
		run.Retried(ctx, failed, errors.New(e.describe(f)))
		if refused != 0 {
			dropped |= refused
			continue
		}
		retries++
		if err := e.pause(ctx, f, retries); err != nil {
			return reply, err
		}
	}
}

func (x *Attempt) try(attempt func(*Attempt) error) (llm.Reply, error) {
	defer x.end()
	err := attempt(x)
	x.silence.Stop()
	x.show()
	if err == nil {
		x.drain()
	}
	return x.reply(x.origin, err == nil), err
}

// pause announces a retry, and waits until it is due.
func (e *Endpoint) pause(ctx context.Context, f *fault, retry int) error {
	wait := f.wait
	if wait == 0 {
		wait = min(firstBackoff<<min(retry-1, 8), maxBackoff)
		wait -= rand.N(wait / 4)
	}
	notice := fmt.Sprintf("%s. Retry %d of %d in %s.", e.describe(f), retry, e.Retries, wait.Round(time.Millisecond))
	agent.Emit(ctx, agent.Notice(notice))
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
