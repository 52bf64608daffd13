// Package table reads and writes rows of CSV, TSV, JSON and JSON Lines.
package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mofa/kernel/agent"
)

// Limits on a table. A row's nesting is limited as any JSON is, by tool.MaxNesting.
const (
	MaxRowSize = 16 << 20
	MaxColumns = 16384
)

// textColumn names the column of a table that is only a list of values.
const textColumn = "text"

// Row holds one JSON value for each column, or nil where the row has none. A cell of a delimited
// file is a string, exactly as it was typed.
type Row []json.RawMessage

// Source is a table that has been checked from end to end.
type Source interface {
	// Columns returns distinct names, which the caller must not change.
	Columns() []string
	Len() int
	// Rows may be iterated many times, concurrently too. An error ends the rows.
	Rows() iter.Seq2[Row, error]
}

// source reads its rows anew each time, so that it holds none in memory.
type source struct {
	name    string
	columns []string
	length  int
	// read calls yield with each row, until that returns an error.
	read func(yield func(Row) error) error
	// What a writer copies, so that a spreadsheet opens the output as it did the input.
	separator byte
	bom       bool
}

func (s *source) Columns() []string { return s.columns }
func (s *source) Len() int          { return s.length }

func (s *source) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := s.read(func(row Row) error {
			if !yield(row, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, classify(s.name, err))
		}
	}
}

// errEnough stops a reading early.
var errEnough = errors.New("enough")

// input calls use with a table's text, from its start.
type input func(use func(io.Reader) error) error

// FormatOf returns "csv", "tsv", "json" or "jsonl", by a file's extension.
func FormatOf(path string) (string, error) {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".csv", ".tsv", ".json", ".jsonl":
		return extension[1:], nil
	case ".txt":
		return "tsv", nil
	case ".ndjson":
		return "jsonl", nil
	case ".xlsx", ".xls", ".ods", ".numbers":
		return "", agent.InvalidArgument.Errorf("%s is a workbook; use a .csv file, which a spreadsheet saves as CSV UTF-8", path)
	}
	return "", agent.InvalidArgument.Errorf("%s is not named as a table is; use .csv, .tsv, .txt, .json, .jsonl or .ndjson", path)
}

// Open reads a file through once, so that any fault in it shows before a row is used.
// It leaves no file open.
func Open(path string) (Source, error) {
	format, err := FormatOf(path)
	if err != nil {
		return nil, err
	}
	s := &source{name: path}
	in, err := fileInput(path, &s.bom)
	switch {
	case err != nil:
	case format == "json" || format == "jsonl":
		s.bom, err = false, s.loadJSON(in, format == "jsonl")
	default:
		err = s.loadDelimited(in, strings.ToLower(filepath.Ext(path)))
	}
	if err != nil {
		return nil, classify(path, err)
	}
	return s, nil
}

// FromJSON reads an array of objects, whose keys are the columns in the order first seen, or an
// array of plain values, as the one column "text". The source keeps data.
func FromJSON(data []byte) (Source, error) {
	s := &source{name: "the rows"}
	if err := s.loadJSON(func(use func(io.Reader) error) error { return use(decoded(bytes.NewReader(data))) }, false); err != nil {
		return nil, classify(s.name, err)
	}
	return s, nil
}

// Text returns a cell as it goes into a prompt: a string without its quotes, null or an absent
// value as nothing, and anything else as JSON.
func Text(cell json.RawMessage) string {
	var text string
	if len(cell) == 0 || json.Unmarshal(cell, &text) == nil {
		return text
	}
	return string(cell)
}

// fileInput also notes whether the file starts with a byte-order mark.
func fileInput(path string, bom *bool) (input, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	first, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !first.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file, which a table must be, since it is read more than once")
	}
	raw := func(use func(io.Reader) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return use(unchanged{file, first})
	}
	err = raw(func(r io.Reader) error {
		start, err := io.ReadAll(io.LimitReader(r, 3))
		*bom = string(start) == byteOrderMark || bytes.HasPrefix(start, []byte{0xff, 0xfe}) || bytes.HasPrefix(start, []byte{0xfe, 0xff})
		return err
	})
	return func(use func(io.Reader) error) error {
		return raw(func(r io.Reader) error { return use(decoded(r)) })
	}, err
}

const byteOrderMark = "\uFEFF"

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// unchanged reads a file for as long as it is the one that was checked.
type unchanged struct {
	file  *os.File
	first fs.FileInfo
}

var errChanged = errors.New("the file changed while it was in use; run this again")

func (u unchanged) Read(p []byte) (int, error) {
	n, err := u.file.Read(p)
	if now, statErr := u.file.Stat(); statErr != nil || now.Size() != u.first.Size() || !now.ModTime().Equal(u.first.ModTime()) {
		return 0, errChanged
	}
	return n, err
}

var (
	errNotText = errors.New("it is not UTF-8 text, or holds a NUL byte; save the file as UTF-8 (in Excel: CSV UTF-8)")
	errLongRow = fmt.Errorf("the row is larger than %d MiB", MaxRowSize>>20)
	errWide    = fmt.Errorf("there are more than %d columns", MaxColumns)
)

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// classify names the table in an error, and gives the error its kind.
func classify(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return agent.IoError.Errorf("%s: %w", name, failure.Err)
	}
	if errors.Is(err, errChanged) {
		return agent.IoError.Errorf("%s: %w", name, errChanged)
	}
	return agent.InvalidArgument.Errorf("%s: %w", name, err)
}
