package markdown

import (
	"strings"

	"mofa/internal/textfmt"
)

// maxColumns is the most that a table has. With more, its rows are shown as they were written.
const maxColumns = 40

// endTable writes the rows that were held back, aligned, with cells wrapped to fit the page.
func (w *Writer) endTable() {
	rows := w.rows
	w.rows = nil
	if len(rows) < 2 || strings.Trim(rows[1], "|-: \t") != "" || !strings.Contains(rows[1], "-") ||
		len(splitRow(rows[1])) > maxColumns {
		for _, row := range rows {
			w.prose(row)
		}
		return
	}
	rules := splitRow(rows[1])
	rows[1] = rows[0]
	widths := make([]int, len(rules))
	cells := make([][][]glyph, len(rows)-1)
	for i, row := range rows[1:] {
		base := style(0)
		if i == 0 {
			base = bold
		}
		cells[i] = make([][]glyph, len(widths))
		for j, text := range splitRow(row) {
			if j >= len(widths) { // a bar that was meant as text
				j, text = len(widths)-1, " | "+text
			}
			inline(text, ' ', true, base, func(text string, s style) {
				for _, r := range text {
					cells[i][j] = append(cells[i][j], glyph{r, s})
				}
			})
		}
		for j, cell := range cells[i] {
			widths[j] = max(widths[j], textfmt.Width(textOf(cell)))
		}
	}
	limit := textfmt.Fit(widths, w.page.width-2*(len(widths)-1))
	lines := make([]string, len(widths))
	for j := range widths {
		widths[j] = min(widths[j], limit)
		lines[j] = strings.Repeat("─", widths[j])
	}
	for i, row := range cells {
		w.writeRow(row, widths, rules)
		if i == 0 {
			w.page.verbatim(strings.Join(lines, "  "), faint)
			w.page.endLine()
		}
	}
}

func (w *Writer) writeRow(cells [][]glyph, widths []int, rules []string) {
	wrapped, height := make([][]string, len(cells)), 0
	for j, cell := range cells {
		wrapped[j] = textfmt.Wrap(textOf(cell), widths[j])
		height = max(height, len(wrapped[j]))
	}
	for k := range height {
		padding := 0
		for j, lines := range wrapped {
			line := ""
			if k < len(lines) {
				line = lines[k]
			}
			spare := max(0, widths[j]-textfmt.Width(line))
			if strings.HasSuffix(rules[j], ":") && !strings.HasPrefix(rules[j], ":") {
				padding, spare = padding+spare, 0
			}
			for _, r := range line {
				for cells[j][0].rune != r { // a space at which the cell was wrapped
					cells[j] = cells[j][1:]
				}
				w.page.verbatim(strings.Repeat(" ", padding), 0)
				w.page.verbatim(string(r), cells[j][0].style)
				padding, cells[j] = 0, cells[j][1:]
			}
			padding += spare + 2
		}
		w.page.endLine()
	}
}

func textOf(glyphs []glyph) string {
	var b strings.Builder
	for _, g := range glyphs {
		b.WriteRune(g.rune)
	}
	return b.String()
}

func splitRow(row string) []string {
	row = strings.ReplaceAll(strings.TrimSpace(row), `\|`, "\x00") // clean text has no NUL
	cells := strings.Split(strings.TrimSuffix(row[1:], "|"), "|")
	for i, cell := range cells {
		cells[i] = textfmt.Line(strings.NewReplacer("\x00", "|", "<br>", " ").Replace(cell))
	}
	return cells
}
