package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/spec"
	"mofa/kernel/tool"
)

// Servers runs MCP servers, in the directory and environment of the context's [tool.Environment].
type Servers interface {
	// Start starts a server, in place of any of that name, and returns its tools.
	Start(ctx context.Context, name string, command []string) ([]*tool.Tool, error)
	// Load starts those of a configuration file, and returns the tools of each that did start.
	Load(ctx context.Context, config []byte) (map[string][]*tool.Tool, error)
	Close() error
}

const (
	maxServerConfig = 4 << 20
	// serverSource and a server's name are the source of its tools, and also a name for them all.
	serverSource = "mcp:"
)

// Tools returns the kernel's tools. Registering one gives it to no agent.
func (k *Kernel) Tools() *tool.Registry { return &k.tools }

// Tool returns the tool of a name.
func (k *Kernel) Tool(name string) (*tool.Tool, error) {
	if t := k.tools.Get(name); t != nil {
		return t, nil
	}
	const text = "there is no tool %s; the tools are: %s"
	return nil, agent.ToolError.Errorf(text, name, strings.Join(tool.Names(k.tools.List()), ", "))
}

// GiveTools adds to the current agent's tools. Each name is that of a tool, an MCP server, another agent or a
// function in the caller's Python.
func (k *Kernel) GiveTools(ctx context.Context, c *Caller, names ...string) error {
	if err := k.AdoptFunctions(ctx, c, names); err != nil {
		return err
	}
	return k.give(c, names)
}

// DefineTools runs a cell of Python, and gives the current agent the functions that it defines.
func (k *Kernel) DefineTools(ctx context.Context, c *Caller, code string) error {
	names, err := k.Python(c).Define(ctx, code)
	if err != nil {
		return err
	}
	return k.give(c, names)
}

