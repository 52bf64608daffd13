package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mofa/internal/files"
)

const (
	// separators are those that spreadsheets and databases write.
	separators = "\t,;|"
	// A layout is worked out from this many records, or this many bytes of them.
	sampleRecords = 100
	sampleBytes   = 1 << 20
)

var errFence = errors.New("the table is wrapped in a Markdown fence; delete the ``` lines above and below it")

var errEmpty = errors.New("the file is empty; it needs a header line, and a line for each row")

// layout says how a delimited file is split, and where its table starts.
type layout struct {
	dialect
	header record // its line is 0 when the file has none
}

// spaced reports whether the header has a space after each separator. That space is then part of the separator.
func (l layout) spaced() bool {
	names := l.header.cells[min(1, len(l.header.cells)):]
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, " ") || strings.HasSuffix(name, " ")
	})
}

// sample is the start of a file, as one separator splits it.
type sample struct {
	dialect
	records []record
	err     error // the error that ended the sample early
	// declared says that the file opens with Excel's sep= line, which names this separator.
	declared bool
	// comment is the last of the comments at the top, which are not among the records.
	comment record
}

func takeSample(in input, separator byte) sample {
	s := sample{dialect: dialect{separator: separator}}
	s.take(s.dialect.records(in))
	return s
}

func (s *sample) take(all records) {
	size := 0
	s.err = all(func(r record) error {
		if r.extent() == 0 || r.hidden {
			return nil
		}
		if len(s.records) == 0 {
			line := strings.Join(r.cells, string(rune(s.separator)))
			if named := declaredSeparator(line); named != 0 {
				s.declared = named == s.separator
				return nil
			}
			if strings.HasPrefix(line, "```") {
				return atLine(r.line, errFence)
			}
			if strings.HasPrefix(line, "# ") && strings.Contains(line, ": ") { // as in "# Exported: today"
				s.comment = r
				return nil
			}
		}
		s.records = append(s.records, r)
		for _, cell := range r.cells {
			size += len(cell) + 1
		}
		if len(s.records) == sampleRecords || size > sampleBytes && len(s.records) > 5 {
			return errEnough
		}
		return nil
	})
	if errors.Is(s.err, errEnough) {
		s.err = nil
	}
	// A header may look like a comment, as "# of items: net,name" does.
	with := sample{records: append([]record{s.comment}, s.records...)}
	width := s.comment.filled()
	if width > 1 && len(s.records) > 0 && width == len(s.records[0].cells) && with.standsOut(0) {
		s.records = with.records
	}
}

func declaredSeparator(line string) byte {
	if len(line) < 5 || !strings.EqualFold(line[:4], "sep=") || strings.Trim(line[5:], " "+line[4:5]) != "" ||
		!strings.Contains(separators, line[4:5]) {
		return 0
	}
	return line[4]
}

// findLayout works out a file's separator and header. Where two readings are as likely, it refuses.
func findLayout(in input, extension string, noHeader bool) (layout, error) {
	if extension == ".txt" {
		s := takeSample(in, '\t')
		if 2*s.count(func(r record) bool { return len(r.cells) > 1 && !blank(r.cells[0]) }) <= len(s.records) {
			return layout{dialect{verbatim: true}, record{cells: []string{textColumn}}}, nil
		}
	}
	var splitting []sample
	for _, separator := range []byte(separators) {
		s := takeSample(in, separator)
		_, notText := errors.AsType[files.NotTextError](s.err)
		switch {
		case notText || len(s.records) == 0 && errors.Is(s.err, errWide):
			return layout{}, s.err
		case s.declared && noHeader:
			return s.headless()
		case s.declared:
			return s.table()
		}
		if s.unsplit() < len(s.records) {
			splitting = append(splitting, s)
		}
	}
	slices.SortStableFunc(splitting, compareFit)
	if len(splitting) == 0 && noHeader {
		return layout{}, nil
	} else if len(splitting) == 0 {
		return takeSample(in, 0).table()
	}
	best := splitting[0]
	if len(splitting) > 1 && compareFit(best, splitting[1]) == 0 &&
		best.separator != '\t' && len(best.records[0].cells) > 1 {
		return layout{}, atLine(best.records[0].line, fmt.Errorf(
			"the columns could be separated by %q or by %q; say which in a first line such as sep=%[2]c",
			best.separator, splitting[1].separator))
	}
	if noHeader {
		return best.headless()
	}
	if len(best.records[0].cells) > 1 {
		return best.table()
	}
	switch titled, err := best.hasTitle(); {
	case err != nil:
		return layout{}, err
	case titled:
		return best.table()
	}
	// The first line is the header after all, so the separator is whichever it holds.
	if i := slices.IndexFunc(splitting, func(s sample) bool { return len(s.records[0].cells) > 1 }); i >= 0 {
		return splitting[i].table()
	}
	return takeSample(in, 0).table()
}

// headless lays out a file that has no header. Its first line says how many columns there are.
func (s sample) headless() (layout, error) {
	if len(s.records) == 0 || len(s.records[0].cells) == 1 {
		return layout{}, nil
	}
	first := s.records[0]
	if i := slices.IndexFunc(s.records, func(r record) bool { return len(r.cells) == 1 }); i >= 0 {
		return layout{}, atLine(first.line, fmt.Errorf("it is split at %q, and line %d is not; put quotes round "+
			"the values that hold %[1]q, or name the file .txt to read each line whole",
			s.separator, s.records[i].line))
	}
	return layout{s.dialect, record{cells: make([]string, len(first.cells))}}, nil
}

