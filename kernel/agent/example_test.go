package agent_test

import (
	"context"
	"fmt"

	"mofa/kernel/agent"
)

type greeter struct{ agent.Base }

func (greeter) Initialize(*agent.Context) error {
	fmt.Println("initializing")
	return nil
}

func (greeter) Execute(_ *agent.Context, in agent.Input) (agent.Output, error) {
	name, ok := in.Content.(agent.Text)
	if !ok {
		name = "World"
	}
	return agent.TextOutput(fmt.Sprintf("Hello, %s! Welcome to MoFA.", name)), nil
}

func (greeter) Shutdown() error {
	fmt.Println("shutting down")
	return nil
}

func ExampleRunAgents() {
	outputs, err := agent.RunAgents(context.Background(), greeter{agent.Base{AgentID: "greeting-001"}},
		agent.TextInput("Alice"), agent.TextInput("Bob"), agent.Input{})
	if err != nil {
		panic(err)
	}
	for _, out := range outputs {
		fmt.Println(out.Text())
	}
	// Output:
	// initializing
	// shutting down
	// Hello, Alice! Welcome to MoFA.
	// Hello, Bob! Welcome to MoFA.
	// Hello, World! Welcome to MoFA.
}

type counter struct{ agent.Base }

func (counter) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	calls, _ := agent.Get[int](ctx, "calls")
	ctx.Set("calls", calls+1)
	return agent.TextOutput(fmt.Sprintf("Hello, %s! You are caller #%d.", in.Text(), calls+1)), nil
}

func ExampleRunner() {
	runner, err := agent.NewRunner(context.Background(), counter{agent.Base{AgentID: "counter"}})
	if err != nil {
		panic(err)
	}
	defer runner.Shutdown() //nolint:errcheck // This agent has nothing to release.
	for _, name := range []string{"Alice", "Bob"} {
		out, _ := runner.Run(context.Background(), agent.TextInput(name))
		fmt.Println(out.Text(), runner.State())
	}
	// Output:
	// Hello, Alice! You are caller #1. Ready
	// Hello, Bob! You are caller #2. Ready
}
