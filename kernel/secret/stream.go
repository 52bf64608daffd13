package secret

import (
	"slices"
	"strings"
	"sync"

	"mofa/kernel/agent"
)

// harmless is the longest start of a secret that may be shown before it is known whether the rest
// follows. It keeps the last letters of a sentence from being shown after the next tool call.
const harmless = 3

// Events masks a stream of events, whose text may break a secret at any point. It holds back the
// end of a piece for as long as that could be the start of a secret. It is safe for concurrent use.
type Events struct {
	Masker
	// Show gets the masked events.
	Show func(agent.Event)

	mu sync.Mutex
	// open holds the channels whose text so far ends in the start of a secret.
	open []channel
}

// channel is one kind of streamed text, such as the answer or standard error.
type channel struct {
	// kind is an event of the channel with no text.
	kind agent.Event
	// tail is the text that is still undecided, of which the first shown bytes have been shown.
	tail  string
	shown int
}

// Add masks an event, and shows what can be shown of it.
func (e *Events) Add(event agent.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	kind, text := split(event)
	for i := range e.open {
		if c := &e.open[i]; c.kind != kind && len(c.tail) <= harmless {
			e.release(c)
		}
	}
	if kind == nil {
		e.Show(Value(e.Masker, event))
		return
	}
	c := channel{kind: kind}
	if i := slices.IndexFunc(e.open, func(c channel) bool { return c.kind == kind }); i >= 0 {
		c = e.open[i]
		e.open = slices.Delete(e.open, i, i+1)
	}
	list, text := e.Set.List(), c.tail+text
	spans, decided := list.find(text), list.undecided(text)
	for last := len(spans) - 1; last >= 0 && spans[last].end > decided; last-- {
		decided, spans = min(decided, spans[last].start), spans[:last]
	}
	if decided > c.shown {
		e.Show(join(kind, e.replace(text[:decided], c.shown, spans)))
	}
	if decided < len(text) {
		e.open = append(e.open, channel{kind, text[decided:], max(0, c.shown-decided)})
	}
}

// Flush shows all that is held back, since no more of it will come.
func (e *Events) Flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range e.open {
		e.release(&e.open[i])
	}
	e.open = nil
}

func (e *Events) release(c *channel) {
	if c.shown < len(c.tail) {
		e.Show(join(c.kind, e.replace(c.tail, c.shown, e.Set.List().find(c.tail))))
		c.shown = len(c.tail)
	}
}

// undecided returns the offset of the longest suffix of text that is the start of a secret, or len(text).
func (l *List) undecided(text string) int {
	first := len(text)
	for _, e := range l.entries {
		for i := max(0, len(text)-len(e.value)+1); i < first; i++ {
			if text[i] == e.value[0] && strings.HasPrefix(e.value, text[i:]) {
				first = i
			}
		}
	}
	return first
}

// split returns the channel and the text of an event that is a piece of a stream, or else nil.
func split(event agent.Event) (kind agent.Event, text string) {
	switch e := event.(type) {
	case agent.Delta:
		return agent.Delta(""), string(e)
	case agent.Reasoning:
		return agent.Reasoning(""), string(e)
	case agent.Remark:
		return agent.Remark(""), string(e)
	case agent.Draft:
		return agent.Draft(""), string(e)
	case agent.Print:
		return agent.Print{Stream: e.Stream}, e.Text
	}
	return nil, ""
}

func join(kind agent.Event, text string) agent.Event {
	switch kind := kind.(type) {
	case agent.Reasoning:
		return agent.Reasoning(text)
	case agent.Remark:
		return agent.Remark(text)
	case agent.Draft:
		return agent.Draft(text)
	case agent.Print:
		return agent.Print{Stream: kind.Stream, Text: text}
	}
	return agent.Delta(text)
}
