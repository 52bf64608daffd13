package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// totalLabels are the words for a total, in the main languages of spreadsheets.
var totalLabels = []string{
	"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis", "ergebnis",
	"total général", "total general", "total geral", "totale", "totaal", "suma", "summa", "итого", "всего",
	"合计", "总计", "合計", "総計", "합계",
}

// isLabelledTotal reports whether a record has a word for a total first, and then only numbers.
func isLabelledTotal(r record) bool {
	i := slices.IndexFunc(r.cells, func(cell string) bool { return !blank(cell) })
	label := strings.Trim(r.cells[i], " :.")
	return r.filled() > 1 && onlyNumbers(r.cells[i+1:]) &&
		slices.ContainsFunc(totalLabels, func(known string) bool { return strings.EqualFold(known, label) })
}

func onlyNumbers(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !blank(cell) && !numeric(cell) })
}

// findTotals returns the line of a last row that proves to be the total of the others, or 0. A label
// is not proof, since Total is also a company, and neither is a sum, since 1 + 2 = 3.
func (s *source) findTotals(g grid, v survey) (line int, err error) {
	if v.filled > 2 && isLabelledTotal(v.last) {
		sums, err := g.addsUpTo(v.last)
		if err != nil {
			return 0, err
		}
		if sums {
			line = v.last.line
			s.notef("%s %d holds the totals of the rows above it, and is left out.", g.unit, line)
		}
	}
	if v.labelled.line != line {
		s.notef("%s %d is labelled as a total, but counts as a row; delete it if it is none.", g.unit, v.labelled.line)
	}
	return line, nil
}

// addsUpTo reports whether a number of the last row is the sum of its column, with either decimal mark.
func (g grid) addsUpTo(last record) (bool, error) {
	marks := []rune{'.', ','}
	// A spreadsheet's SUM counts the hidden rows, and its SUBTOTAL does not.
	type sum struct{ all, shown float64 }
	sums := make([][2]sum, len(last.cells))
	err := g.records(func(r record) error {
		if r.line <= g.header.line || r.line == last.line {
			return nil
		}
		for i, cell := range r.cells[:min(len(r.cells), len(sums))] {
			for m, mark := range marks {
				value := amount(cell, mark)
				sums[i][m].all += value
				if !r.hidden {
					sums[i][m].shown += value
				}
			}
		}
		return nil
	})
	for i, cell := range last.cells {
		for m, mark := range marks {
			total := amount(cell, mark)
			off := min(math.Abs(sums[i][m].all-total), math.Abs(sums[i][m].shown-total))
			if off < math.Abs(total)/1000 { // each amount may have been rounded for display
				return true, err
			}
		}
	}
	return false, err
}

// amount reads a number among its currency signs and thousands marks. Anything else is 0.
func amount(cell string, decimalMark rune) float64 {
	if !numeric(cell) {
		return 0
	}
	value, _ := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case r == '-' || r == '(':
			return '-'
		case unicode.IsDigit(r):
			return r
		}
		return -1
	}, cell), 64)
	return value
}
