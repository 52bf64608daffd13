package magic

import "encoding/json"

// PromptOf parses a cell, as magics and as parameters, and runs none of it.
func PromptOf(cell string) (prompt string, err error) {
	if parameters, err := parseParameters(cell); err == nil {
		for _, p := range parameters {
			if !json.Valid(p.value) {
				panic("the parameter " + p.name + " is not JSON")
			}
		}
	}
	_, prompt, err = parse(cell)
	return prompt, err
}
