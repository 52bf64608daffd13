// Package mcp offers the tools of Model Context Protocol servers, over stdio or HTTP.
package mcp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// startTimeout leaves npx or uvx time to download a server.
const startTimeout = 2 * time.Minute

// Servers owns a kernel's servers, by name. It is safe for concurrent use.
type Servers struct {
	life         context.Context // ends with Close
	end          context.CancelFunc
	startTimeout time.Duration

	mu          sync.Mutex
	byName      map[string]*server
	connections sync.WaitGroup // added to under mu, while life lasts
}

// New returns an empty set of servers. It starts nothing.
func New() *Servers {
	life, end := context.WithCancel(context.Background())
	return &Servers{life: life, end: end, startTimeout: startTimeout, byName: map[string]*server{}}
}

// Start runs a command as a server, or connects to one if the command is a single http(s) URL, and returns
// its tools, named SERVER_TOOL. It takes the directory and variables from ctx's [tool.Environment], and the
// server outlives ctx. It replaces any server of that name, whose tools go on working if Start fails.
func (s *Servers) Start(ctx context.Context, name string, command []string) ([]*tool.Tool, error) {
	var e entry
	switch {
	case len(command) == 1 && isWebURL(command[0]):
		e.URL = command[0]
	case len(command) > 0:
		e.Command, e.Args = command[0], command[1:]
	}
	tools, err := s.start(ctx, map[string]entry{name: e})
	return tools[name], err
}

// Load starts, side by side, every enabled server in a configuration file's content. The tools of
// those that started are returned, by server, beside the error for those that did not.
func (s *Servers) Load(ctx context.Context, config []byte) (map[string][]*tool.Tool, error) {
	entries, err := parseConfig(config)
	if err != nil {
		return nil, agent.ConfigError.Errorf("the MCP configuration cannot be read: %w", err)
	}
	return s.start(ctx, entries)
}

func (s *Servers) start(ctx context.Context, entries map[string]entry) (map[string][]*tool.Tool, error) {
	names := slices.Sorted(maps.Keys(entries))
	servers, failures := make([]*server, len(names)), make([]error, len(names))
	var starting sync.WaitGroup
	for i, name := range names {
		starting.Go(func() { servers[i], failures[i] = s.open(ctx, name, entries[name]) })
	}
	starting.Wait()

	// Tools are named in a fixed order, so that the same servers always give the same names.
	tools := map[string][]*tool.Tool{}
	for i, started := range servers {
		if failures[i] == nil {
			tools[names[i]] = s.adopt(started)
		}
	}
	return tools, errors.Join(failures...)
}

// open connects to a server and lists its tools.
func (s *Servers) open(ctx context.Context, name string, e entry) (*server, error) {
	site := tool.EnvironmentOf(ctx)
	srv := &server{owner: s, name: name, secrets: site.Secrets, turn: make(chan struct{}, 1)}
	var err error
	if srv.target, err = e.resolve(site); err != nil {
		return nil, srv.failure(agent.ConfigError, err)
	}
	s.mu.Lock()
	old := s.byName[name]
	s.mu.Unlock()
	if old != nil {
		old.disconnect() // it may hold a port or a lock that the new one needs
	}
	if err := srv.list(ctx); err != nil {
		srv.retire()
		return nil, srv.failure(agent.ToolError, err)
	}
	return srv, nil
}

// adopt registers a server, replacing any of the same name, and gives its tools unique names.
func (s *Servers) adopt(srv *server) []*tool.Tool {
	s.mu.Lock()
	old := s.byName[srv.name]
	s.byName[srv.name] = srv
	taken := map[string]bool{}
	for _, other := range s.byName {
		for _, t := range other.tools {
			taken[t.Name] = true
		}
	}
	srv.tools = srv.offer(taken)
	s.mu.Unlock()
	if old != nil {
		old.retire()
	}
	return slices.Clone(srv.tools)
}

// Close ends all servers, and waits until their processes are gone.
func (s *Servers) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.connections.Wait()
	return nil
}

// track runs a connection's watcher, which Close will wait for.
func (s *Servers) track(watch func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return errors.New("the kernel is shutting down")
	}
	s.connections.Go(watch)
	return nil
}
