package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mofa/kernel/agent"
	"mofa/kernel/secret"
	"mofa/kernel/tool"
)

// maxTools bounds a server's list, which a faulty cursor could make endless.
const maxTools = 2000

// server is a named server. It connects again whenever its connection has ended.
type server struct {
	owner   *Servers
	name    string
	target  target
	secrets *secret.Set
	listed  []*sdk.Tool
	tools   []*tool.Tool // guarded by owner.mu

	turn    chan struct{} // held while connecting, and while cancelled calls are checked
	current atomic.Pointer[connection]
	retired atomic.Bool
}

// acquire returns a live connection, which the caller must release.
func (s *server) acquire(ctx context.Context) (*connection, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if !s.retired.Load() {
		old := s.current.Load()
		if old != nil && old.acquire() {
			return old, nil
		}
		if old != nil && old.child != nil && !old.endReported.Swap(true) {
			agent.Emit(ctx, agent.Notice("MCP server "+s.name+" has ended, and starts again without its state."))
		}
		c, err := s.connect(ctx)
		if err != nil {
			return nil, err
		}
		s.current.Store(c)
		if !s.retired.Load() {
			return c, nil
		}
		s.disconnect()
	}
	return nil, errors.New("it has been replaced; add the new server's tools to the agent")
}

// disconnect ends the connection, if there is one, and waits for that.
func (s *server) disconnect() {
	if c := s.current.Load(); c != nil {
		c.close()
	}
}

// retire disconnects for good.
func (s *server) retire() {
	s.retired.Store(true)
	s.disconnect()
}

func (s *server) list(ctx context.Context) error {
	c, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.release(ctx, c)
	if offered := c.session.InitializeResult().Capabilities; offered == nil || offered.Tools == nil {
		return nil
	}
	return c.within(ctx, s.owner.startTimeout, func() error {
		for t, err := range c.session.Tools(c.life, nil) {
			if err != nil {
				return err
			}
			s.listed = append(s.listed, t)
			if len(s.listed) > maxTools {
				return fmt.Errorf("it lists more than %d tools", maxTools)
			}
		}
		return nil
	})
}

func (s *server) call(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	params := sdk.CallToolParams{Name: name, Arguments: args}
	result, err := s.send(ctx, params)
	if errors.Is(err, sdk.ErrSessionMissing) { // the server has restarted, so the call never ran
		result, err = s.send(ctx, params)
	}
	if err != nil {
		return tool.Result{}, s.failure(agent.ToolError, err)
	}
	return convert(name, result)
}

func (s *server) send(ctx context.Context, params sdk.CallToolParams) (*sdk.CallToolResult, error) {
	c, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	// This cannot wait for the call to return, which a server that has stopped reading would prevent.
	began, abandoned := time.Now(), make(chan struct{})
	abandon := func() {
		defer close(abandoned)
		if c.child != nil {
			c.abandon(began)
		}
		s.release(ctx, c)
	}
	finished := context.AfterFunc(ctx, abandon)
	result, err := c.session.CallTool(ctx, &params) // which sends the cancellation when ctx ends
	if !finished() {
		<-abandoned
		return nil, ctx.Err()
	}
	if err != nil && ctx.Err() != nil { // the call saw the end of ctx before AfterFunc did
		abandon()
		return nil, ctx.Err()
	}
	s.release(ctx, c)
	_, answered := errors.AsType[*jsonrpc.Error](err)
	switch {
	case errors.Is(err, sdk.ErrSessionMissing):
		c.close()
	case err != nil && !answered && c.lost():
		c.endReported.Store(true)
		return nil, fmt.Errorf("the call may have had effects, and the next one starts the server again: %w",
			c.explain(err))
	}
	return result, err
}

// failure names the server, and keeps keys out of the message.
func (s *server) failure(kind agent.Kind, err error) error {
	return &agent.Error{Kind: kind, Message: fmt.Sprintf("MCP server %s: %v", s.name, err), Cause: err}
}
