package kernel

import (
	"context"
	"os"
	"path/filepath"

	"mofa/kernel/agent"
	"mofa/kernel/table"
)

// Table reads a caller's variable, or else opens the file of that name.
func (k *Kernel) Table(ctx context.Context, c *Caller, name string) (table.Source, error) {
	value, err := k.variable(ctx, c, name, false)
	switch _, missing := os.Stat(c.Path(name)); {
	case err != nil:
		return nil, err
	case value != nil:
		return table.FromJSON(value)
	case missing != nil && filepath.Ext(name) == "":
		return nil, agent.InvalidArgument.Errorf("%s is neither a file nor a variable; map takes a CSV, TSV, JSON or JSONL file, a DataFrame or a list", name)
	}
	return table.Open(c.Path(name))
}
