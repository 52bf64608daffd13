package wire

import "testing"

func TestTighten(t *testing.T) {
	for schema, want := range map[string]string{
		`{"$schema":"x","properties":{"z":{"minimum":1},"minimum":{"$ref":"#/$defs/d"}},"$defs":{"d":{"anyOf":[{"properties":{"a":{}}}]}}}`: `{"properties":{"z":{},"minimum":{"$ref":"#/$defs/d"}},` +
			`"$defs":{"d":{"anyOf":[{"properties":{"a":{}},"additionalProperties":false}]}},"additionalProperties":false}`,
		`{"type":"object"}`: "",
		`{"properties":{"a":{}},"additionalProperties":true}`: "",
		`{"properties":{"a":{}},"required":["b"]}`:            "",
		`{"allOf":[{"properties":{"a":{}}}]}`:                 "",
		`true`:                                                "",
	} {
		got := Tighten([]byte(schema), "minimum")
		if got.Possible != (want != "") || got.Possible && string(got.Schema) != want {
			t.Errorf("%s gave %s (possible: %v)", schema, got.Schema, got.Possible)
		}
	}
}
