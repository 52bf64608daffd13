package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// Parameters returns a tool's schema as every provider takes it: with a type and properties, which
// OpenAI and Anthropic insist on, and without $schema, which Gemini has refused.
func Parameters(t *tool.Tool) json.RawMessage {
	var root map[string]json.RawMessage
	schema := t.Parameters()
	if Decode(schema, &root) != nil || root == nil ||
		root["type"] != nil && root["properties"] != nil && root["$schema"] == nil {
		return schema
	}
	delete(root, "$schema")
	root["type"] = json.RawMessage(`"object"`)
	if root["properties"] == nil {
		root["properties"] = json.RawMessage(`{}`)
	}
	return Encode(root)
}

// Strict is a schema in the form that constrained decoding needs: no object admits a property
// that it does not name. Whatever fits it also fits the original, apart from dropped keywords.
type Strict struct {
	Schema json.RawMessage
	// Possible is false for a schema that cannot be closed, such as that of a free-form map.
	Possible bool
	// Optional says that some property is not required, and Object that the value is an object.
	Optional, Object bool

	drop []string
}

// Tighten closes the objects of a schema and drops the keywords given. Properties keep their
// order, which is the order in which a model writes them.
func Tighten(schema json.RawMessage, drop ...string) Strict {
	var root struct{ Type any }
	_ = json.Unmarshal(schema, &root)
	s := Strict{Possible: true, Object: root.Type == "object", drop: drop}
	s.Schema = s.tighten(schema)
	return s
}

func (s *Strict) tighten(schema json.RawMessage) json.RawMessage {
	var node struct {
		Type                 json.RawMessage
		Properties           map[string]json.RawMessage
		Required             []string
		AdditionalProperties json.RawMessage
	}
	if json.Unmarshal(schema, &node) != nil {
		s.Possible = false
		return schema
	}
	object := node.Properties != nil || bytes.Contains(node.Type, []byte(`"object"`))
	if object && string(node.AdditionalProperties) != "false" &&
		(node.AdditionalProperties != nil || len(node.Properties) == 0) {
		s.Possible = false
	}
	s.Optional = s.Optional || len(node.Required) < len(node.Properties)
	for _, name := range node.Required {
		s.Possible = s.Possible && node.Properties[name] != nil
	}
	tightened := mapMembers(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch keyword {
		case "$schema":
			return nil
		case "properties", "$defs", "definitions":
			return mapMembers(value, func(_ string, member json.RawMessage) json.RawMessage {
				return s.tighten(member)
			})
		case "items":
			return s.tighten(value)
		case "anyOf":
			var choices []json.RawMessage
			s.Possible = json.Unmarshal(value, &choices) == nil && s.Possible && !object
			for i, choice := range choices {
				choices[i] = s.tighten(choice)
			}
			return Encode(choices)
		case "allOf", "oneOf", "not", "if", "patternProperties", "prefixItems":
			s.Possible = false
		}
		if slices.Contains(s.drop, keyword) {
			return nil
		}
		return value
	})
	if object && node.AdditionalProperties == nil && s.Possible {
		return append(tightened[:len(tightened)-1], `,"additionalProperties":false}`...)
	}
	return tightened
}

// mapMembers rewrites the values of a JSON object in order, and drops those that become nil.
func mapMembers(object json.RawMessage, rewrite func(string, json.RawMessage) json.RawMessage) json.RawMessage {
	if !agent.IsObject(object) {
		return object
	}
	out := []byte("{")
	for name, value := range agent.Members(object) {
		value = rewrite(name, value)
		if value != nil {
			out = fmt.Appendf(out, "%s:%s,", Encode(name), value)
		}
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}
