package kernel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/notebook"
	"mofa/kernel/session"
)

// Export writes a session in the format that the file's extension names: .jsonl, .md or .ipynb.
// For a notebook, cells turns the session into the sources of cells that would repeat it.
func (k *Kernel) Export(ctx context.Context, c *Caller, name string, to Destination, cells func([]*session.Turn, *notebook.Export)) error {
	s, err := k.FindSession(c, name)
	if err != nil {
		return err
	}
	// A secret may have become known since the session was stored.
	setup, public := c.setupOf(s, c.seen(s)), *s
	public.Turns = originals(c.seen(s))
	public.Mask(k.masking(c).forStore(), nil)
	turns := public.Turns
	var out bytes.Buffer
	switch strings.ToLower(filepath.Ext(to.Path)) {
	case ".jsonl":
		err = public.WriteJSONL(&out, turns, setup)
	case ".md", ".markdown":
		out.WriteString("# " + s.Name + "\n\n")
		for _, t := range turns {
			out.WriteString(t.Markdown())
		}
	case ".ipynb":
		var export notebook.Export
		cells(turns, &export)
		err = export.Write(&out)
	default:
		return agent.InvalidArgument.Errorf("cannot tell the format of %s; end its name in .jsonl, .md or .ipynb", to.Path)
	}
	if err != nil {
		return err
	}
	return k.writeBytes(ctx, c, to, out.Bytes())
}

// Import reads a session file into the session that it names, or into name if that is not empty.
// Turns that were there are hidden. It returns the session's name.
func (k *Kernel) Import(ctx context.Context, c *Caller, path, name string) (string, error) {
	var header *session.Session
	var messages []*llm.Message
	err := readFile(c.Path(path), func(r io.Reader) (err error) {
		header, messages, err = session.ReadJSONL(r)
		return err
	})
	if err != nil {
		return "", agent.SessionError.Errorf("nothing was imported from %w", err)
	}
	header.Name = cmp.Or(name, header.Name)
	return header.Name, k.PutSession(ctx, c, header, messages)
}

// PutSession makes a session hold the name, the metadata and the base of header, and these messages.
// Turns that were there are hidden, unless they say just the same.
func (k *Kernel) PutSession(ctx context.Context, c *Caller, header *session.Session, messages []*llm.Message) error {
	var turns []*session.Turn
	for _, m := range messages {
		if err := session.CheckTime(m.Time); err != nil {
			return agent.InvalidArgument.Errorf("a message's time: %w", err)
		}
		if m.Role == llm.User || turns == nil {
			turns = append(turns, &session.Turn{Time: m.Time})
		}
		last := turns[len(turns)-1]
		last.Messages = append(last.Messages, m)
	}
	messages = llm.Mask(messages, k.masking(c).forStore()) // to compare them with what is stored
	return k.updateSession(c, header.Name, func(s *session.Session) error {
		if len(s.Turns) == 0 && !header.Created.IsZero() {
			s.Created = header.Created
		}
		if slices.EqualFunc(session.Dialogue(s.Visible()), messages, func(a, b *llm.Message) bool { return a.Role == b.Role && a.Content == b.Content }) {
			clear(s.Meta)
			maps.Copy(s.Meta, header.Meta)
			s.Base = cmp.Or(s.Base, header.Base)
		} else {
			c.replace(ctx, s, header, turns)
		}
		return nil
	})
}

// OpenStorage opens the folder that is the caller's store, and takes in the session files that
// upstream MoFA left below it. Each is taken in once, and never changed.
func (k *Kernel) OpenStorage(ctx context.Context, c *Caller) error {
	store, err := k.store(c)
	if err != nil {
		return err
	}
	dir := filepath.Join(c.Path(c.Store), "sessions")
	entries, _ := os.ReadDir(dir) // most folders have none
	var faults []error
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		fact := "imported:" + entry.Name()
		done, err := store.Fact(c.scope(), fact)
		if err == nil && done == "" {
			if _, err = k.Import(ctx, c, filepath.Join(dir, entry.Name()), ""); err == nil {
				err = store.SetFact(c.scope(), fact, "yes")
			}
		}
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return agent.SessionError.Errorf("%w\nMend that file or move it away, and open the folder again", err)
	}
	return nil
}
