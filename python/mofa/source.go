// Package mofa holds the source of the Python package, for a Python that has not installed it.
package mofa

import "embed"

// Source holds the package's modules.
//
//go:embed *.py */*.py
var Source embed.FS
