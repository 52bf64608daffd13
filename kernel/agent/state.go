package agent

import "slices"

// State is a stage of an agent's lifecycle. Its [Runner] owns it.
type State string

// The states of an agent.
const (
	Created      State = "Created"
	Initializing State = "Initializing"
	Ready        State = "Ready"
	Running      State = "Running"
	Executing    State = "Executing"
	Paused       State = "Paused"
	Interrupted  State = "Interrupted"
	ShuttingDown State = "ShuttingDown"
	Shutdown     State = "Shutdown"
	Failed       State = "Failed"
	Errored      State = "Error"
	Destroyed    State = "Destroyed"
)

// CanBecome reports whether an agent may move from s to next.
func (s State) CanBecome(next State) bool {
	oneOf := func(states ...State) bool { return slices.Contains(states, next) }
	switch s {
	case Created:
		return oneOf(Initializing, ShuttingDown)
	case Initializing:
		return oneOf(Ready, Errored, Failed, ShuttingDown)
	case Ready:
		return oneOf(Executing, Running, Paused, ShuttingDown)
	case Running:
		return oneOf(Executing, Paused, Errored, Failed, ShuttingDown)
	case Executing:
		return oneOf(Ready, Paused, Interrupted, Errored, Failed, ShuttingDown)
	case Paused:
		return oneOf(Ready, Executing, ShuttingDown)
	case Interrupted:
		return oneOf(Ready, ShuttingDown)
	case ShuttingDown:
		return oneOf(Shutdown)
	case Failed, Errored:
		return oneOf(ShuttingDown, Shutdown)
	}
	return false
}

// IsActive reports whether an agent in this state takes calls.
func (s State) IsActive() bool { return s == Ready || s == Running || s == Executing }

// IsTerminal reports whether an agent in this state will never take a call again.
func (s State) IsTerminal() bool {
	return s == Shutdown || s == Failed || s == Errored || s == Destroyed
}
