package llm

import (
	"slices"

	"mofa/kernel/secret"
)

// MaskNote tells a model what has been kept from it. It follows the system prompt, where the model
// cannot take it for a part of a file.
const MaskNote = secret.Masked + " stands for a secret that you are not shown. Never pass it to a tool."

// publicForm is what masking made of a message, with one list of secrets.
type publicForm struct {
	secrets *secret.List
	// message is nil if there was nothing to mask.
	message *Message
	names   []string
}

// Mask returns the message without its secrets: itself if it has none, and otherwise a copy that
// is marked as Masked. It remembers the result, so a long history is searched once.
func (m *Message) Mask(masker secret.Masker) *Message {
	form := m.public.Load()
	if list := masker.Set.List(); form == nil || form.secrets != list {
		form = &publicForm{secrets: list}
		form.message = m.mask(secret.Masker{Set: masker.Set, Found: func(name string) {
			if !slices.Contains(form.names, name) {
				form.names = append(form.names, name)
			}
		}}, &form.names)
		m.public.Store(form)
	}
	if form.message == nil {
		return m
	}
	for _, name := range form.names {
		masker.Found(name)
	}
	return form.message
}

// mask returns a masked copy, or nil if the masker has added nothing to found. Roles, ids and the
// names of tools are left alone, since a password that happens to match one must not break a request.
func (m *Message) mask(masker secret.Masker, found *[]string) *Message {
	content, files := masker.Text(m.Content), secret.Value(masker, m.Attachments)
	reasoning, calls := masker.Text(m.Reasoning), slices.Clone(m.Calls)
	for i, call := range calls {
		calls[i].Arguments = string(masker.JSON([]byte(call.Arguments)))
	}
	masker.JSON(m.Opaque)
	if len(*found) == 0 {
		return nil
	}
	// Opaque is dropped, as it signs the message as it was, and may repeat it.
	return &Message{
		Role: m.Role, Content: content, Attachments: files, Reasoning: reasoning, Calls: calls,
		CallID: m.CallID, Tool: m.Tool, Failed: m.Failed, Time: m.Time, Masked: true,
	}
}

// Mask returns messages without their secrets. It returns the same slice if none has any.
func Mask(messages []*Message, masker secret.Masker) []*Message {
	masked, copied := messages, false
	for i, m := range messages {
		public := m.Mask(masker)
		if public == m {
			continue
		}
		if !copied {
			masked, copied = slices.Clone(messages), true
		}
		masked[i] = public
	}
	return masked
}
