// Package agent is the contract that every MoFA agent fulfils, and the runtime that drives it.
//
// An [Agent] does the work. A [Runner] owns its state, and hands it a [Context] for each call.
// What happens during a call reaches the user as [Event] values.
package agent

// Agent turns an input into an output. A [Runner] calls Initialize once, Execute for each input,
// and Shutdown once. Calls come one at a time unless the agent's capabilities say Concurrent.
//
// An agent may also be an [Interrupter], a [Pauser], a [Messenger] or a [PluginHost].
type Agent interface {
	// ID is unique in a registry and never changes.
	ID() string
	// Name is for display, and need not be unique.
	Name() string
	Capabilities() Capabilities
	Initialize(ctx *Context) error
	// Execute may return a partial output beside an error.
	Execute(ctx *Context, in Input) (Output, error)
	Shutdown() error
}

// Base implements every method of [Agent] except Execute, for types that embed it.
type Base struct {
	AgentID   string
	AgentName string // default: the id
	Can       Capabilities
}

// ID implements [Agent].
func (b Base) ID() string { return b.AgentID }

// Name implements [Agent].
func (b Base) Name() string {
	if b.AgentName == "" {
		return b.AgentID
	}
	return b.AgentName
}

// Capabilities implements [Agent].
func (b Base) Capabilities() Capabilities { return b.Can }

// Initialize does nothing.
func (Base) Initialize(*Context) error { return nil }

// Shutdown does nothing.
func (Base) Shutdown() error { return nil }
