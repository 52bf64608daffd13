package kernel

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
)

// open returns the model that the user has named, or else the session's, or else the default, and
// fills in the setup of l. One that cannot be resolved is [unusable], since a recording may still answer.
func (k *Kernel) open(c *Caller, l *lead) llm.Model {
	choice, last := l.definition.Choice, l.inherited
	setup := session.Setup{Pinned: choice.BaseURL != "", System: l.system()}
	var model llm.Model
	switch named := choice.Model != "" || choice.BaseURL != "" || choice.APIKey != ""; {
	case named:
		model = k.resolve(c, choice)
	case last.IsChoice() && (last.DefaultOf != c.id || c.Cell == nil):
		choice.Model, choice.APIKeyEnv = last.Model, cmp.Or(choice.APIKeyEnv, last.APIKeyEnv)
		model = k.resume(c, choice, last)
		setup.Pinned, setup.Imported, setup.DefaultOf = last.Pinned, last.Imported, last.DefaultOf
	default: // a session that is on this seat's default follows %env, but not a key that was added
		if provider, _, _ := strings.Cut(last.Model, ":"); last.IsChoice() && c.Vars()["MOFA_MODEL"] == "" {
			choice.Model = provider + ":"
		}
		model, setup.DefaultOf = k.resolve(c, choice), c.id
		if model.Info().Name == "" && last.Model == llm.Echo {
			model = k.resolve(c, llm.Choice{Model: llm.Echo})
		}
	}
	info := model.Info()
	setup.Model, setup.BaseURL, setup.APIKeyEnv = info.Name, info.BaseURL, choice.APIKeyEnv
	l.setup = setup
	return model
}

func (k *Kernel) resolve(c *Caller, choice llm.Choice) llm.Model {
	k.noteKeys(c, choice)
	model, err := k.config.Models.Open(choice, c.Vars())
	if err != nil {
		return unusable{Name: choice.Model, Unusable: err}
	}
	return model
}

// resume opens the model of a session at the session's address. An address that came from the
// environment follows its variable only on the same host or onto this machine, as when a port changes.
func (k *Kernel) resume(c *Caller, choice llm.Choice, last session.Setup) llm.Model {
	model := k.resolve(c, choice)
	configured := model.Info().BaseURL
	follows := configured != "" && (hostOf(configured) == hostOf(last.BaseURL) || isLocal(configured))
	if last.BaseURL == "" || last.BaseURL == configured || follows && !last.Pinned {
		return model
	}
	if last.Imported && !isLocal(last.BaseURL) {
		return unusable{Name: last.Model, BaseURL: last.BaseURL, Unusable: agent.ConfigError.Errorf(
			"this session came from a file that puts it on %s at %s, and MoFA contacts no server on a file's word; "+
				"name them with --model and --base-url, or name another model", last.Model, last.BaseURL)}
	}
	choice.BaseURL = last.BaseURL
	return k.resolve(c, choice)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func isLocal(address string) bool {
	host := hostOf(address)
	ip, _ := netip.ParseAddr(host) // a name is no loopback address
	return host == "localhost" || ip.IsLoopback()
}

type unusable llm.Info

func (u unusable) Info() llm.Info { return llm.Info(u) }

func (u unusable) Complete(context.Context, *llm.Request) (llm.Reply, error) {
	return llm.Reply{}, u.Unusable
}

// announceMove tells the user when earlier turns are about to go, for the first time, to a model
// that the agent does not name.
func (k *Kernel) announceMove(ctx context.Context, c *Caller, l *lead, turns []*session.Turn) {
	if len(turns) == 0 || l.definition.Model != "" || l.definition.BaseURL != "" {
		return
	}
	k.open(c, l)
	from := ""
	for _, t := range slices.Backward(turns) {
		if t.Setup.Model == l.setup.Model && hostOf(t.Setup.BaseURL) == hostOf(l.setup.BaseURL) {
			return
		}
		if from == "" && t.Setup.IsChoice() {
			from = describeSetup(t.Setup)
		}
	}
	if from != "" && l.setup.IsChoice() {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("This conversation moves from %s to %s.", from, describeSetup(l.setup))))
	}
}

func describeSetup(setup session.Setup) string {
	if setup.BaseURL == "" {
		return setup.Model
	}
	return setup.Model + " at " + hostOf(setup.BaseURL)
}
