package kernel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/secret"
	"mofa/kernel/session"
	"mofa/kernel/tool"
)

// Secrets are masked at three boundaries, and nowhere else: in a request to a model, in what is
// stored or exported, and in what a front end gets. Inside those, tools and agents have the true values.

// maxVaults is how many users' secrets are remembered at least, and half of how many at most.
// Every call adds those that it can use again.
const maxVaults = 4096

// vaults keep each user's secrets apart from the others'.
type vaults struct {
	mu            sync.Mutex
	recent, older map[session.Scope]*secret.Set
}

func (v *vaults) of(scope session.Scope) *secret.Set {
	v.mu.Lock()
	defer v.mu.Unlock()
	if set := v.recent[scope]; set != nil {
		return set
	}
	set := v.older[scope]
	if set == nil {
		set = &secret.Set{}
	}
	if v.recent == nil || len(v.recent) >= maxVaults {
		v.older, v.recent = v.recent, map[session.Scope]*secret.Set{}
	}
	v.recent[scope] = set
	return set
}

// Secrets returns the values that are kept out of the caller's sight.
func (k *Kernel) Secrets(c *Caller) *secret.Set { return k.masking(c).secrets }

// masking is the state of the three boundaries for one operation.
type masking struct {
	secrets *secret.Set
	notify  func(agent.Event)
	// modelSawMask says that a model has been sent, or has had replayed, a masked message.
	modelSawMask *atomic.Bool

	mu sync.Mutex
	// told has the names of the secrets whose masking the user has heard of, and untold the others,
	// with where they were masked.
	told   map[string]bool
	untold map[string]string
}

// masking returns that of the caller's operation. Outside one, its notices go nowhere.
func (k *Kernel) masking(c *Caller) *masking {
	if c.masking != nil {
		return c.masking
	}
	return k.newMasking(c, func(agent.Event) {})
}

func (k *Kernel) newMasking(c *Caller, notify func(agent.Event)) *masking {
	m := &masking{secrets: k.vaults.of(c.Scope), notify: notify, modelSawMask: new(atomic.Bool)}
	vars := c.Vars()
	m.secrets.AddFrom(vars)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.confided {
		m.secrets.AddPassword(name, vars[name])
	}
	return m
}

// forModel tells the user at once, since the answer may suffer.
func (m *masking) forModel() secret.Masker {
	return secret.Masker{Set: m.secrets, Found: func(name string) {
		m.modelSawMask.Store(true)
		m.tell(name, "what the model was sent")
	}}
}

func (m *masking) forStore() secret.Masker { return m.tellingLater("what was saved") }

func (m *masking) forUser() secret.Masker { return m.tellingLater("the output") }

// tellingLater returns a masker whose notices wait for the end of the operation, so that they do
// not break up its output.
func (m *masking) tellingLater(where string) secret.Masker {
	return secret.Masker{Set: m.secrets, Found: func(name string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.untold == nil {
			m.untold = map[string]string{}
		}
		if m.untold[name] == "" {
			m.untold[name] = where
		}
	}}
}

func (m *masking) tell(name, where string) {
	m.mu.Lock()
	told := m.told[name]
	if m.told == nil {
		m.told = map[string]bool{}
	}
	m.told[name] = true
	m.mu.Unlock()
	if !told {
		m.notify(agent.Notice(fmt.Sprintf("The secret in %s was replaced by %s in %s.", name, secret.Masked, where)))
	}
}

func (m *masking) tellTheRest() {
	m.mu.Lock()
	untold := m.untold
	m.untold = nil
	m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(untold)) {
		m.tell(name, untold[name])
	}
}

// shielded runs work with the front end's boundary around its events, its questions and its error.
func (k *Kernel) shielded(ctx context.Context, c *Caller, work func(context.Context) error) error {
	events := &secret.Events{Show: agent.Listener(ctx)}
	m := k.newMasking(c, events.Add)
	if above := CallerOf(ctx); above != nil { // a tool may hand this operation's answer to another model
		m.modelSawMask = k.masking(above).modelSawMask
	}
	c.masking, events.Masker = m, m.forUser()
	if ask := c.Ask; ask != nil {
		c.Ask = func(ctx context.Context, prompt string, hidden bool) (string, error) {
			return ask(ctx, events.Text(prompt), hidden)
		}
	}
	settle := func() {
		events.Flush()
		m.tellTheRest()
	}
	defer settle()
	return maskError(events.Masker, work(agent.WithListener(ctx, func(event agent.Event) {
		if _, done := event.(agent.Done); done {
			settle()
		}
		events.Add(event)
	})))
}

// Public returns a result as the caller may see it. Events and errors are masked by [Kernel.Stream].
func Public[T any](k *Kernel, c *Caller, result T) T {
	return secret.Value(k.masking(c).forUser(), result)
}

func maskError(masker secret.Masker, err error) error {
	if exception, ok := errors.AsType[*agent.Exception](err); ok {
		*exception = secret.Value(masker, *exception)
	}
	if err == nil || !masker.Set.Holds(err.Error()) {
		return err
	}
	return &agent.Error{Kind: agent.KindOf(err), Message: masker.Text(err.Error()), Cause: err}
}

// maskedModel is the model's boundary.
type maskedModel struct {
	llm.Model
	*masking
}

func (m maskedModel) Complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	masked, masker := *request, m.forModel()
	masked.System, masked.Messages = masker.Text(request.System), llm.Mask(request.Messages, masker)
	masked.Schema, masked.Tools = masker.JSON(request.Schema), tool.Mask(request.Tools, masker)
	isMasked := func(message *llm.Message) bool { return message != nil && message.Masked }
	masked.Masked = masked.System != request.System || slices.ContainsFunc(masked.Messages, isMasked)
	reply, err := m.Model.Complete(ctx, &masked)
	if masked.Masked || isMasked(reply.Message) {
		m.modelSawMask.Store(true)
	}
	return reply, err
}

// noteKeys adds the key of a model to the caller's secrets, whatever its variable is called.
func (k *Kernel) noteKeys(c *Caller, choice llm.Choice) {
	if choice.APIKey != "" {
		k.Secrets(c).AddKey("api_key", choice.APIKey)
	}
	if choice.APIKeyEnv != "" {
		k.Secrets(c).AddKey(choice.APIKeyEnv, c.Vars()[choice.APIKeyEnv])
	}
}
