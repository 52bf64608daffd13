package spec

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// maxExpanded is the largest file once its aliases are written out.
const maxExpanded = 4 * MaxFileSize

// checkAliases refuses a file whose aliases multiply, before the decoder expands them.
func checkAliases(text string) error {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil //nolint:nilerr // the decoder reports it
	}
	e := &expansion{anchors: map[string]int{}}
	for _, document := range file.Docs {
		if document.Body != nil {
			ast.Walk(e, document.Body)
		}
	}
	if e.size > maxExpanded {
		return fmt.Errorf("its aliases expand to more than %d MiB; write the values out", maxExpanded>>20)
	}
	return nil
}

// expansion adds up what the nodes stand for.
type expansion struct {
	size    int
	anchors map[string]int
}

func (e *expansion) Visit(node ast.Node) ast.Visitor {
	if node == nil || e.size > maxExpanded {
		return nil
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		name, before := node.Name.GetToken().Value, e.size
		e.anchors[name] = maxExpanded // for an alias within its own anchor
		ast.Walk(e, node.Value)
		e.anchors[name] = e.size - before
		return nil
	case *ast.AliasNode:
		e.size += 1 + e.anchors[node.Value.GetToken().Value]
		return nil
	case *ast.StringNode:
		e.size += len(node.Value)
	}
	e.size++
	return e
}
