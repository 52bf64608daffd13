package env

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// maxDotenvBytes bounds the values of a file, since a line such as A=${A}${A} doubles one.
const maxDotenvBytes = 8 << 20

// Dotenv is what a .env file sets.
type Dotenv struct {
	Vars Vars
	// Kept names the variables that have a value already, and that the file gives none.
	Kept []string
	// Incomplete names the variables in whose value a reference to an unset variable became nothing.
	Incomplete []string
}

// ParseDotenv reads a .env file as python-dotenv does, over the variables in current. It differs in
// two ways: an empty value does not replace one in current, and a line that cannot be read is an
// error rather than a warning. An error names the line, and never quotes from it.
func ParseDotenv(text string, current Vars) (Dotenv, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	p := &dotenvParser{
		rest: text, current: current, room: maxDotenvBytes,
		vars: Vars{}, kept: map[string]bool{}, incomplete: map[string]bool{},
	}
	for p.skip(isSpace); p.rest != ""; p.skip(isSpace) {
		start := len(text) - len(p.rest)
		if err := p.statement(); err != nil {
			return Dotenv{}, fmt.Errorf("line %d %w", 1+strings.Count(text[:start], "\n"), err)
		}
	}
	return Dotenv{p.vars, slices.Sorted(maps.Keys(p.kept)), slices.Sorted(maps.Keys(p.incomplete))}, nil
}

// Notes returns what a user should be told besides the names that were set.
func (d Dotenv) Notes() (notes []string) {
	if len(d.Kept) > 0 {
		notes = append(notes, "Set already and empty in the file, so left alone: "+strings.Join(d.Kept, ", ")+".")
	}
	if len(d.Incomplete) > 0 {
		notes = append(notes, "A ${…} that names no variable was left out of: "+strings.Join(d.Incomplete, ", ")+".")
	}
	return notes
}

type dotenvParser struct {
	rest    string
	current Vars
	room    int // how many more bytes references may add

	vars             Vars
	kept, incomplete map[string]bool
}

var errNotAssignment = errors.New("is not NAME=VALUE")

// statement reads a comment, a name alone or an assignment, up to the end of its last line.
func (p *dotenvParser) statement() error {
	if after, ok := strings.CutPrefix(p.rest, "export"); ok && strings.TrimLeftFunc(after, isBlank) != after {
		p.rest = strings.TrimLeftFunc(after, isBlank)
	}
	if strings.HasPrefix(p.rest, "#") {
		return p.endLine()
	}
	name, err := p.name()
	if err != nil {
		return err
	}
	p.skip(isBlank)
	if !p.take("=") {
		return p.endLine() // a name alone sets nothing
	}
	value, err := p.value()
	if err != nil {
		return err
	}
	if err := p.endLine(); err != nil {
		return errors.New("has text after its closing quote")
	}
	if strings.Contains(name+value, "\x00") {
		return errors.New("has a NUL byte, which no variable can hold; save the file as UTF-8")
	}
	return p.set(name, value)
}

func (p *dotenvParser) name() (name string, err error) {
	if p.take("'") {
		name = p.skip(func(c rune) bool { return c != '\'' && c != '=' && c != '\n' })
		if !p.take("'") {
			return "", errNotAssignment
		}
	} else {
		name = p.skip(func(c rune) bool { return c != '=' && c != '#' && !isSpace(c) })
	}
	if name == "" {
		return "", errNotAssignment
	}
	return name, nil
}

func (p *dotenvParser) value() (string, error) {
	afterBlank := p.skip(isBlank) != ""
	switch {
	case p.take("'"):
		return p.quoted('\'', `\'`, `\'`)
	case p.take(`"`):
		return p.quoted('"', `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v")
	}
	// A # starts a comment only after white space.
	value := p.skip(func(c rune) bool {
		ends := c == '\n' || c == '#' && afterBlank
		afterBlank = isBlank(c)
		return !ends
	})
	return strings.TrimRightFunc(value, isSpace), nil
}

// quoted reads up to the closing quote. After a backslash, each byte of escapes stands for the byte
// at the same place in meanings, and any other byte keeps its backslash.
func (p *dotenvParser) quoted(quote byte, escapes, meanings string) (string, error) {
	var value strings.Builder
	for i := 0; i < len(p.rest); i++ {
		c := p.rest[i]
		if c == quote {
			p.rest = p.rest[i+1:]
			return value.String(), nil
		}
		if c == '\\' && i+1 < len(p.rest) {
			if at := strings.IndexByte(escapes, p.rest[i+1]); at >= 0 {
				c = meanings[at]
				i++
			}
		}
		value.WriteByte(c)
	}
	return "", errors.New("has a quote that is not closed")
}

// endLine reads what may follow a statement: blanks and a comment.
func (p *dotenvParser) endLine() error {
	p.skip(isBlank)
	if p.take("#") {
		p.skip(func(c rune) bool { return c != '\n' })
	}
	if p.rest != "" && !p.take("\n") {
		return errNotAssignment
	}
	return nil
}

func (p *dotenvParser) set(name, written string) error {
	value, complete, err := p.interpolate(written)
	if err != nil {
		return err
	}
	delete(p.vars, name)
	delete(p.kept, name)
	delete(p.incomplete, name)
	if value == "" && p.current[name] != "" {
		p.kept[name] = true
		return nil
	}
	p.vars[name] = value
	if !complete {
		p.incomplete[name] = true
	}
	return nil
}

// interpolate replaces ${NAME} and ${NAME:-default}, whatever quotes the value had. Unlike a shell
// and [Vars.Expand], it leaves $NAME alone, and takes the default only for a name that is not set.
func (p *dotenvParser) interpolate(text string) (_ string, complete bool, _ error) {
	var out strings.Builder
	complete = true
	for lastBrace := strings.LastIndexByte(text, '}'); ; {
		start := strings.Index(text, "${")
		if start < 0 || start > lastBrace {
			return out.String() + text, complete, nil
		}
		end := start + strings.IndexAny(text[start:], ":}")
		name, fallback := text[start+len("${"):end], ""
		hasFallback := strings.HasPrefix(text[end:], ":-")
		if hasFallback {
			fallback, _, _ = strings.Cut(text[end+len(":-"):], "}")
			end += len(":-") + len(fallback)
		}
		if text[end] == '}' {
			value, set := p.lookup(name)
			if !set {
				value, complete = fallback, complete && hasFallback
			}
			p.room -= len(value)
			if p.room < 0 {
				return "", false, fmt.Errorf("makes the values longer than %d MiB", maxDotenvBytes>>20)
			}
			out.WriteString(text[:start] + value)
		} else {
			out.WriteString(text[:end+1])
		}
		text, lastBrace = text[end+1:], lastBrace-(end+1)
	}
}

func (p *dotenvParser) lookup(name string) (value string, set bool) {
	if value, set := p.vars[name]; set {
		return value, true
	}
	value, set = p.current[name]
	return value, set
}

// skip reads the characters that match, and returns them.
func (p *dotenvParser) skip(matches func(rune) bool) string {
	text := p.rest
	p.rest = strings.TrimLeftFunc(text, matches)
	return text[:len(text)-len(p.rest)]
}

// take reads prefix, if it comes next.
func (p *dotenvParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// isSpace is Python's str.isspace, which also counts the four ASCII separators.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

func isBlank(c rune) bool { return c != '\n' && isSpace(c) }
