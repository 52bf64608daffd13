// Package provider resolves a user's choice of model and their environment to an adapter. One table holds
// the differences between providers.
package provider

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
	"mofa/kernel/env"
	"mofa/kernel/llm"
	"mofa/kernel/llm/anthropic"
	"mofa/kernel/llm/echo"
	"mofa/kernel/llm/openai"
	"mofa/kernel/llm/wire"
)

const ollamaPort = "11434"

// New returns the source of every built-in provider's models.
func New() llm.Source { return &source{} }

type source struct {
	listings sync.Map // a provider's address and key, to its latest listing
}

func (*source) Open(choice llm.Choice, vars env.Vars) (llm.Model, error) {
	full, err := chosenName(choice, vars)
	if err != nil {
		return nil, err
	}
	if full == llm.Echo {
		return echo.Model{}, nil
	}
	p, name, named := split(full)
	e, err := p.endpoint(choice, vars)
	if err != nil {
		return nil, err
	}
	if !named {
		if err := checkBareName(full, e.About.BaseURL == ""); err != nil {
			return nil, err
		}
	}
	e.Model = cmp.Or(name, setting(vars, p.prefix+"_MODEL"), setting(vars, p.otherModel), p.model)
	if e.Model == "" {
		return nil, agent.ConfigError.Errorf("%s has no default model: write %[1]s:NAME, or set %s",
			p.name, p.otherModel)
	}
	e.About.Name = p.name + ":" + e.Model
	return p.adapter(e)
}

// otherProviders are well-known providers that are not in the table. No model's name starts with one of them.
var otherProviders = []string{
	"bedrock", "claude", "google", "groq", "llamacpp", "lmstudio", "together", "vertex", "vllm", "xai",
}

// checkBareName refuses a model with no provider that was probably meant to have one, since its
// prompts would go to OpenAI's address.
func checkBareName(name string, ownHost bool) error {
	prefix, _, cut := cutName(name)
	lower := strings.ToLower(prefix)
	near := textfmt.Nearest(lower, append(names(), "local", llm.Echo), 1+len(lower)/8)
	// On OpenAI's own host, only a fine-tuned model has a colon in its name, and none a slash.
	foreign := cut && ownHost && prefix != "ft" ||
		slices.Contains(otherProviders, lower) && strings.HasPrefix(name, prefix+":")
	switch {
	case near != "":
		return agent.ConfigError.Errorf(
			"there is no provider %q (did you mean %s?); if that is a part of the model's name, write openai:%s",
			prefix, near, name)
	case foreign:
		return agent.ConfigError.Errorf("there is no provider %q; write the model as PROVIDER:NAME, with one of %s",
			prefix, strings.Join(names(), ", "))
	}
	return nil
}

// chosenName returns the model that a choice names, or else the default.
func chosenName(choice llm.Choice, vars env.Vars) (string, error) {
	name, preferred := strings.TrimSpace(choice.Model), setting(vars, "MOFA_MODEL")
	switch {
	case name != "":
		return name, nil
	case choice.BaseURL != "":
		return "compatible:", nil
	case preferred != "":
		return preferred, nil
	// A key that was given must not go to whichever provider happens to be set up.
	case choice.APIKey != "" || choice.APIKeyEnv != "" || setting(vars, "OPENAI_BASE_URL") != "":
		return "openai:", nil
	}
	for i := range providers {
		if p := &providers[i]; p.keyVariable(vars) != "" {
			return p.name + ":", nil
		}
	}
	return "", agent.ConfigError.Errorf(`no model is set up. Do one of these:
  set a key: OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY or DEEPSEEK_API_KEY ` +
		`(in a cell: %%env ask NAME)
  name a model with --model or MOFA_MODEL, such as ollama:llama3.2
  point OPENAI_BASE_URL at any OpenAI-compatible server
  try things out with --model echo, which repeats the prompt`)
}

// split returns the provider of a model and the rest of its name. A bare name is OpenAI's.
func split(full string) (p *provider, name string, named bool) {
	prefix, name, _ := cutName(full)
	prefix = strings.ToLower(prefix)
	if prefix == "local" {
		prefix = "compatible"
	}
	for i := range providers {
		if providers[i].name == prefix {
			return &providers[i], name, true
		}
	}
	return &providers[0], full, false
}

func cutName(full string) (prefix, rest string, found bool) {
	if i := strings.IndexAny(full, ":/"); i >= 0 {
		return full[:i], full[i+1:], true
	}
	return full, "", false
}

func names() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.name
	}
	return names
}

func setting(vars env.Vars, name string) string { return strings.TrimSpace(vars[name]) }

func (p *provider) adapter(e *wire.Endpoint) (llm.Model, error) {
	api, dialect, current, server := cmp.Or(p.api, chatAPI), p.dialect, p.current, p.name
	if strings.HasSuffix(e.URL, ":"+ollamaPort+"/v1") { // Ollama, under whichever provider's name
		dialect.Truncates, server = true, "ollama"
	}
	if p.responsesHost != "" {
		address, _ := url.Parse(e.URL)
		if strings.HasSuffix(address.Hostname(), p.responsesHost) && !isDeployment(address) {
			api, current = responsesAPI, true
		}
		api = cmp.Or(strings.ToLower(setting(e.Vars, p.prefix+"_API")), api)
		if api != chatAPI && api != responsesAPI {
			return nil, agent.ConfigError.Errorf("%s_API must be %s or %s", p.prefix, chatAPI, responsesAPI)
		}
	}
	styles := []string{server, api, anyAPI}
	if current && api == chatAPI {
		styles = slices.Insert(styles, 1, openAIChatAPI)
	}
	e.API = api
	e.Fields = func(s llm.Settings) (llm.Options, error) { return fieldsOf(e.About.Name, styles, s) }
	switch api {
	case messagesAPI:
		return anthropic.Messages{Endpoint: e}, nil
	case responsesAPI:
		return openai.Responses{Endpoint: e}, nil
	}
	return openai.Chat{Endpoint: e, Dialect: dialect}, nil
}
