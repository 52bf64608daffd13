package provider_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
)

const done = "data: [DONE]\n\n"

func data(event string) string   { return "data: " + event + "\n\n" }
func delta(fields string) string { return data(`{"choices":[{"delta":` + fields + `}]}`) }
func says(text string) string    { return delta(`{"content":"` + text + `"}`) }
func ends(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

func calls(deltas ...string) (stream string) {
	for _, call := range deltas {
		stream += delta(`{"tool_calls":[` + call + `]}`)
	}
	return stream
}

// shapes are streams that real servers send, each with its text and calls.
var shapes = map[string][2]string{
	"one index for two calls": {calls(
		`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`,
		`{"index":0,"id":"b","function":{"name":"f","arguments":"{}"}}`,
	) + done, "f{} f{}"},
	"one index and no ids": {calls(
		`{"index":0,"function":{"name":"f","arguments":"{}"}}`,
		`{"index":0,"function":{"name":"f","arguments":"{}"}}`,
	) + done, "f{} f{}"},
	"no index, then stop": {calls(
		`{"id":"a","function":{"name":"f","arguments":"{"}}`,
		`{"extra_content":{"google":{}}}`,
		`{"function":{"arguments":"}"}}`,
	) + ends("stop"), "f{}"},
	"empty ids": {calls(
		`{"id":"","function":{"name":"f"}},{"id":"","function":{"name":"f"}}`,
	) + done, "f f"},
	"one id for two calls": {calls(
		`{"index":0,"id":"a","function":{"name":"f"}}`,
		`{"index":1,"id":"a","function":{"name":"g"}}`,
	) + done, "f g"},
	"id and name repeated": {calls(
		`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`,
		`{"index":0,"id":"a","function":{"name":"f","arguments":"}"}}`,
	) + done, "f{}"},
	"interleaved calls": {calls(
		`{"index":7,"id":"a","function":{"name":"f"}}`,
		`{"index":2,"id":"b","function":{"name":"g"}}`,
		`{"index":7,"function":{"arguments":"{}"}}`,
	) + done, "f{} g"},
	"only call has index 1": {says("a ") + calls(`{"index":1,"id":"a","function":{"name":"f"}}`) + done, "a f"},
	"arguments as an object": {calls(
		`{"index":0,"id":"a","function":{"name":"f","arguments":{"x":1}}}`,
	) + done, `f{"x":1}`},
	"keep-alives": {says("a") +
		strings.Repeat(": ping\n\ndata:\n\nevent: x\nid: 1\n\n", 400) + says("b") + done, "ab"},
	"no choices, no delta": {data(`{"id":"","choices":[],"prompt_filter_results":[]}`) + says("a") +
		data(`{"choices":[{"content_filter_offsets":{}}]}`) + done, "a"},
	"content in parts": {delta(
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"t"}]},{"type":"text","text":"a"}]}`,
	) + done, "a"},
	"nulls and fractions": {data(
		`{"created":1.5,"error":null,"usage":null,"choices":[{"delta":{"content":"a","tool_calls":null}}]}`,
	) + delta(`null`) + done, "a"},
	"BOM and CR":        {"\uFEFF" + strings.ReplaceAll(says("a")+says("b")+done, "\n", "\r"), "ab"},
	"CRLF and no space": {strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(says("a") + done), "a"},
	"data on several lines": {"data: {\"choices\":\n" +
		"data: [{\"delta\":{\"content\":\"a\"}}\ndata: ]}\n\n" + done, "a"},
	"no blank lines":   {strings.ReplaceAll(says("a")+says("b")+done, "\n\n", "\n"), "ab"},
	"no last line end": {says("a") + strings.TrimSpace(ends("stop")), "a"},
	"a long line":      {says(strings.Repeat("a", 1<<20)) + done, strings.Repeat("a", 1<<20)},
	"not streamed": {"{\n\"choices\":[{\"message\":{\"content\":\"a\"}," +
		"\"finish_reason\":\"stop\"}]\n}", "a"},
}

func TestWireShapes(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, chat)
			b.replyWith(shape[0])
			o := b.ask(user("hi"))
			equal(t, o.text+describe(o.Message.Calls), shape[1])
			ids := map[string]bool{"": true}
			for _, call := range o.Message.Calls {
				ids[call.ID] = true
			}
			equal(t, len(ids), len(o.Message.Calls)+1)
		})
	}
}

func TestBrokenStreams(t *testing.T) {
	for name, c := range map[string]struct {
		to           target
		stream, want string
	}{
		"nothing":            {chat, "", "before the reply was complete"},
		"only done":          {chat, done, "before the reply was complete"},
		"clean cut":          {chat, says("a") + delta(`{"content":""}`), "before the reply was complete"},
		"cut in a line":      {chat, says("a") + `data: {"choi`, "before the reply was complete"},
		"error after a ping": {chat, ": ping\n\nevent: error\n" + data(`{"error":{"message":"boom"}}`), "boom"},
		"error as a string":  {chat, data(`{"error":"boom"}`) + done, "boom"},
		"error after finish": {chat, ends("stop") + data(`{"id":"x","error":{"message":"boom"}}`) + done, "boom"},
		"error in a choice":  {chat, data(`{"choices":[{"error":{"message":"boom"}}]}`) + done, "boom"},
		"error as a finish": {chat, says("a") + ends("insufficient_system_resource") + done,
			"insufficient_system_resource"},
		"error field":     {chat, "error: {\"code\":400,\"message\":\"boom\"}\n\n" + done, "boom"},
		"flat error":      {chat, `{"object":"error","message":"boom"}`, "boom"},
		"web page":        {chat, "\n<html>Sign in</html>", "web page"},
		"not JSON":        {chat, data("hello") + done, "hello"},
		"endless line":    {chat, "data: " + strings.Repeat("a", 33<<20), "more than 32 MiB"},
		"endless reply":   {chat, strings.Repeat(says(strings.Repeat("a", 1<<20)), 18) + done, "more than 16 MiB"},
		"endless calls":   {chat, strings.Repeat(calls(`{"function":{"name":"f"}}`), 1025) + done, "1,024"},
		"responses error": {responses, data(`{"type":"error","code":"x","message":"boom"}`), "boom"},
		"responses failed": {responses,
			data(`{"type":"response.failed","response":{"error":{"message":"boom"}}}`), "boom",
		},
		"messages error": {anthropic,
			data(`{"type":"error","error":{"type":"overloaded_error","message":"boom"}}`), "boom",
		},
		"messages stray": {anthropic, data(`{"type":"content_block_delta","index":3}`), "had not started"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.to, "MOFA_RETRIES=0")
			b.replyWith(c.stream)
			fails(t, b.try(user("hi")).err, agent.LLMError, c.want)
		})
	}
}

