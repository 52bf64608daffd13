// Command greeter serves an agent of its own as a Jupyter kernel, a REPL and a command line.
package main

import (
	"fmt"

	"mofa/app"
	"mofa/kernel/agent"
)

type greeter struct{ agent.Base }

func (greeter) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	calls, _ := agent.Get[int](ctx, "calls")
	ctx.Set("calls", calls+1)
	return agent.TextOutput(fmt.Sprintf("Hello, %s! You are caller #%d.", in.Text(), calls+1)), nil
}

func main() { app.Main(greeter{agent.Base{AgentID: "greeter"}}) }
