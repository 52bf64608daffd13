package files

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// maxBrackets bounds the parser's recursion, since nesting cannot be measured before the comments are gone.
const maxBrackets = 50_000

// StandardJSON puts spaces in place of the comments and trailing commas that people write in JSON files.
func StandardJSON(text string) (string, error) {
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return "", fmt.Errorf("it holds more than %d objects and lists", maxBrackets)
	}
	standard, err := hujson.Standardize([]byte(text + "\n")) // the newline ends a comment on the last line
	if err != nil {
		// The rest of the parser's message quotes the input, which may hold a key.
		position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return "", fmt.Errorf("it is not valid JSON at %s; look for a missing comma, quote or bracket, "+
			"or a single backslash", position)
	}
	return string(standard[:len(text)]), nil
}