func TestReasoningGoesBackUnderItsOwnName(t *testing.T) {
	for _, field := range []string{"reasoning", "reasoning_content"} {
		b := newBench(t, chat)
		b.replyWith(delta(`{"`+field+`":"hm"}`) + says("a") + done)
		b.ask(user("hi"), b.ask(user("hi")).Message, user("more"))
		contains(t, b.sent(), `"`+field+`":"hm"`)
		equal(t, strings.Count(b.sent(), `"hm"`), 1)
	}
}

func TestRefusal(t *testing.T) {
	b := newBench(t, chat)
	b.replyWith(delta(`{"refusal":"No."}`) + ends("stop"))
	o := b.ask(user("hi"))
	equal(t, o.text, "No.")
	equal(t, o.Finish, llm.Filtered)
}

func TestResponsesItemsNameTheirType(t *testing.T) {
	b := newBench(t, responses)
	b.ask(user("hi"), assistant("hello"), user("more"))
	contains(t, b.sent(), `{"type":"message","role":"assistant"`)
}

func TestResponsesCutWithoutSayingSo(t *testing.T) {
	for fields, cut := range map[string]bool{
		`"usage":{"output_tokens":5}`:                           true,
		`"usage":{"output_tokens":4}`:                           false,
		`"usage":{"output_tokens":5},"incomplete_details":null`: false,
	} {
		b := newBench(t, responses)
		b.replyWith(data(`{"type":"response.completed","response":{` + fields + `}}`))
		o := b.send(&llm.Request{Messages: []*llm.Message{user("hi")}, Settings: llm.Settings{MaxTokens: 5}})
		equal(t, o.Finish == llm.TokenLimit, cut)
	}
}

func TestCachedTokens(t *testing.T) {
	for to, stream := range map[target]string{
		chat: says("a") + data(`{"usage":{"prompt_tokens":10,"completion_tokens":1,"total_tokens":15,`+
			`"prompt_tokens_details":{"cached_tokens":3,"cache_write_tokens":2}}}`) + done,
		responses: data(`{"type":"response.completed","response":{"usage":{"input_tokens":10,"output_tokens":5,` +
			`"input_tokens_details":{"cached_tokens":3,"cache_write_tokens":2},` +
			`"output_tokens_details":{"reasoning_tokens":4}}}}`),
		anthropic: data(`{"type":"message_start","message":{"usage":{"input_tokens":5,`+
			`"cache_read_input_tokens":3,"cache_creation_input_tokens":2}}}`) +
			data(`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":5,`+
				`"output_tokens_details":{"thinking_tokens":4}}}`) + data(`{"type":"message_stop"}`),
	} {
		b := newBench(t, to)
		b.replyWith(stream)
		equal(t, b.ask(user("hi")).Usage,
			agent.Usage{Prompt: 10, Completion: 5, Cached: 3, CacheWrite: 2, Reasoning: 4})
	}
}

// However a stream is mangled, the result is an LLMError without calls, or a reply that can be stored.
func TestMangledStreams(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scraps := []string{"", "\n", "\r", "\n\n", `"`, "{", "}", "[", "null", "-1", ",", "data:", "\xff", `\u`, done}
	each(t, adapters, func(b bench) {
		b.model = b.open(b, b.URL, "MOFA_RETRIES=0")
		b.ask(user("think call add {\"a\":1}\ncall now {}"))
		original := b.replay()
		for range 500 {
			stream := original
			for range 1 + random.IntN(3) {
				at := random.IntN(len(stream))
				stream = stream[:at] + scraps[random.IntN(len(scraps))] + stream[min(at+random.IntN(8), len(stream)):]
			}
			b.replyWith(stream)
			o := b.try(user("hi"))
			equal(b, o.Message.Content, o.text)
			if o.err != nil {
				fails(b, o.err, agent.LLMError)
				equal(b, len(o.Message.Calls), 0)
			} else if stored(b, o.Message) == nil {
				b.Fatalf("cannot store the reply to %q", stream)
			}
		}
	})
}

// Wherever a stream is cut, the result is an error or the whole reply.
func TestEveryCut(t *testing.T) {
	each(t, adapters, func(b bench) {
		b.model = b.open(b, b.URL, "MOFA_RETRIES=0")
		want := b.ask(user("say one two")).text
		stream := b.replay()
		for at := 0; at < len(stream); at += 3 {
			b.replyWith(stream[:at])
			if o := b.try(user("hi")); o.err == nil && o.text != want {
				b.Fatalf("a cut at %d gave %q", at, o.text)
			}
		}
	})
}
