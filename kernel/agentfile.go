package kernel

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/spec"
)

// ReadAgent reads a definition from an agent.yml. Every failure is a ConfigError.
func (k *Kernel) ReadAgent(ctx context.Context, c *Caller, path string) (*spec.Agent, error) {
	text, err := c.ReadFile(path, spec.MaxFileSize)
	if err != nil {
		return nil, agent.ConfigError.Errorf("%w", err)
	}
	definition, unused, err := spec.Read(string(text), c.Vars())
	if err != nil {
		return nil, agent.ConfigError.Errorf("%s: %w", path, err)
	}
	if setting, _ := c.Replay(); definition.APIKeyEnv != "" && c.Vars()[definition.APIKeyEnv] == "" && !setting.Replays() {
		return nil, agent.ConfigError.Errorf("%s: llm.api_key needs the variable %s, which is not set", path, definition.APIKeyEnv)
	}
	k.noteKeys(c, definition.Choice)
	if len(unused) > 0 {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("%s has settings that have no effect in MoFA: %s.", path, strings.Join(unused, ", "))))
	}
	definition.Tools = slices.DeleteFunc(definition.Tools, func(name string) bool {
		_, err := k.toolsNamed(name)
		if err != nil {
			agent.Emit(ctx, agent.Notice(fmt.Sprintf("%s names the tool %s, which is not defined here; the agent goes without it.", path, name)))
		}
		return err != nil
	})
	return definition, nil
}

// SaveAgent writes the current agent as an agent.yml, with the name of its key's variable and
// never the key.
func (k *Kernel) SaveAgent(ctx context.Context, c *Caller, to Destination) error {
	runner, err := k.Runner(c, spec.Ref{})
	if err != nil {
		return err
	}
	definition := Definition(runner)
	if definition == nil || len(definition.OwnTools)+len(definition.Helpers) > 0 ||
		slices.ContainsFunc(definition.Members, func(member spec.Ref) bool { return member.Name == "" }) {
		return agent.InvalidArgument.Errorf("agent %s holds code of its own, which a file cannot", runner.Agent().ID())
	}
	saved := *definition
	if _, err := k.config.Models.Open(saved.Choice, c.Vars()); err != nil && saved.BaseURL != "" {
		return err // the address may hold a password
	}
	if !saved.IsTeam() {
		saved.Model = k.modelName(c, saved.Choice)
	}
	if saved.APIKey != "" {
		for name, value := range c.Vars() {
			if value == saved.APIKey {
				saved.APIKeyEnv = max(saved.APIKeyEnv, name)
			}
		}
		if saved.APIKeyEnv == "" {
			agent.Emit(ctx, agent.Notice("No variable holds this agent's key, so the file names none; add api_key: ${NAME} to it."))
		}
	}
	file := saved.YAML()
	if k.Secrets(c).Holds(string(file)) {
		return agent.InvalidArgument.Errorf("the settings of %s hold a secret, so nothing was written; take it out of them", saved.ID)
	}
	return k.writeBytes(ctx, c, to, file)
}

// FileAgent returns the agent of an agent.yml as the file now has it. The seat keeps one for each
// file, so that its budget lasts from one prompt to the next.
func (k *Kernel) FileAgent(ctx context.Context, c *Caller, path string) (*agent.Runner, error) {
	definition, err := k.ReadAgent(ctx, c, path)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fileAgents == nil {
		c.fileAgents = map[string]*agent.Runner{}
	}
	key := c.Dir + "\x00" + filepath.Clean(path)
	runner := c.fileAgents[key]
	if runner == nil || runner.Agent().Name() != cmp.Or(definition.Name, definition.ID) {
		runner = k.start(definition)
		c.fileAgents[key] = runner
	}
	runner.Agent().(*defined).redefine(definition)
	return runner, nil
}
