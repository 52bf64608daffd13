package fakellm_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mofa/internal/fakellm"
)

func expect(t *testing.T, server http.Handler, route, body string, status int, want string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, recorder := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Anthropic-Version", "2023-06-01")
	server.ServeHTTP(recorder, request)
	if recorder.Code != status || !strings.Contains(recorder.Body.String(), want) {
		t.Errorf("%s %.200s: got %d %.300s, want %d with %q", route, body, recorder.Code, recorder.Body, status, want)
	}
}

const (
	chat = "POST /v1/chat/completions"
	user = `{"role":"user","content":"hi"}`
)

func TestRefusals(t *testing.T) {
	call := func(name, arguments string) string {
		return `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":` +
			`{"name":"` + name + `","arguments":"` + arguments + `"}}]}`
	}
	const thought = `{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"x"}]}`
	for _, c := range []struct{ route, messages, want string }{
		{chat, call("f", "{}") + "," + user, "followed by its result"},
		{chat, `{"role":"tool","tool_call_id":"a","content":"x"}`, "answers no preceding"},
		{chat, call("f", "{}") + `,{"role":"tool","tool_call_id":"a"}`, "missing field content"},
		{chat, call("a b", "{}"), "invalid function name"},
		{chat, call("f", "{"), "not a JSON object"},
		{"POST /v1/messages", `{"role":"user","content":[{"type":"text","text":""}]}`, "non-empty"},
		{"POST /v1/messages", thought + "," + user, "signature"},
	} {
		body := `{"model":"m","max_tokens":1,"messages":[` + user + "," + c.messages + `]}`
		expect(t, fakellm.New(), c.route, body, 400, c.want)
	}
	expect(t, fakellm.New(), "POST /v1/messages", `{"model":"m","messages":[`+user+`]}`, 400, "max_tokens")
	const foreign = `{"model":"m","input":[{"type":"reasoning","encrypted_content":"x"}]}`
	expect(t, fakellm.New(), "POST /v1/responses", foreign, 400, "encrypted")
}

func TestSettingsInAnotherFormAreRefused(t *testing.T) {
	for _, c := range []struct{ route, field, want string }{
		{chat, `"tool_choice":"auto"`, "only allowed when tools"},
		{chat, `"tool_choice":"any"`, "tool_choice must be"},
		{chat, `"tool_choice":{"type":"function","name":"f"}`, "tool_choice must be"},
		{"POST /v1/responses", `"input":"hi","reasoning_effort":"low"`, "reasoning.effort"},
		{"POST /v1/messages", `"tool_choice":"auto"`, "tool_choice.type"},
		{"POST /v1/messages", `"thinking":{"type":"enabled","budget_tokens":9}`, "budget_tokens"},
	} {
		expect(t, fakellm.New(), c.route, `{"model":"m","max_tokens":1,"messages":[`+user+`],`+c.field+`}`, 400, c.want)
	}
}

func TestControl(t *testing.T) {
	server, request := fakellm.New(), `{"model":"m","messages":[`+user+`]}`
	const script = `[{"status":429},{"calls":[{"name":"f","arguments":{"a":1}}]},{"text":"unused"}]`
	expect(t, server, "POST /script", script, 200, "")
	expect(t, server, chat, request, 429, "error")
	expect(t, server, chat, request, 200, `{\"a\":1}`)
	expect(t, server, "GET /requests", "", 200, user)
	expect(t, server, "DELETE /requests", "", 200, "")
	expect(t, server, "GET /requests", "", 200, "[]")
	expect(t, server, chat, request, 200, "You said: hi")
}

func TestQuietFindsTheLastPrompt(t *testing.T) {
	history := strings.Repeat(user+`,{"role":"assistant","content":"x"},`, 200)
	for _, last := range []string{
		`{"role":"user","content":"say ok"}`,
		`{"content":"say ok","role":"user"}`,
		`{"content":[{"type":"text","text":"say ok"}],"role":"user"}`,
	} {
		body := `{"messages":[` + history + last + `],"model":"m"}`
		expect(t, &fakellm.Server{Quiet: true}, chat, body, 200, `"content":"ok"`)
	}
}