func (s sample) count(matches func(record) bool) (n int) {
	for _, r := range s.records {
		if matches(r) {
			n++
		}
	}
	return n
}

func (s sample) unsplit() int { return s.count(func(r record) bool { return len(r.cells) == 1 }) }

// usual returns the most common measure above 1, and how many records have it. The larger value wins a tie.
func (s sample) usual(measure func(record) int) (value, times int) {
	seen := map[int]int{}
	for _, r := range s.records {
		if n := measure(r); n > 1 {
			seen[n]++
			if seen[n] > times || seen[n] == times && n > value {
				value, times = n, seen[n]
			}
		}
	}
	return value, times
}

func cellCount(r record) int { return len(r.cells) }

// compareFit ranks separators by how many lines they split, then how evenly, then into how many cells.
func compareFit(a, b sample) int {
	faults := func(s sample) []int {
		width, even := s.usual(cellCount)
		broken := 0
		if s.err != nil {
			broken = 1
		}
		return []int{s.unsplit() + broken, broken, len(s.records) - even, -width}
	}
	return slices.Compare(faults(a), faults(b))
}

// hasTitle decides whether a first line with no separator is a title above a table, or the header
// of a single column whose values hold separators.
func (s sample) hasTitle() (bool, error) {
	i := slices.IndexFunc(s.records, func(r record) bool { return len(r.cells) > 1 })
	width, even := s.usual(cellCount)
	first, next := s.records[0], s.records[i]
	// In a sentence, a space follows the comma.
	sentences := s.count(func(r record) bool {
		unspaced := func(cell string) bool { return cell != "" && cell[0] != ' ' }
		return len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], unspaced)
	})
	prose := 2*sentences > len(s.records)-s.unsplit()
	rest, short := len(s.records)-i, words(first) < 3
	tabular := 4*even >= 3*rest && len(next.cells) >= width && rest > 1
	switch {
	case numeric(next.cells[0]) || prose && !next.afterGap() && i > 1:
		return false, nil
	case !prose && (next.afterGap() || s.separator == '\t') && 2*s.unsplit() < len(s.records)+i:
		return true, nil
	case !tabular:
		return !prose && !short && rest > 1 && s.unsplit() == 1, nil
	case s.standsOut(i) || next.afterGap() && !short:
		return true, nil
	case prose == short && (prose || i == 1):
		return !prose, nil
	}
	return false, atLine(first.line, fmt.Errorf(
		"%.40q could be a title above the header on line %d, or the header of a single column; "+
			"delete a title, or put quotes round the values that hold %q",
		first.cells[0], next.line, s.separator))
}

// table finds the header, below any title.
func (s sample) table() (layout, error) {
	if len(s.records) == 0 {
		return layout{}, cmp.Or(s.err, errEmpty)
	}
	width, _ := s.usual(record.extent)
	if width == 0 {
		return s.column()
	}
	i := 0
	// Of a header whose cells are merged downwards, the lowest row has a name for each column.
	for i+1 < len(s.records) && (s.records[i+1].continues || s.isTitle(i, width)) {
		i++
	}
	return layout{s.dialect, s.records[i]}, nil
}

// isTitle reports whether record i is a lone cell, is set off from the table by an empty row,
// or has a clear header just below it.
func (s sample) isTitle(i, width int) bool {
	if s.records[i].extent() >= width {
		return s.records[i+1].afterGap() && s.standsOut(i+1) && !s.standsOut(i)
	}
	// The wider line below may instead be a row whose sentence lacks its quotes.
	sentence := slices.ContainsFunc(s.records[i+1].cells, func(cell string) bool {
		return strings.HasPrefix(cell, " ")
	})
	return s.records[i].filled() == 1 || s.inPreamble(i, width) || s.standsOut(i+1) && !sentence
}

// inPreamble reports whether an empty row lies between record i and the first of full width,
// and that one could be a header.
func (s sample) inPreamble(i, width int) bool {
	below := s.records[i+1:]
	j := slices.IndexFunc(below, func(r record) bool { return r.extent() >= width })
	return j >= 0 && below[j].afterGap() && !numeric(below[j].cells[0])
}

// column lays out a file of one column, where only an empty row can separate a title from the header.
func (s sample) column() (layout, error) {
	first := s.records[0]
	i := slices.IndexFunc(s.records[1:min(4, len(s.records))], func(r record) bool { return r.afterGap() }) + 1
	if i > 0 && i+1 < len(s.records) && !s.records[i+1].afterGap() &&
		words(first) > 1 && words(s.records[i]) == 1 && !numeric(s.records[i].cells[0]) {
		return layout{}, atLine(first.line, fmt.Errorf(
			"%.40q could be the header, or a title above the header on line %d; "+
				"delete the title, or else the empty line",
			first.cells[0], s.records[i].line))
	}
	return layout{s.dialect, first}, nil
}

// standsOut reports whether record i holds no number, and has words above a column of numbers.
func (s sample) standsOut(i int) bool {
	names, below := s.records[i].cells, s.records[i+1:]
	if slices.ContainsFunc(names, numeric) {
		return false
	}
	for column, name := range names {
		numbers, others := 0, 0
		for _, r := range below {
			if column < len(r.cells) && numeric(r.cells[column]) {
				numbers++
			} else if column < len(r.cells) && !blank(r.cells[column]) {
				others++
			}
		}
		if !blank(name) && numbers > 0 && others == 0 {
			return true
		}
	}
	return false
}

// numeric reports whether a cell is a number, a date or an amount: digits, and no letter.
func numeric(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter)
}

func words(r record) int { return len(strings.Fields(r.cells[0])) }