// AdoptFunctions makes tools of the functions that have these names in the caller's Python. One
// takes the place of a tool of its name, but not of an MCP server or an agent.
func (k *Kernel) AdoptFunctions(ctx context.Context, c *Caller, names []string) error {
	for _, name := range names {
		_, unknown := k.toolsNamed(nil, name)
		if python := k.Python(c).Running(); python != nil && (unknown != nil || k.tools.Get(name) != nil) {
			if _, err := python.Adopt(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// GiveServers gives the current agent the tools of MCP servers, even if a tool or an agent has a server's
// name.
func (k *Kernel) GiveServers(c *Caller, servers []string) error {
	names := make([]string, len(servers))
	for i, server := range servers {
		names[i] = serverSource + server
	}
	return k.give(c, names)
}

func (k *Kernel) give(c *Caller, names []string) error {
	return k.EditAgent(c, "", func(a *spec.Agent) {
		for _, name := range names {
			if !slices.Contains(a.Tools, name) {
				a.Tools = append(slices.Clip(a.Tools), name)
			}
		}
	})
}

// TakeTools takes tools from the current agent. One that it does not have is no error.
func (k *Kernel) TakeTools(c *Caller, names ...string) error {
	named := func(name string) bool { return slices.Contains(names, name) }
	return k.EditAgent(c, "", func(a *spec.Agent) {
		var kept []string
		for _, name := range a.Tools {
			tools, _ := k.toolsNamed(a, name)
			switch each := tool.Names(tools); {
			case named(name) || named(strings.TrimPrefix(name, serverSource)):
			case slices.ContainsFunc(each, named): // one tool of a server
				kept = append(kept, slices.DeleteFunc(each, named)...)
			default:
				kept = append(kept, name)
			}
		}
		a.Tools = kept
	})
}

// AgentTools returns the tools of the current agent.
func (k *Kernel) AgentTools(c *Caller) ([]*tool.Tool, error) {
	runner, err := k.Runner(c, spec.Ref{})
	if err != nil || Definition(runner) == nil {
		return nil, err
	}
	return k.toolsOf(c, Definition(runner))
}

// SetRule says whether the caller's agents may use a tool, a server's tools or a permission.
// A name that is not known yet is kept for the tool that gets it, and reported.
func (k *Kernel) SetRule(c *Caller, name string, rule tool.Rule) (known bool) {
	c.policy.Set(name, rule)
	tools, err := k.toolsNamed(nil, name)
	for _, t := range tools {
		c.policy.Set(t.Name, rule)
	}
	known = err == nil || isPermission(name)
	if !known || len(tools) > 0 && tools[0].Source == serverSource+name {
		c.policy.Set(serverSource+name, rule) // for the tools that a server of that name will bring
	}
	return known
}

func isPermission(name string) bool { return name == tool.HiddenFiles || name == tool.PrivateNetwork }

// Rule returns the client's rule for a tool.
func (s *ClientState) Rule(t *tool.Tool) tool.Rule { return s.policy.Rule(t) }

// CallTool runs a tool as a model would, under the caller's rules. The tool's own failure is
// part of the result.
func (k *Kernel) CallTool(ctx context.Context, t *tool.Tool, arguments string) (agent.ToolUse, error) {
	var value any
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &value); err != nil {
		const text = `the arguments of %s must be JSON, such as {"name": "value"}: %w`
		return agent.ToolUse{}, agent.InvalidArgument.Errorf(text, t.Name, err)
	}
	ctx = tool.Unannounced(ctx)
	batch, err := tool.RunAll(ctx, []*tool.Tool{t}, []tool.Call{{ID: "call", Name: t.Name, Arguments: arguments}})
	return batch.Uses[0], err
}

// StartServer starts an MCP server and registers its tools.
func (k *Kernel) StartServer(ctx context.Context, name string, command []string) error {
	tools, err := k.config.Servers.Start(ctx, name, command)
	if err == nil {
		k.replaceServerTools(name, tools)
	}
	return err
}

// LoadServers starts the MCP servers of a file, and returns the names of those that did start.
func (k *Kernel) LoadServers(ctx context.Context, c *Caller, path string) ([]string, error) {
	config, err := k.Files(c).ReadFile(path, maxServerConfig)
	if err != nil {
		return nil, err
	}
	started, err := k.config.Servers.Load(ctx, config)
	for name, tools := range started {
		k.replaceServerTools(name, tools)
	}
	return slices.Sorted(maps.Keys(started)), err
}

func (k *Kernel) replaceServerTools(server string, tools []*tool.Tool) {
	k.tools.Remove(k.ServerTools(server)...)
	for _, t := range tools {
		// A tool with the name of another tool or of a permission would inherit its rule.
		if k.tools.Get(t.Name) != nil || isPermission(t.Name) {
			renamed := *t
			renamed.Name, t = toolName("mcp_"+t.Name), &renamed
		}
		k.tools.Add(t)
	}
}

// ServerTools returns the tools of an MCP server.
func (k *Kernel) ServerTools(server string) []*tool.Tool {
	source := serverSource + strings.TrimPrefix(server, serverSource)
	return slices.DeleteFunc(k.tools.List(), func(t *tool.Tool) bool { return t.Source != source })
}

// toolsOf returns the tools of a definition. A tool of the kernel that is named twice counts once, and
// any other two of one name are an error.
func (k *Kernel) toolsOf(c *Caller, definition *spec.Agent) ([]*tool.Tool, error) {
	var shared []*tool.Tool
	for _, name := range definition.Tools {
		named, err := k.toolsNamed(definition, name)
		if err != nil {
			return nil, err
		}
		for _, t := range named {
			if !slices.ContainsFunc(shared, func(other *tool.Tool) bool { return other.Name == t.Name }) {
				shared = append(shared, t)
			}
		}
	}
	tools := slices.Concat(definition.OwnTools, shared)
	for _, ref := range definition.Helpers {
		runner, err := k.Runner(c, ref)
		if err != nil {
			return nil, err
		}
		tools = append(tools, agentTool(runner))
	}
	taken := make(map[string]bool, len(tools))
	for _, t := range tools {
		if taken[t.Name] {
			return nil, agent.InvalidArgument.Errorf("the agent has two tools named %s; give one another name", t.Name)
		}
		taken[t.Name] = true
	}
	return tools, nil
}

// toolsNamed returns what a name among a definition's tools means: an agent that its file brings, or
// else a tool, the tools of an MCP server or an agent of the kernel. d may be nil.
func (k *Kernel) toolsNamed(d *spec.Agent, name string) ([]*tool.Tool, error) {
	if ref, isAgent := k.agentNamed(d, name); isAgent {
		runner, err := k.Runner(nil, ref)
		if err != nil {
			return nil, err
		}
		return []*tool.Tool{agentTool(runner)}, nil
	}
	t, missing := k.Tool(name)
	if missing == nil {
		return []*tool.Tool{t}, nil
	}
	if tools := k.ServerTools(name); len(tools) > 0 {
		return tools, nil
	}
	return nil, missing
}
