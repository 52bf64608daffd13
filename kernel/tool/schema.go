package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"mofa/kernel/agent"
)

// Limits on a schema, and on the nesting of any JSON value that is checked against one.
const (
	MaxSchemaSize = 1 << 20
	MaxNesting    = 100
)

// Schema is a compiled JSON Schema.
type Schema struct {
	resolved *jsonschema.Resolved
	graph    *schemaGraph
}

// compiled spares callers that send the same schemas with every request.
var compiled struct {
	sync.Mutex
	byText map[string]*Schema
}

// Compile reads a JSON Schema. It never fetches a remote reference.
func Compile(text json.RawMessage) (*Schema, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if schema := compiled.byText[string(text)]; schema != nil {
		return schema, nil
	}
	if len(text) > MaxSchemaSize {
		return nil, errors.New("the schema is larger than 1 MiB")
	}
	if err := CheckNesting(text); err != nil {
		return nil, err
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	graph := newSchemaGraph(text)
	if graph.refersToItself() {
		return nil, errors.New("the schema refers to itself without describing anything")
	}
	if err := graph.checkWork(nil, len(text)); err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	if len(compiled.byText) >= 256 || compiled.byText == nil {
		compiled.byText = map[string]*Schema{}
	}
	compiled.byText[string(text)] = &Schema{resolved, graph}
	return compiled.byText[string(text)], nil
}

// Validate says what is wrong with a JSON text, in words that a model can act on.
func (s *Schema) Validate(text []byte) error {
	if err := CheckNesting(text); err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	if err := s.graph.checkWork(value, len(text)); err != nil {
		return err
	}
	return s.resolved.Validate(value)
}

// CheckNesting refuses JSON that is nested more than [MaxNesting] deep.
func CheckNesting(text []byte) error {
	if agent.NestsDeeper(text, MaxNesting) {
		return fmt.Errorf("the JSON is nested more than %d deep", MaxNesting)
	}
	return nil
}
