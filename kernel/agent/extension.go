package agent

import (
	"slices"
	"sync"
	"time"
)

// Pauser is an agent that wants to know when it is paused and resumed. Any agent can be paused;
// an error from these methods leaves its state as it was.
type Pauser interface {
	Pause() error
	Resume() error
}

// Message passes between agents.
type Message struct {
	Type        string
	Content     Content
	Attachments []Attachment
	Sender      string
	Recipient   string
	// ID and Time are filled in by [Runner.Send].
	ID   string
	Time time.Time
}

// Messenger is an agent that handles messages separately from tasks. Any other agent gets a message's
// content as an input.
type Messenger interface {
	// HandleMessage returns the reply.
	HandleMessage(ctx *Context, message Message) (Output, error)
	// HandleSignal receives a signal, which needs no reply.
	HandleSignal(ctx *Context, signal Signal) error
}

// Handler does the work of one call.
type Handler func(ctx *Context, in Input) (Output, error)

// Plugin wraps each call of an agent. It may change the input or the output, or refuse the call.
type Plugin interface {
	ID() string
	Around(ctx *Context, in Input, next Handler) (Output, error)
}

// PluginHost is an agent that takes plugins. Embed [Plugins] to become one.
type PluginHost interface {
	RegisterPlugin(plugin Plugin) error
	UnregisterPlugin(id string) bool
	// Wrap returns handler inside the plugins, with the first that was registered outermost.
	Wrap(handler Handler) Handler
}

// Plugins implements [PluginHost]. The zero value is ready.
type Plugins struct {
	mu   sync.Mutex
	list []Plugin
}

// RegisterPlugin adds a plugin, unless its id is taken.
func (p *Plugins) RegisterPlugin(plugin Plugin) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(p.list, func(other Plugin) bool { return other.ID() == plugin.ID() }) {
		return InvalidArgument.Errorf("the agent already has a plugin %q; unregister it first", plugin.ID())
	}
	p.list = append(p.list, plugin)
	return nil
}

// UnregisterPlugin removes a plugin, and reports whether it was there.
func (p *Plugins) UnregisterPlugin(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.list)
	p.list = slices.DeleteFunc(p.list, func(plugin Plugin) bool { return plugin.ID() == id })
	return len(p.list) < before
}

// Wrap implements [PluginHost].
func (p *Plugins) Wrap(handler Handler) Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, plugin := range slices.Backward(p.list) {
		next := handler
		handler = func(ctx *Context, in Input) (Output, error) { return plugin.Around(ctx, in, next) }
	}
	return handler
}
