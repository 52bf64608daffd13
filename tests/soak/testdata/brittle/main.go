// Command brittle is mofa with an agent that panics on request.
package main

import (
	"strings"
	"sync/atomic"

	"mofa/app"
	"mofa/kernel/agent"
)

type brittle struct {
	agent.Base
	armed atomic.Bool
}

func (b *brittle) Execute(_ *agent.Context, in agent.Input) (agent.Output, error) {
	if strings.Contains(in.Text(), "break") {
		panic("in Execute")
	}
	b.armed.Store(in.Text() == "arm")
	return agent.TextOutput("survived " + in.Text()), nil
}

// Capabilities panics once after the prompt "arm". The kernel calls it outside any run of the
// agent, so it stands for a bug in the kernel itself.
func (b *brittle) Capabilities() agent.Capabilities {
	if b.armed.Swap(false) {
		panic("in Capabilities")
	}
	return b.Base.Capabilities()
}

func main() { app.Main(&brittle{Base: agent.Base{AgentID: "brittle"}}) }
