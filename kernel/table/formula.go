package table

import (
	"slices"
	"strings"
	"unicode"
)

// formulaStarts are the characters with which a spreadsheet may take a cell for a formula.
const formulaStarts = "=+-@\t\r"

// protect puts an apostrophe before a cell that a spreadsheet would run. A cell that looks protected
// already gets one too, so that [unprotect] gives every cell back as it was.
func protect(cell string) string {
	if isFormula(cell) || unprotect(cell) != cell {
		return "'" + cell
	}
	return cell
}

func unprotect(cell string) string {
	rest, marked := strings.CutPrefix(cell, "'")
	if start := strings.TrimLeft(rest, "' "); marked && start != "" && strings.Contains(formulaStarts, start[:1]) {
		return rest
	}
	return cell
}

// isOutput reports whether a table has the columns that every map adds. Only then are apostrophes removed,
// since in any other file the user typed them.
func isOutput(columns []string) bool {
	return slices.Contains(columns, "error") && slices.Contains(columns, "tokens")
}

// isFormula reports whether a spreadsheet would evaluate a cell, rather than show it.
func isFormula(cell string) bool {
	cell = strings.Trim(cell, " ")
	if strings.Trim(cell, formulaStarts+" ") == "" { // signs alone, such as a dash for "none"
		return false
	}
	if cell[0] != '+' && cell[0] != '-' {
		return strings.Contains(formulaStarts, cell[:1])
	}
	amount := strings.TrimFunc(cell[1:], func(r rune) bool {
		return r == '%' || unicode.Is(unicode.Sc, r) || unicode.Is(unicode.Zs, r)
	})
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(amount), "e")
	digits := func(text, marks string) bool { return numeric(text) && strings.Trim(text, "0123456789"+marks) == "" }
	return !digits(mantissa, ".,\u00a0\u202f") || scaled && !digits(strings.TrimLeft(exponent, "+-"), "")
}
