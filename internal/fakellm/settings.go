package fakellm

import "slices"

// requireChoice checks tool_choice in OpenAI's two APIs. named is what stands where that API names a function.
func (q *request) requireChoice(named any) {
	if q.ToolChoice == nil {
		return
	}
	word := slices.Contains([]string{"auto", "required", "none"}, text(q.ToolChoice))
	function := at(q.ToolChoice, "type") == "function" && slices.Contains(q.toolNames, text(named))
	q.require(word || function, "tool_choice must be auto, required, none or one of the functions")
	q.require(len(q.Tools) > 0, "tool_choice is only allowed when tools are specified")
}

func requireMessagesSettings(q *request) {
	q.require(q.Effort == nil, "reasoning_effort: extra inputs are not permitted")
	kind := text(at(q.ToolChoice, "type"))
	if q.ToolChoice != nil {
		known := kind == "tool" && slices.Contains(q.toolNames, text(at(q.ToolChoice, "name")))
		q.require(known || slices.Contains([]string{"auto", "any", "none"}, kind), "tool_choice.type: invalid value")
		q.require(len(q.Tools) > 0, "tool_choice may only be specified while providing tools")
	}
	switch q.Thinking["type"] {
	case nil, "adaptive", "disabled":
	case "enabled":
		budget, _ := q.Thinking["budget_tokens"].(float64)
		q.require(budget >= 1024 && int(budget) < q.MaxTokens, "thinking.budget_tokens: must be 1024 to max_tokens")
		q.require(kind != "any" && kind != "tool", "thinking may not be enabled when tool_choice forces tool use")
	default:
		q.require(false, "thinking.type: invalid value")
	}
}
