package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mofa/internal/files"
)

// Limits on a configuration file.
const (
	maxConfigSize = 4 << 20
	maxServers    = 100
)

// entry is one server, as a configuration file or a command describes it.
type entry struct {
	Type, Transport   string
	Command           string
	Args              []string
	Cwd, EnvFile      string
	Env, Headers      pairs
	URL, ServerURL    string
	Enabled, Disabled bool

	fault error // why it could not be read
	// fromFile says that variables are still to be expanded.
	fromFile bool
}

// pairs are written as an object, or as a list of names and values.
type pairs map[string]string

func (p *pairs) UnmarshalJSON(data []byte) error {
	byName := map[string]json.RawMessage{}
	var list []struct {
		Name  string
		Value json.RawMessage
	}
	if json.Unmarshal(data, &list) != nil && json.Unmarshal(data, &byName) != nil {
		return errors.New(`"env" and "headers" must be objects, such as {"NAME": "value"}`)
	}
	for _, pair := range list {
		byName[pair.Name] = pair.Value
	}
	*p = pairs{}
	for name, value := range byName {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // a number or a boolean
		}
		(*p)[name] = text
	}
	return nil
}

// parseConfig returns the enabled servers by name. Each is decoded separately, so an error affects only
// that server.
func parseConfig(config []byte) (map[string]entry, error) {
	described, err := serverTexts(config)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for name, text := range described {
		e := entry{Enabled: true, fromFile: true}
		e.fault = plainly(json.Unmarshal(text, &e))
		if e.Enabled && !e.Disabled {
			entries[name] = e
		}
	}
	if len(entries) > maxServers {
		return nil, fmt.Errorf("it names more than %d servers", maxServers)
	}
	return entries, nil
}

// serverTexts reads the shapes of Claude's, VS Code's and jupyter-ai's files.
func serverTexts(config []byte) (map[string]json.RawMessage, error) {
	if len(config) > maxConfigSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxConfigSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), config)
	if err != nil {
		return nil, err
	}
	standard, err := files.StandardJSON(string(text))
	if err != nil {
		return nil, err
	}
	var file struct {
		MCPServers, Servers map[string]json.RawMessage
		List                []json.RawMessage `json:"mcp_servers"`
	}
	if err := json.Unmarshal([]byte(standard), &file); err != nil {
		return nil, plainly(err)
	}
	if file.MCPServers == nil && file.Servers == nil && file.List == nil {
		return nil, errors.New(`it names no servers; write {"mcpServers": {"NAME": {"command": "...", "args": []}}}`)
	}
	described := map[string]json.RawMessage{}
	maps.Copy(described, file.Servers)
	maps.Copy(described, file.MCPServers)
	for i, text := range file.List {
		var named struct{ Name string }
		if json.Unmarshal(text, &named) != nil || named.Name == "" || described[named.Name] != nil {
			return nil, fmt.Errorf(`server %d in "mcp_servers" needs a "name" of its own`, i+1)
		}
		described[named.Name] = text
	}
	return described, nil
}

// plainly rewrites a decoding error in terms of JSON rather than Go types.
func plainly(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "text in quotes", reflect.Slice: "a list", reflect.Bool: "true or false",
	}[wrong.Type.Kind()]
	return fmt.Errorf("%s has a JSON %s where %s should be",
		cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value, cmp.Or(wanted, "an object"))
}
