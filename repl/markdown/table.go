package markdown

import (
	"strings"

	"mofa/internal/plain"
)

// maxColumns is the most that a table has. With more, its rows are shown as they were written.
const maxColumns = 40

// endTable writes the rows that were held back, aligned, with cells wrapped to fit the page.
func (w *Writer) endTable() {
	rows := w.rows
	w.rows = nil
	if len(rows) < 2 || strings.Trim(rows[1], "|-: \t") != "" || !strings.Contains(rows[1], "-") || len(splitRow(rows[1])) > maxColumns {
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
			widths[j] = max(widths[j], measure(cell))
		}
	}
	limit := plain.Fit(widths, w.page.width-2*(len(widths)-1))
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
	for more := true; more; w.page.endLine() {
		more = false
		padding := 0
		for j := range cells {
			var line []glyph
			line, cells[j] = breakCell(cells[j], widths[j])
			more = more || len(cells[j]) > 0
			spare := max(0, widths[j]-measure(line))
			if strings.HasSuffix(rules[j], ":") && !strings.HasPrefix(rules[j], ":") {
				padding, spare = padding+spare, 0
			}
			for _, g := range line {
				w.page.verbatim(strings.Repeat(" ", padding), 0)
				w.page.verbatim(string(g.rune), g.style)
				padding = 0
			}
			padding += spare + 2
		}
	}
}

// breakCell takes a line of at most room columns off a cell, at a space if it can.
func breakCell(cell []glyph, room int) (line, rest []glyph) {
	space := 0
	for i, g := range cell {
		if g.rune == ' ' {
			space = i
		}
		if room -= width(g.rune); room >= 0 || i == 0 {
			continue
		}
		if space > 0 {
			return cell[:space], cell[space+1:]
		}
		return cell[:i], cell[i:]
	}
	return cell, nil
}

func measure(glyphs []glyph) (columns int) {
	for _, g := range glyphs {
		columns += width(g.rune)
	}
	return columns
}

func splitRow(row string) []string {
	row = strings.ReplaceAll(strings.TrimSpace(row), `\|`, "\x00") // clean text has no NUL
	cells := strings.Split(strings.TrimSuffix(row[1:], "|"), "|")
	for i, cell := range cells {
		cells[i] = plain.Line(strings.NewReplacer("\x00", "|", "<br>", " ").Replace(cell))
	}
	return cells
}
