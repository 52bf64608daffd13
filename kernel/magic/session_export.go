package magic

import (
	"cmp"
	"slices"
	"strings"

	"mofa/kernel"
	"mofa/kernel/llm"
	"mofa/kernel/notebook"
	"mofa/kernel/session"
)

// writeCells adds the cells that would hold a conversation again: one for each prompt, and one
// that defines the agent wherever its model or its system prompt changes.
func writeCells(k *kernel.Kernel, turns []*session.Turn, export *notebook.Export) {
	var tools []string
	for _, m := range session.Messages(turns) {
		if t := k.Tools().Get(m.Tool); t != nil && t.Source == "built-in" && !slices.Contains(tools, m.Tool) {
			tools = append(tools, m.Tool)
		}
	}
	current := ""
	for _, turn := range turns {
		if cell := agentCell(turn, tools); cell != current && turn.Setup.Model != "" {
			current = cell
			export.Code(cell, "")
		}
		if first, last := turn.Messages[0], turn.Messages[len(turn.Messages)-1]; first.Role == llm.User {
			reply := ""
			if last.Role == llm.Assistant {
				reply = last.Content
			}
			export.Code(promptCell(first), reply)
		}
	}
}

func agentCell(turn *session.Turn, tools []string) string {
	setup := turn.Setup
	line := "%%agent " + quoted(cmp.Or(turn.Agent, kernel.DefaultAgent)) + " --model " + quoted(setup.Model)
	if setup.Pinned {
		line += " --base-url " + quoted(setup.BaseURL)
	}
	if setup.APIKeyEnv != "" {
		line += " --api-key-env " + quoted(setup.APIKeyEnv)
	}
	if len(tools) > 0 {
		line += " --tools " + strings.Join(tools, ",")
	}
	return joinText("\n", line, setup.System)
}

// promptCell returns a cell that sends a prompt, even one that looks like a magic or like parameters.
func promptCell(prompt *llm.Message) string {
	line := "%%chat"
	for _, file := range prompt.Attachments {
		line += " --attach " + quoted(file.Name)
	}
	_, notParameters := parseParameters(prompt.Content)
	if start := strings.TrimSpace(prompt.Content); line == "%%chat" && !strings.HasPrefix(start, "%") && notParameters != nil {
		return prompt.Content
	}
	return line + "\n" + prompt.Content
}
