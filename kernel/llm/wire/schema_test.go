package wire

import "testing"

func TestTighten(t *testing.T) {
	const loose = `{"$schema":"x","properties":{"z":{"minimum":1},"minimum":{"$ref":"#/$defs/d"}},` +
		`"$defs":{"d":{"anyOf":[{"properties":{"a":{}}}]}}}`
	const tight = `{"properties":{"z":{},"minimum":{"$ref":"#/$defs/d"}},` +
		`"$defs":{"d":{"anyOf":[{"properties":{"a":{}},"additionalProperties":false}]}},"additionalProperties":false}`
	for schema, want := range map[string]string{
		loose:               tight,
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
