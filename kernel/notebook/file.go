package notebook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// Read returns the code cells of an .ipynb file.
func Read(r io.Reader) (cells []Cell, err error) {
	var file struct {
		Cells []struct {
			ID       string
			Type     string `json:"cell_type"`
			Source   source
			Metadata struct{ Tags []string }
		}
	}
	if err := json.NewDecoder(files.Text(r)).Decode(&file); err != nil {
		return nil, fmt.Errorf("not a notebook: %w", err)
	}
	if file.Cells == nil {
		return nil, errors.New("not a notebook of format 4: it has no cells")
	}
	for _, cell := range file.Cells {
		if cell.Type == "code" {
			cells = append(cells, Cell{cell.ID, string(cell.Source), cell.Metadata.Tags})
		}
	}
	return cells, nil
}
