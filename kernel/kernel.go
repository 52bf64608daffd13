// Package kernel owns agents, sessions and tools, and holds each operation on them once.
// Front ends call an operation for a [Caller], and render the events that it emits.
package kernel

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"sync"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/spec"
	"mofa/kernel/tool"
)

// Version is MoFA's version.
const Version = "0.1.0"

// DefaultAgent is the agent that a caller starts with.
const DefaultAgent = "default"

// Config is what a kernel is handed.
type Config struct {
	Models llm.Source
	// OpenStore opens the store in a file, or a new one in memory for "".
	OpenStore func(path string) (session.Store, error)
	Tools     []*tool.Tool
	Servers   Servers
	// Python runs the Python of every caller that brings none of its own.
	Python Python
	// Forget, when set, erases what a front end keeps of a session in a store's folder.
	Forget func(home string, erased *session.Session) error
}

// Kernel is safe for concurrent use.
type Kernel struct {
	config Config
	vaults vaults
	agents agent.Registry
	tools  tool.Registry
	stores stores
	queues queues
	files  recordingFiles

	mu sync.Mutex
	// variables wait here until Python runs.
	variables map[string]json.RawMessage
}

// New returns a kernel with the default agent. It opens no file and starts no process.
func New(config Config) *Kernel {
	k := &Kernel{config: config, stores: stores{open: config.OpenStore}, variables: map[string]json.RawMessage{}}
	k.tools.Add(config.Tools...)
	k.tools.Add(k.pythonTool())
	k.agents.Register(k.start(&spec.Agent{ID: DefaultAgent}))
	return k
}

// Close shuts the agents down, ends the MCP servers and closes the stores.
func (k *Kernel) Close() error {
	var errs []error
	for _, runner := range k.agents.Find(agent.Requirements{}) {
		errs = append(errs, runner.Shutdown())
	}
	if k.config.Servers != nil {
		errs = append(errs, k.config.Servers.Close())
	}
	return errors.Join(append(errs, k.stores.close())...)
}

// Stream is how a front end runs operations. It yields their events and their error, with every
// secret masked. The context of work carries the caller's [tool.Site]. c serves this one stream.
func (k *Kernel) Stream(ctx context.Context, c *Caller, work func(context.Context) error) iter.Seq2[agent.Event, error] {
	return agent.Stream(ctx, func(ctx context.Context) error {
		return k.shielded(ctx, c, func(ctx context.Context) error { return work(k.enter(ctx, c)) })
	})
}

// Models returns the kernel's source of models.
func (k *Kernel) Models() llm.Source { return k.config.Models }
