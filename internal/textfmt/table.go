package textfmt

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"mofa/kernel/agent"
)

// Cell formats one cell of a table. The result is not cleaned.
func Cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// Numeric reports whether a column has numbers and no text, and so is aligned to the right.
func Numeric(table agent.Table, column int) bool {
	numeric := false
	for _, row := range table.Rows {
		if column >= len(row) || row[column] == nil || row[column] == "" {
			continue
		}
		switch row[column].(type) {
		case string, bool:
			return false
		}
		numeric = true
	}
	return numeric
}

// Table lays a table out in aligned columns, under a line of headings.
// If width is positive, the widest columns of text are wrapped so that the rows fit in it.
func Table(table agent.Table, width int) string {
	if len(table.Rows) == 0 && table.Empty != "" {
		return Clean(table.Empty)
	}
	columns, rows := make([]Column, len(table.Columns)), make([][]string, len(table.Rows)+1)
	for j, heading := range table.Columns {
		numeric := Numeric(table, j)
		columns[j] = Column{Right: numeric, Wraps: width > 0 && !numeric}
		rows[0] = append(rows[0], Line(heading))
	}
	for i, row := range table.Rows {
		rows[i+1] = make([]string, len(columns))
		for j, value := range row[:min(len(row), len(columns))] {
			rows[i+1][j] = Line(Cell(value))
		}
	}
	FitColumns(columns, rows, width)
	var lines []string
	for _, row := range rows {
		for _, pieces := range LayOutRow(columns, row) {
			var line strings.Builder
			for _, piece := range pieces {
				line.WriteString(strings.Repeat(" ", piece.Gap) + piece.Text)
			}
			lines = append(lines, strings.TrimRight(line.String(), " "))
		}
	}
	return strings.Join(lines, "\n")
}

// Pad fills text out to width with spaces, on the left if it is aligned to the right.
func Pad(text string, width int, right bool) string {
	spaces := strings.Repeat(" ", max(0, width-Width(text)))
	if right {
		return spaces + text
	}
	return text + spaces
}

// Bar is one bar of a chart. Share is its length, from 0 to 1.
type Bar struct {
	Label, Text string
	Share       float64
}

// Bars returns a bar for each label. A value that is missing, negative or not finite has no length.
func Bars(labels []string, series agent.Series) []Bar {
	bars := make([]Bar, len(labels))
	longest := max(series.Full, math.SmallestNonzeroFloat64)
	for i, label := range labels {
		bars[i].Label = Brief(label, 40)
		if i < len(series.Values) {
			value := series.Values[i]
			bars[i].Text = Cell(value)
			if value > 0 && !math.IsInf(value, 0) {
				bars[i].Share, longest = value, max(longest, value)
			}
		}
		if i < len(series.Texts) {
			bars[i].Text = Line(series.Texts[i])
		}
	}
	for i := range bars {
		bars[i].Share /= longest
	}
	return bars
}

// Chart draws a chart with block characters.
func Chart(chart agent.Chart) string {
	const length = 24
	panels := make([]string, len(chart.Series))
	for i, series := range chart.Series {
		bars, width := Bars(chart.Labels, series), 0
		for _, bar := range bars {
			width = max(width, Width(bar.Label))
		}
		lines := []string{Line(series.Name)}
		for _, bar := range bars {
			eighths := int(math.Round(bar.Share * length * 8))
			blocks := strings.Repeat("█", eighths/8)
			if eighths%8 > 0 {
				blocks += string('█' + rune(8-eighths%8))
			}
			lines = append(lines, "  "+Pad(bar.Label, width, false)+"  "+Pad(blocks, length, false)+"  "+bar.Text)
		}
		panels[i] = strings.Join(lines, "\n")
	}
	return strings.Join(panels, "\n\n")
}
