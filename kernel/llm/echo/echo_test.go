package echo_test

import (
	"slices"
	"strings"
	"testing"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/llm/echo"
)

func TestEcho(t *testing.T) {
	user := func(text string) *llm.Message { return &llm.Message{Role: llm.User, Content: text} }
	result := func(text string) *llm.Message { return &llm.Message{Role: llm.ToolResult, Content: text} }
	for _, c := range []struct {
		request       llm.Request
		pieces, calls []string
	}{
		{llm.Request{}, nil, nil},
		{llm.Request{Messages: []*llm.Message{user("a b c d e")}}, []string{"a b ", "c d ", "e"}, nil},
		{llm.Request{Messages: []*llm.Message{user("call me later")}}, []string{"call ", "me ", "later"}, nil},
		{llm.Request{Messages: []*llm.Message{user("call f {}\ncall g {\"a\": 1}")}},
			nil, []string{"f{}", `g{"a": 1}`}},
		{llm.Request{Messages: []*llm.Message{user("x"), {Role: llm.Assistant}, result("1"), result("2")}},
			[]string{"1\n2"}, nil},
		{llm.Request{Messages: []*llm.Message{user("世界世界")}, Settings: llm.Settings{MaxTokens: 1}}, []string{"世"}, nil},
	} {
		var pieces, calls []string
		ctx := agent.WithListener(t.Context(), func(event agent.Event) {
			pieces = append(pieces, string(event.(agent.Delta)))
		})
		reply, err := echo.Model{}.Complete(ctx, &c.request)
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range reply.Message.Calls {
			calls = append(calls, call.Name+call.Arguments)
		}
		if !slices.Equal(pieces, c.pieces) || !slices.Equal(calls, c.calls) ||
			reply.Message.Content != strings.Join(pieces, "") {
			t.Errorf("got %q and %q, want %q and %q", pieces, calls, c.pieces, c.calls)
		}
	}
}
