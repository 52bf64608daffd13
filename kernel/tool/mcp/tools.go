package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
	"mofa/kernel/tool/internal/picture"
)

// maxImages is how many images of one result reach the model.
const maxImages = 20

// offer returns the server's tools under names that are not in taken, and adds those names to it.
func (s *server) offer(taken map[string]bool) []*tool.Tool {
	tools := make([]*tool.Tool, len(s.listed))
	// Valid names go first, so that a repaired name never displaces one.
	for _, valid := range []bool{true, false} {
		for i, t := range s.listed {
			if name := s.name + "_" + t.Name; tool.ValidName(name) == valid {
				tools[i] = &tool.Tool{
					Name:        claimName(name, taken),
					Description: cmp.Or(t.Description, t.Title),
					Schema:      usableSchema(t.InputSchema),
					Source:      "mcp:" + s.name,
					Asks:        true,
					Run: func(ctx context.Context, args json.RawMessage) (tool.Result, error) {
						return s.call(ctx, t.Name, args)
					},
				}
			}
		}
	}
	return tools
}

// claimName puts _ for each character that providers refuse. A name that is then too long or
// taken ends in a hash of the original, which does not depend on the other tools.
func claimName(original string, taken map[string]bool) string {
	base := tool.SafeName(original)
	if !tool.ValidName(base[:1]) {
		base = "_" + base
	}
	name := base
	for hash := crc32.ChecksumIEEE([]byte(original)); taken[name] || !tool.ValidName(name); hash++ {
		name = fmt.Sprintf("%.55s_%08x", base, hash)
	}
	taken[name] = true
	return name
}

// usableSchema returns a schema that [tool.Compile] accepts. Where the server's own is refused,
// as for a look-ahead in a pattern, the arguments at fault are left for the server to check.
func usableSchema(input any) json.RawMessage {
	schema, ok := input.(map[string]any)
	if !ok {
		return nil
	}
	properties, _ := schema["properties"].(map[string]any)
	if properties == nil {
		properties = map[string]any{}
	}
	schema["type"], schema["properties"] = "object", properties // providers insist on both
	if schema["$schema"] != "http://json-schema.org/draft-07/schema#" {
		delete(schema, "$schema") // the validator knows only that draft and the default one
	}
	if compiles(schema) {
		return agent.Encode(schema)
	}
	for name, property := range properties {
		if !compiles(property) {
			properties[name] = outline(property)
		}
	}
	loose := map[string]any{"type": "object", "properties": properties}
	if required := map[string]any{"required": schema["required"]}; schema["required"] != nil && compiles(required) {
		loose["required"] = schema["required"]
	}
	if !compiles(loose) {
		return nil
	}
	return agent.Encode(loose)
}

// outline reduces a schema to its type, and puts the full schema in its description.
func outline(schema any) map[string]any {
	loose := map[string]any{
		"description": fmt.Sprintf("A value of this JSON Schema: %.4000s", string(agent.Encode(schema))),
	}
	fields, _ := schema.(map[string]any)
	switch fields["type"] {
	case "array":
		loose["type"], loose["items"] = "array", map[string]any{}
	case "string", "number", "integer", "boolean", "object":
		loose["type"] = fields["type"]
	}
	return loose
}

func compiles(schema any) bool {
	_, err := tool.Compile(agent.Encode(schema))
	return err == nil
}

// convert turns a server's result into one for a model, and names what it has to leave out.
func convert(name string, reply *sdk.CallToolResult) (tool.Result, error) {
	var result tool.Result
	var parts []string
	binary := func(mediaType string, data []byte) {
		image, err := picture.New(name, data)
		if err != nil || len(result.Images) == maxImages {
			parts = append(parts, fmt.Sprintf(
				"[left out: %d bytes of %s; only %d PNG, JPEG, GIF or WebP images of up to %d MiB can be shown]",
				len(data), cmp.Or(mediaType, "data"), maxImages, picture.MaxSize>>20))
			return
		}
		result.Images = append(result.Images, image)
	}
	hasText := false
	for _, content := range reply.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts, hasText = append(parts, c.Text), hasText || c.Text != ""
		case *sdk.ImageContent:
			binary(c.MIMEType, c.Data)
		case *sdk.AudioContent:
			binary(c.MIMEType, c.Data)
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[resource %s: %s] %s", c.Name, c.URI, c.Description)))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				binary(r.MIMEType, r.Blob)
			} else if r != nil {
				parts = append(parts, fmt.Sprintf("[resource %s]\n%s", r.URI, r.Text))
			}
		}
	}
	// The protocol has servers repeat a structured result as text, which would double the tokens.
	if reply.StructuredContent != nil && !hasText {
		parts = append(parts, string(agent.Encode(reply.StructuredContent)))
	}
	result.Text = strings.Join(parts, "\n")
	if reply.IsError {
		return tool.Result{}, errors.New(cmp.Or(result.Text, "the tool failed, and gave no reason"))
	}
	return result, nil
}
