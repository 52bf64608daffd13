// Package kernelspec holds the files that register the kernel with Jupyter. The wheel ships the folder mofa
// as it is, and [Write] makes one for a binary at a known path.
package kernelspec

import (
	"embed"
	"encoding/json"
	"os"
	"path/filepath"
)

//go:embed mofa
var files embed.FS

// Write writes a kernelspec that starts binary into dir, whose name is the kernel's.
func Write(dir, binary string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := files.ReadDir("mofa")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		data, err := files.ReadFile("mofa/" + entry.Name())
		if err == nil && entry.Name() == "kernel.json" {
			data, err = launching(data, filepath.Base(dir), binary)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, entry.Name()), data, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func launching(portable []byte, name, binary string) ([]byte, error) {
	var spec map[string]any
	if err := json.Unmarshal(portable, &spec); err != nil {
		return nil, err
	}
	spec["argv"] = []string{binary, "kernel", "-f", "{connection_file}"}
	if name != "mofa" {
		spec["display_name"] = "MoFA (" + name + ")"
	}
	return json.MarshalIndent(spec, "", "  ")
}
