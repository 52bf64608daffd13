package agent

import "slices"

// Capabilities describe an agent, so that it can be found for a task.
type Capabilities struct {
	Tags []string `json:"tags,omitempty"`
	// Inputs and Outputs name kinds of content, such as "text", "image" or "json".
	Inputs  []string `json:"input_types,omitempty"`
	Outputs []string `json:"output_types,omitempty"`
	// Strategies name ways of reasoning, such as "direct" or "react".
	Strategies       []string `json:"reasoning_strategies,omitempty"`
	MaxContextLength int      `json:"max_context_length,omitempty"`

	Streaming    bool `json:"supports_streaming,omitempty"`
	Conversation bool `json:"supports_conversation,omitempty"`
	Tools        bool `json:"supports_tools,omitempty"`
	Coordination bool `json:"supports_coordination,omitempty"`
	// Concurrent says that Execute is safe for concurrent use, and returns promptly once its
	// context ends.
	Concurrent bool `json:"-"`

	Custom map[string]any `json:"custom,omitempty"`
}

// Requirements say what a task needs. The zero value is met by every agent.
type Requirements struct {
	Tags, PreferredTags []string
	Inputs, Outputs     []string

	Streaming, Conversation, Tools, Coordination bool
}

// Score is 0 unless c meets the requirements. Then it is 1, plus the share of the preferred tags
// that c holds.
func (r Requirements) Score(c Capabilities) float64 {
	met := held(r.Tags, c.Tags) == len(r.Tags) &&
		held(r.Inputs, c.Inputs) == len(r.Inputs) &&
		held(r.Outputs, c.Outputs) == len(r.Outputs) &&
		(c.Streaming || !r.Streaming) && (c.Conversation || !r.Conversation) &&
		(c.Tools || !r.Tools) && (c.Coordination || !r.Coordination)
	if !met {
		return 0
	}
	return 1 + float64(held(r.PreferredTags, c.Tags))/float64(max(1, len(r.PreferredTags)))
}

func held(wanted, have []string) (n int) {
	for _, w := range wanted {
		if slices.Contains(have, w) {
			n++
		}
	}
	return n
}
