package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
)

type message struct {
	*llm.Message
	Timestamp string `json:"timestamp"`
}

// dialogue is a whole session, as it is copied from one store to another.
type dialogue struct {
	Meta     map[string]json.RawMessage `json:"meta"`
	Messages []message                  `json:"messages"`
	// Base names the session's model, which goes with it.
	Base session.Setup `json:"base,omitzero"`
}

func (x *call) sessions() *session.Manager { return x.Kernel.Sessions(x.caller) }

// useSession acts on the session that the request names, or on its store.
func useSession(ctx context.Context, x *call, args struct{ Do, Key, Value string }) (any, error) {
	sessions, name := x.sessions(), x.Session
	switch args.Do {
	case "open":
		return nil, sessions.ImportFolder(ctx)
	case "list":
		summaries, err := sessions.List(0)
		names := make([]string, len(summaries))
		for i, summary := range summaries {
			names[i] = summary.Name
		}
		return names, err
	case "exists":
		s, err := sessions.Load(name)
		return s != nil, err
	case "ensure":
		_, err := sessions.Open(name)
		return nil, err
	case "read":
		return x.readSession()
	case "copy":
		return x.copySession()
	case "add":
		return nil, sessions.AddMessage(name, args.Key, args.Value)
	case "get":
		s, err := sessions.Load(name)
		if s == nil || s.Meta[args.Key] == nil {
			return nil, err
		}
		return string(s.Meta[args.Key]), nil
	case "set":
		return nil, sessions.SetMeta(name, args.Key, args.Value)
	case "hide":
		return sessions.StartOver(name, true)
	case "clear", "delete":
		return sessions.Erase(ctx, name, args.Do == "clear")
	}
	return nil, agent.InvalidArgument.Errorf("a session cannot %.40q", args.Do)
}

func (x *call) readSession() (any, error) {
	d := dialogue{Messages: []message{}}
	s, err := x.sessions().Load(x.Session)
	if s == nil {
		return d, err
	}
	d.Meta = s.Meta
	for _, m := range session.Dialogue(x.sessions().Originals(s)) {
		d.Messages = append(d.Messages, stamped(&llm.Message{Role: m.Role, Content: m.Content}, m.Time))
	}
	return d, err
}

// copySession is like readSession, but with all that a model gets: attachments, calls and their results.
func (x *call) copySession() (any, error) {
	d := dialogue{Messages: []message{}}
	s, err := x.sessions().Load(x.Session)
	if s == nil {
		return d, err
	}
	d.Meta, d.Base = s.Meta, s.Setup(s.Visible(), session.Reader{Owns: func(*session.Turn) bool { return false }})
	d.Base.System = "" // that belongs to the agent
	for _, t := range s.Visible() {
		if t.Covers != nil {
			continue // the turns that it sums up are copied
		}
		for _, m := range t.Messages {
			d.Messages = append(d.Messages, stamped(m, cmp.Or(m.Time, t.Time)))
		}
	}
	return d, nil
}

func stamped(m *llm.Message, at time.Time) message {
	return message{m, at.UTC().Format("2006-01-02T15:04:05.000000-07:00")}
}

func putSession(ctx context.Context, x *call, d dialogue) (any, error) {
	messages := make([]*llm.Message, len(d.Messages))
	for i, m := range d.Messages {
		at, err := time.Parse(time.RFC3339, m.Timestamp)
		if err != nil || m.Message == nil {
			return nil, agent.InvalidArgument.Errorf("message %d needs a role and a time in RFC 3339", i+1)
		}
		m.Time, messages[i] = at, m.Message
	}
	header := &session.Session{Name: x.Session, Meta: d.Meta, Base: d.Base}
	return nil, x.sessions().Put(ctx, header, messages)
}
