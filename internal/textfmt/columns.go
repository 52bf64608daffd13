package textfmt

const (
	// ColumnGap is the number of spaces between two columns.
	ColumnGap = 2
	// maxPadding bounds a column's width where there is no width to fit, so that one long cell does
	// not pad every other row.
	maxPadding = 80
	// narrowest is the least width to which a column is narrowed.
	narrowest = 12
)

// Column says how one column of a table is laid out.
type Column struct {
	Width int
	// Right aligns the cells to the right.
	Right bool
	// Wraps breaks a cell that is wider than the column into lines. Otherwise it overflows.
	Wraps bool
}

// FitColumns gives each column the width of its widest cell. If width is positive, it narrows the
// widest columns so that together they fit in it. The cells must be clean lines.
func FitColumns(columns []Column, rows [][]string, width int) {
	for _, row := range rows {
		for j, text := range row {
			columns[j].Width = max(columns[j].Width, Width(text))
		}
	}
	limit := maxPadding
	if width > 0 {
		limit = widthLimit(columns, width-ColumnGap*(len(columns)-1))
	}
	for j := range columns {
		columns[j].Width = min(columns[j].Width, limit)
	}
}

// widthLimit returns the greatest width to which columns can be limited so that together they fit in room.
func widthLimit(columns []Column, room int) int {
	for limit := room; limit > narrowest; limit-- {
		total := 0
		for _, column := range columns {
			total += min(column.Width, limit)
		}
		if total <= room {
			return limit
		}
	}
	return narrowest
}

// Piece is the part of a cell that is on one line. Gap is the number of spaces before it.
type Piece struct {
	Gap  int
	Text string
}

// LayOutRow returns the lines of a row, each with a piece for every column.
func LayOutRow(columns []Column, row []string) [][]Piece {
	wrapped, height := make([][]string, len(row)), 1
	for j, text := range row {
		wrapped[j] = []string{text}
		if columns[j].Wraps {
			wrapped[j] = Wrap(text, columns[j].Width)
		}
		height = max(height, len(wrapped[j]))
	}
	lines := make([][]Piece, height)
	for k := range lines {
		gap := 0
		for j, parts := range wrapped {
			text := ""
			if k < len(parts) {
				text = parts[k]
			}
			spare := max(0, columns[j].Width-Width(text))
			if columns[j].Right {
				gap, spare = gap+spare, 0
			}
			lines[k] = append(lines[k], Piece{gap, text})
			gap = spare + ColumnGap
		}
	}
	return lines
}
