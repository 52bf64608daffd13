package magic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/env"
	"mofa/kernel/tool"
)

// parameter is an assignment in papermill's parameters cell.
type parameter struct {
	name  string
	value json.RawMessage
}

// readParameters reports whether the caller's cell sets parameters, and so must not reach a model. A cell
// with a parameters tag does. papermill sends no tags, so a cell of only assignments also counts if it has
// papermill's heading, or if the run is not interactive.
func readParameters(c *kernel.Caller) (parameters []parameter, is bool, err error) {
	source := strings.TrimSpace(c.Cell.Source)
	tagged := slices.Contains(c.Cell.Tags, "parameters") || slices.Contains(c.Cell.Tags, "injected-parameters")
	first, _, _ := strings.Cut(source, "\n")
	headed, headless := strings.EqualFold(strings.TrimSpace(first), "# Parameters"), c.Ask == nil && !c.Terminal
	if strings.HasPrefix(source, "%") || !tagged && !headed && !headless {
		return nil, false, nil
	}
	parameters, err = parseParameters(source)
	if err != nil {
		const text = "the parameters cell takes lines of NAME = VALUE, with Python literals: %w"
		err = agent.InvalidArgument.Errorf(text, err)
	}
	// papermill's cell always starts with an assignment, which tells it from a prompt under the same heading.
	return parameters, tagged || len(parameters) > 0 && (err == nil || headed), err
}

func setParameters(ctx context.Context, k *kernel.Kernel, c *kernel.Caller, parameters []parameter) error {
	names := make([]string, len(parameters))
	for i, p := range parameters {
		if err := k.Python(c).Set(ctx, p.name, p.value); err != nil {
			return err
		}
		names[i] = p.name
	}
	if len(names) > 0 {
		agent.Emit(ctx, agent.Info("Set the parameters "+strings.Join(names, ", ")+"."))
	}
	return nil
}

// parseParameters reads assignments of Python literals. On an error it also returns the assignments before
// the bad one, and the bad one if it has a name.
func parseParameters(source string) (parameters []parameter, err error) {
	r := &literalReader{rest: source}
	for r.skip(); r.rest != ""; r.skip() {
		name := r.rest[:env.NameLength(r.rest)]
		r.rest = r.rest[len(name):]
		if line, _, _ := strings.Cut(r.rest, "\n"); strings.HasPrefix(line, ":") && strings.Contains(line, "=") {
			r.rest = r.rest[strings.Index(line, "="):] // a type annotation
		}
		if name == "" || !r.take("=") {
			return parameters, fmt.Errorf("found %.20q", name+r.rest)
		}
		value, err := r.value(0)
		parameters = append(parameters, parameter{name, value})
		if err != nil {
			return parameters, fmt.Errorf("%s: %w", name, err)
		}
	}
	return parameters, nil
}

// literalReader turns Python literals into JSON.
type literalReader struct{ rest string }

// skip passes over white space and comments.
func (r *literalReader) skip() {
	for r.rest = strings.TrimSpace(r.rest); strings.HasPrefix(r.rest, "#"); r.rest = strings.TrimSpace(r.rest) {
		_, r.rest, _ = strings.Cut(r.rest, "\n")
	}
}

func (r *literalReader) take(token string) (found bool) {
	r.skip()
	r.rest, found = strings.CutPrefix(r.rest, token)
	return found
}

func (r *literalReader) value(depth int) (json.RawMessage, error) {
	if depth > tool.MaxNesting {
		return nil, errors.New("it is nested too deep")
	}
	switch {
	case r.take("True"):
		return []byte("true"), nil
	case r.take("False"):
		return []byte("false"), nil
	case r.take("None"):
		return []byte("null"), nil
	case r.take("["):
		return r.items("[", "]", depth)
	case r.take("{"):
		return r.items("{", "}", depth)
	case r.take("("): // a formatter puts a long value in parentheses
		value, err := r.value(depth + 1)
		if err == nil && !r.take(")") {
			err = errors.New("a parenthesis is not closed")
		}
		return value, err
	}
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if r.take(quote) {
			return r.text(quote)
		}
	}
	end := len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789_+-.eE"))
	number := strings.ReplaceAll(r.rest[:end], "_", "")
	if !json.Valid([]byte(number)) {
		return nil, fmt.Errorf("%.20q is not a literal", r.rest)
	}
	r.rest = r.rest[end:]
	return []byte(number), nil
}

func (r *literalReader) items(open, end string, depth int) (json.RawMessage, error) {
	var items []string
	for !r.take(end) {
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if open == "{" {
			if item[0] != '"' || !r.take(":") {
				return nil, errors.New("a key is a string, followed by a colon")
			}
			value, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			item = slices.Concat(item, []byte(":"), value)
		}
		items = append(items, string(item))
		if !r.take(",") && !strings.HasPrefix(r.rest, end) {
			return nil, errors.New("a bracket is not closed")
		}
	}
	return []byte(open + strings.Join(items, ",") + end), nil
}

func (r *literalReader) text(quote string) (json.RawMessage, error) {
	var text strings.Builder
	for r.rest != "" {
		if rest, closed := strings.CutPrefix(r.rest, quote); closed {
			r.rest = rest
			return agent.Encode(text.String()), nil
		}
		c, _, rest, err := strconv.UnquoteChar(r.rest, 0)
		if err != nil { // an escaped quote, or a backslash that Python leaves as it is
			if strings.HasPrefix(r.rest, `\"`) || strings.HasPrefix(r.rest, `\'`) {
				r.rest = r.rest[1:]
			}
			var size int
			c, size = utf8.DecodeRuneInString(r.rest)
			rest = r.rest[size:]
		}
		text.WriteRune(c)
		r.rest = rest
	}
	return nil, errors.New("a quote is not closed")
}
