package notebook_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"mofa/kernel/notebook"
)

func FuzzSourcesReadAlikeAsTextOrLines(f *testing.F) {
	f.Add(`{"cells":[{"id":"a","cell_type":"code","source":["x\n","y"],"metadata":{"tags":["t"]}},` +
		`{"cell_type":"raw","source":"z"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		cells, err := notebook.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		saved := []any{}
		for _, cell := range cells {
			saved = append(saved, map[string]any{
				"id": cell.ID, "cell_type": "code", "source": cell.Source,
				"metadata": map[string]any{"tags": cell.Tags},
			})
		}
		data, _ := json.Marshal(map[string]any{"cells": saved})
		if again, err := notebook.Read(bytes.NewReader(data)); err != nil || !reflect.DeepEqual(again, cells) {
			t.Errorf("got %q, %v, want %q", again, err, cells)
		}
	})
}
