package notebook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"mofa/internal/files"
)

// Cell is a code cell of a saved notebook.
type Cell struct {
	ID, Source string
	Tags       []string
}

// source is a text, which a notebook may store as a list of lines.
type source string

func (s *source) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = source(strings.Join(lines, ""))
	return nil
}

// SavedCell is a cell of any type, with what it shows.
type SavedCell struct {
	Type    string `json:"cell_type"`
	Source  source
	Outputs []Output
	// Attachments are the images that were pasted into a Markdown cell.
	Attachments map[string]struct{}
}

// Output is a stream's text, an error, or data in several forms.
type Output struct {
	Text       source
	ErrorName  string `json:"ename"`
	ErrorValue string `json:"evalue"`
	Traceback  []string
	Data       map[string]json.RawMessage
}

// Types returns the media types of the output's data.
func (o Output) Types() []string { return slices.Sorted(maps.Keys(o.Data)) }

// As returns the output's data of a media type, if that is text.
func (o Output) As(mediaType string) string {
	var text source
	_ = text.UnmarshalJSON(o.Data[mediaType])
	return string(text)
}

// Read returns the code cells of an .ipynb file. It does not keep their outputs in memory.
func Read(r io.Reader) (cells []Cell, err error) {
	saved, err := readCells[struct {
		ID       string
		Type     string `json:"cell_type"`
		Source   source
		Metadata struct{ Tags []string }
	}](r)
	for _, cell := range saved {
		if cell.Type == "code" {
			cells = append(cells, Cell{cell.ID, string(cell.Source), cell.Metadata.Tags})
		}
	}
	return cells, err
}

// ReadWhole returns every cell of an .ipynb file.
func ReadWhole(r io.Reader) ([]SavedCell, error) { return readCells[SavedCell](r) }

func readCells[C any](r io.Reader) ([]C, error) {
	var file struct{ Cells []C }
	if err := json.NewDecoder(files.Text(r)).Decode(&file); err != nil {
		return nil, fmt.Errorf("not a notebook: %w", err)
	}
	if file.Cells == nil {
		return nil, errors.New("not a notebook of format 4: it has no cells")
	}
	return file.Cells, nil
}
