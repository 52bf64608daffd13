package render

import (
	"strings"

	"mofa/internal/mdsyntax"
)

// safeMarkdown rewrites clean Markdown so that it shows as its author meant, and does nothing else:
// it has no HTML of its own, no images, and only harmless links.
//
// Front ends disagree on the corners of Markdown, and JupyterLab cuts maths out before it parses.
// So this does not rely on reading the text as they will. Prose and code spans are made harmless
// however they are read, and code blocks are rewritten in a form that can only be read as code.
func safeMarkdown(text string) string {
	if !strings.ContainsAny(text, "<[]$\\`~*") {
		return text
	}
	var b strings.Builder
	b.Grow(len(text) + len(text)/16)
	start, inList, afterBlank := 0, false, true // start is where the prose not yet written begins
	for at := 0; at < len(text); {
		line, _, _ := strings.Cut(text[at:], "\n")
		prefix, rest := splitPrefix(line)
		indent := len(prefix) - len(strings.TrimLeft(prefix, " "))
		var block codeBlock
		length := 0
		if afterBlank && !inList && indent >= 4 && strings.TrimSpace(line) != "" && mdsyntax.Fence(rest) == "" {
			block, length = readIndented(text[at:])
		} else if mdsyntax.Fence(rest) != "" {
			block, length = readFenced(text[at:], prefix, rest)
		}
		if strings.Trim(prefix, " >") != "" {
			inList = true
		} else if afterBlank && indent == 0 && rest != "" {
			inList = false
		}
		if length == 0 {
			afterBlank = strings.TrimSpace(line) == ""
			at += len(line) + 1
			continue
		}
		if !inList && strings.TrimSpace(block.prefix) == "" {
			block.prefix = ""
		}
		writeProse(&b, text[start:at])
		block.write(&b)
		at += length
		start, afterBlank = at, true
		if at < len(text) && text[at] != '\n' {
			b.WriteByte('\n') // maths that JupyterLab saw begin in the code cannot pass a blank line
		}
	}
	writeProse(&b, text[start:])
	return b.String()
}

// maxPrefix bounds the nesting of a code block, whose prefix is repeated on each of its lines.
const maxPrefix = 40

// splitPrefix separates a line's indentation, quote marks and list markers from the rest. Tabs in the prefix
// become spaces.
func splitPrefix(line string) (prefix, rest string) {
	rest = line
	for len(line)-len(rest) < maxPrefix {
		if n := mdsyntax.ListMarker(rest); n > 0 {
			rest = rest[n:]
		} else if rest != "" && strings.IndexByte(" \t>", rest[0]) >= 0 {
			rest = rest[1:]
		} else {
			break
		}
	}
	return strings.ReplaceAll(line[:len(line)-len(rest)], "\t", "    "), rest
}

type codeBlock struct {
	prefix, language string
	lines            []string
}

// readIndented reads the indented code at the start of text, and returns its length.
func readIndented(text string) (block codeBlock, length int) {
	read, kept := 0, 0
	for line := range strings.Lines(text) {
		code, indented := strings.CutPrefix(line, "    ")
		if !indented {
			code, indented = strings.CutPrefix(strings.TrimLeft(line, " "), "\t")
		}
		blank := strings.TrimSpace(line) == ""
		if !indented && !blank {
			break
		}
		block.lines = append(block.lines, strings.TrimSuffix(code, "\n"))
		read += len(line)
		if !blank {
			length, kept = read, len(block.lines)
		}
	}
	block.lines = block.lines[:kept]
	return block, length
}

// readFenced reads the fenced code at the start of text, and returns its length. It ends at its
// closing fence, or with the text or the quote that it is in.
func readFenced(text, prefix, opening string) (block codeBlock, length int) {
	fence := mdsyntax.Fence(opening)
	block.prefix = prefix
	block.language = strings.TrimSpace(opening[len(fence):])
	if end := strings.IndexFunc(block.language, func(r rune) bool {
		return r > 'z' || !isWord(byte(r)) && !strings.ContainsRune("+#-", r)
	}); end >= 0 {
		block.language = block.language[:end]
	}
	if strings.EqualFold(block.language, "mermaid") {
		block.language = "text" // a diagram can name an image, which drawing it would fetch
	}
	quotes := strings.Count(prefix, ">")
	indent := len(prefix) - strings.LastIndexByte(prefix, '>') - 1
	for line := range strings.Lines(text) {
		if length == 0 {
			length = len(line)
			continue
		}
		code := strings.TrimSuffix(line, "\n")
		for range quotes {
			var quoted bool
			code, quoted = strings.CutPrefix(strings.TrimLeft(code, " "), ">")
			if !quoted {
				return block, length
			}
		}
		length += len(line)
		for removed := 0; removed < indent && code != "" && (code[0] == ' ' || code[0] == '\t'); code = code[1:] {
			removed++
			if code[0] == '\t' {
				removed += 3
			}
		}
		if mdsyntax.Closes(code, fence) {
			break
		}
		block.lines = append(block.lines, code)
	}
	return block, length
}

// write puts the block after a blank line, gives all its lines one prefix, and closes it with a
// fence that none of them can match.
func (c codeBlock) write(b *strings.Builder) {
	if written := b.String(); written != "" && !strings.HasSuffix(written, "\n\n") {
		b.WriteByte('\n')
	}
	code := strings.Join(c.lines, "\n")
	if mangledByMaths(code) {
		b.WriteString(c.prefix + "<pre><code>" + literal(code) + "</code></pre>\n")
		return
	}
	fence := mdsyntax.FenceFor(code)
	margin := strings.Map(func(r rune) rune {
		if r == '>' {
			return r
		}
		return ' '
	}, c.prefix)
	b.WriteString(c.prefix + fence + c.language + "\n")
	for _, line := range c.lines {
		b.WriteString(margin)
		b.WriteString(line)
		b.WriteByte('\n')
	}
	b.WriteString(margin + fence + "\n")
}

// mangledByMaths reports whether JupyterLab would drop backslashes from code, taking it for maths.
func mangledByMaths(code string) bool {
	return strings.Contains(code, `\\(`) || strings.Contains(code, `\\[`)
}
