// Package mdsyntax recognises the Markdown syntax that front ends and exports need, and writes code fences.
// Each function looks only at the start of the text that it is given.
package mdsyntax

import "strings"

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
	run := strings.Trim(line, " \t")
	return strings.HasPrefix(run, fence) && strings.Trim(run, fence[:1]) == "" && !strings.HasPrefix(line, "    ")
}

// FenceFor returns a fence that no line of code can close.
func FenceFor(code string) string {
	longest, run := 2, 0
	for i := range len(code) {
		run++
		if code[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", longest+1)
}

// Fenced returns code as a block.
func Fenced(code string) string {
	fence := FenceFor(code)
	return fence + "\n" + strings.TrimRight(code, "\n") + "\n" + fence
}

// ListMarker returns the length of a bullet or an item's number, with its space, or 0.
func ListMarker(line string) int {
	n := 0
	for n < min(len(line), 9) && line[n] >= '0' && line[n] <= '9' {
		n++
	}
	ends := ".)"
	if n == 0 {
		ends = "-*+"
	}
	if len(line) < n+2 || strings.IndexByte(ends, line[n]) < 0 || line[n+1] != ' ' {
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
