package table

import (
	"fmt"
	"strconv"
	"strings"

	"mofa/kernel/agent"
)

// loadDelimited checks every row, and finds which columns are in use.
func (s *source) loadDelimited(in input, extension string) error {
	l, err := findLayout(in, extension)
	if err != nil {
		return err
	}
	l.padded = l.spaced()
	if extension == ".csv" {
		s.separator = l.separator
	}
	used := make([]bool, len(l.header.cells))
	err = l.rows(in, func(cells []string) error {
		s.length++
		for i, cell := range cells[:min(len(cells), len(used))] {
			used[i] = used[i] || !blank(cell)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var kept []int // a column with neither a name nor a value is a spreadsheet's padding
	for i, name := range l.header.cells {
		if used[i] || !blank(name) {
			kept, s.columns = append(kept, i), append(s.columns, strings.TrimSpace(name))
		}
	}
	makeDistinct(s.columns)
	s.read = func(yield func(Row) error) error {
		return l.rows(in, func(cells []string) error {
			row := make(Row, len(kept))
			for column, i := range kept {
				if i < len(cells) {
					row[column] = agent.Encode(cells[i])
				}
			}
			return yield(row)
		})
	}
	return nil
}

// rows calls yield with the cells of each record below the header.
func (l layout) rows(in input, yield func([]string) error) error {
	return l.records(in, func(r record) error {
		if r.line <= l.header.line {
			return nil
		}
		if r.extent() > len(l.header.cells) {
			return atLine(r.line, fmt.Errorf("there are %d values, but the header on line %d has %d; put quotes round a value that holds %q, or if line %[2]d is a title, delete it",
				r.extent(), l.header.line, len(l.header.cells), l.separator))
		}
		return yield(r.cells)
	})
}

// makeDistinct names an unnamed third column column_3, and a second "note" note_2.
// A name that was typed only once stays as it is.
func makeDistinct(names []string) {
	taken, seen := map[string]bool{}, map[string]int{}
	for _, name := range names {
		taken[name] = true
	}
	for i, base := range names {
		if seen[base]++; base != "" && seen[base] == 1 {
			continue
		}
		if base == "" {
			base = "column_" + strconv.Itoa(i+1)
			names[i] = base
		}
		for n := max(seen[base], 2); taken[names[i]]; n++ {
			names[i] = base + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
}
