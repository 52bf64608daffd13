package env

import "strings"

// Expand replaces ${NAME}, ${NAME:-default} and $NAME in text, once. A name that is unset or
// empty and has no default stays as it was written, and is reported in missing. So "$5" and a
// lone "$" are plain text.
func (v Vars) Expand(text string) (expanded string, missing []string) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String(), missing
		}
		name, fallback, hasFallback, length := reference(after)
		switch {
		case name != "" && v[name] != "":
			out.WriteString(v[name])
		case hasFallback:
			out.WriteString(fallback)
		default:
			out.WriteString("$" + after[:length])
			if name != "" {
				missing = append(missing, name)
			}
		}
		text = after[length:]
	}
}

// reference reads what follows a dollar sign. Its length is 0 when that names no variable.
func reference(text string) (name, fallback string, hasFallback bool, length int) {
	body, braced := strings.CutPrefix(text, "{")
	name = body[:NameLength(body)]
	rest := body[len(name):]
	switch {
	case name == "":
	case !braced:
		return name, "", false, len(name)
	case strings.HasPrefix(rest, "}"):
		return name, "", false, len(name) + 2
	case strings.HasPrefix(rest, ":-"):
		if fallback, _, closed := strings.Cut(rest[2:], "}"); closed {
			return name, fallback, true, len(name) + len(fallback) + 4
		}
	}
	return "", "", false, 0
}

// NameLength is the length of the variable name that text starts with.
func NameLength(text string) int {
	for i := range len(text) {
		c := text[i]
		if c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

// ExpandBraced is like [Vars.Expand], but leaves $NAME alone, since it may be a part of a password.
func (v Vars) ExpandBraced(text string) (expanded string, missing []string) {
	parts := strings.Split(text, "$")
	for i, part := range parts[1:] {
		parts[i+1] = "$" + part
		if strings.HasPrefix(part, "{") {
			filled, unset := v.Expand(parts[i+1])
			parts[i+1], missing = filled, append(missing, unset...)
		}
	}
	return strings.Join(parts, ""), missing
}
