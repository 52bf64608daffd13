package textfmt

import (
	"slices"
	"strconv"
	"strings"

	"mofa/kernel/agent"
)

// Trace returns a run as a tree, with a line for each step. A width of 0 cuts no line.
func Trace(trace agent.Trace, width int) string {
	const note = 5
	lines := [][note + 1]string{{"", "step", "time", "tokens", "cost", ""}}
	if !trace.HasCosts() {
		lines[0][note-1] = ""
	}
	for i, branch := range Branches(trace.Rows) {
		row := trace.Rows[i]
		step := branch + row.Kind + " " + Line(row.Name)
		lines = append(lines, [...]string{
			strconv.Itoa(row.ID), step, Duration(row.Duration), row.Tokens, row.Cost, Line(row.Note),
		})
	}
	var widths [note]int
	for _, line := range lines {
		for i := range widths {
			widths[i] = max(widths[i], Width(line[i]))
		}
	}
	var text strings.Builder
	text.WriteString(Line(trace.Title))
	for _, line := range lines {
		start := ""
		for i, columnWidth := range widths {
			if columnWidth > 0 {
				start += Pad(line[i], columnWidth, i != 1) + "  "
			}
		}
		if room := width - Width(start); width > 0 && room > 3 {
			line[note] = Brief(line[note], room)
		} else if width > 0 {
			line[note] = ""
		}
		text.WriteString("\n" + strings.TrimRight(start+line[note], " "))
	}
	return text.String()
}

// Branches returns the lines that join each row of a tree to its parent.
func Branches(rows []agent.TraceRow) []string {
	branches := make([]string, len(rows))
	var continues []bool // by depth: whether a later row hangs from the same parent
	for i, row := range slices.Backward(rows) {
		continues = append(continues, make([]bool, max(0, row.Depth+1-len(continues)))...)[:row.Depth+1]
		for depth := 1; depth <= row.Depth; depth++ {
			switch last := depth == row.Depth; {
			case last && continues[depth]:
				branches[i] += "├─ "
			case last:
				branches[i] += "└─ "
			case continues[depth]:
				branches[i] += "│  "
			default:
				branches[i] += "   "
			}
		}
		continues[row.Depth] = true
	}
	return branches
}
