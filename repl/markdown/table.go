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
	var columns []textfmt.Column
	for _, rule := range splitRow(rows[1]) {
		right := strings.HasSuffix(rule, ":") && !strings.HasPrefix(rule, ":")
		columns = append(columns, textfmt.Column{Right: right, Wraps: true})
	}
	cells := [][][]glyph{styledCells(rows[0], len(columns), bold)}
	for _, row := range rows[2:] {
		cells = append(cells, styledCells(row, len(columns), 0))
	}
	texts := make([][]string, len(cells))
	for i, row := range cells {
		for _, cell := range row {
			texts[i] = append(texts[i], textOf(cell))
		}
	}
	textfmt.FitColumns(columns, texts, w.page.width)
	for i, row := range cells {
		w.writeRow(row, textfmt.LayOutRow(columns, texts[i]))
		if i == 0 {
			w.writeRule(columns)
		}
	}
}

// styledCells returns the cells of a row, one for each of count columns.
func styledCells(row string, count int, base style) [][]glyph {
	cells := make([][]glyph, count)
	for j, text := range splitRow(row) {
		if j >= count { // a bar that was meant as text
			j, text = count-1, " | "+text
		}
		inline(text, ' ', true, base, func(text string, s style) {
			for _, r := range text {
				cells[j] = append(cells[j], glyph{r, s})
			}
		})
	}
	return cells
}

// writeRow writes the lines of a row, in the styles that its cells have.
func (w *Writer) writeRow(cells [][]glyph, lines [][]textfmt.Piece) {
	for _, pieces := range lines {
		padding := 0 // held back until some text follows
		for j, piece := range pieces {
			padding += piece.Gap
			for _, r := range piece.Text {
				for cells[j][0].rune != r { // a space at which the cell was wrapped
					cells[j] = cells[j][1:]
				}
				w.page.verbatim(strings.Repeat(" ", padding), 0)
				w.page.verbatim(string(r), cells[j][0].style)
				padding, cells[j] = 0, cells[j][1:]
			}
		}
		w.page.endLine()
	}
}

func (w *Writer) writeRule(columns []textfmt.Column) {
	rules := make([]string, len(columns))
	for j, column := range columns {
		rules[j] = strings.Repeat("─", column.Width)
	}
	w.page.verbatim(strings.Join(rules, strings.Repeat(" ", textfmt.ColumnGap)), faint)
	w.page.endLine()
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
