package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// ParseSchema reads a JSON Schema, or its short form: fields between commas, or one on each line,
// written as NAME [TYPE | CHOICE|CHOICE…] [: DESCRIPTION].
func ParseSchema(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") {
		if _, err := tool.Compile([]byte(text)); err != nil {
			return nil, agent.InvalidArgument.Errorf("--schema: %w", err)
		}
		return agent.Encode(json.RawMessage(text)), nil
	}
	separator := ","
	if strings.Contains(text, "\n") {
		separator = "\n"
	}
	// The properties are written by hand, since a map would lose their order.
	var names, properties []string
	for field := range strings.SplitSeq(text, separator) {
		if field = strings.Trim(field, ", \t\r"); field == "" {
			continue
		}
		name, property, err := parseField(field)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, agent.InvalidArgument.Errorf("--schema names the field %s twice", name)
		}
		names, properties = append(names, name), append(properties, fmt.Sprintf("%s:%s", agent.Encode(name), agent.Encode(property)))
	}
	if len(names) == 0 {
		return nil, agent.InvalidArgument.Errorf("--schema names no field; write it as 'name, age int, label bug|billing|other'")
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s,"additionalProperties":false}`,
		strings.Join(properties, ","), agent.Encode(names)), nil
}

func parseField(field string) (name string, property map[string]any, err error) {
	head, description, _ := strings.Cut(field, ":")
	name, kind, _ := strings.Cut(strings.TrimSpace(head), " ")
	property = map[string]any{"type": "string"}
	if description = strings.TrimSpace(description); description != "" {
		property["description"] = description
	}
	switch kind = strings.TrimSpace(kind); strings.ToLower(kind) {
	case "", "str", "string":
	case "int", "integer":
		property["type"] = "integer"
	case "float", "number":
		property["type"] = "number"
	case "bool", "boolean":
		property["type"] = "boolean"
	default:
		choices := strings.Split(kind, "|")
		for i := range choices {
			choices[i] = strings.TrimSpace(choices[i])
		}
		if len(choices) < 2 || slices.Contains(choices, "") {
			return "", nil, agent.InvalidArgument.Errorf("--schema: %q is no type for %s; use str, int, float, bool or choices such as a|b", kind, name)
		}
		property["enum"] = choices
	}
	if name == "" || strings.Contains(name, "|") {
		return "", nil, agent.InvalidArgument.Errorf("--schema: %q needs a field name first, as in 'label bug|other'", field)
	}
	return name, property, nil
}
