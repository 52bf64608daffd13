package plain

import "strings"

// These recognise the pieces of Markdown that both front ends must find. Each looks at the start
// of one line, or of a part of one.

// Fence returns the backticks or tildes with which line opens a code block, if it does.
func Fence(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return ""
	}
	return line[:len(line)-len(info)]
}

// Closes reports whether line, less the block's own indentation, ends the block that fence opened.
func Closes(line, fence string) bool {
	marks := strings.Trim(line, " \t")
	return strings.HasPrefix(marks, fence) && strings.Trim(marks, fence[:1]) == "" && !strings.HasPrefix(line, "    ")
}

// ListMarker returns the length of a bullet or an item's number, with its space, or 0.
func ListMarker(line string) int {
	n := 0
	for n < min(len(line), 9) && line[n] >= '0' && line[n] <= '9' {
		n++
	}
	marks := ".)"
	if n == 0 {
		marks = "-*+"
	}
	if len(line) < n+2 || strings.IndexByte(marks, line[n]) < 0 || line[n+1] != ' ' {
		return 0
	}
	return n + 2
}

// CodeSpan returns the code between matching backticks, and the length with them, or 0.
func CodeSpan(line string) (code string, length int) {
	ticks := len(line) - len(strings.TrimLeft(line, "`"))
	for rest := line[ticks:]; ; {
		i := strings.IndexByte(rest, '`')
		if i < 0 {
			return "", 0
		}
		after := strings.TrimLeft(rest[i:], "`")
		if len(rest)-i-len(after) == ticks {
			length = len(line) - len(after)
			code = line[ticks : length-ticks]
			if len(code) > 2 && code[0] == ' ' && code[len(code)-1] == ' ' {
				code = code[1 : len(code)-1]
			}
			return code, length
		}
		rest = after
	}
}

// Destination returns the address in a link's `(address "title")`, and the length of it all, or 0.
func Destination(line string) (address string, length int) {
	const maxDepth = 8
	depth := 0
	for i := 0; i < len(line) && depth <= maxDepth; i++ {
		switch line[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth > 0 {
			continue
		}
		if i == 0 {
			break
		}
		address, _, _ = strings.Cut(strings.TrimSpace(line[1:i]), ` "`)
		if strings.HasPrefix(address, "<") && strings.HasSuffix(address, ">") {
			address = address[1 : len(address)-1]
		} else if strings.Contains(address, " ") {
			break
		}
		return address, i + 1
	}
	return "", 0
}

// IsPunctuation reports whether a backslash escapes c.
func IsPunctuation(c byte) bool {
	return strings.IndexByte("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", c) >= 0
}
