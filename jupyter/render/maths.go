package render

import "strings"

// maths rewrites the formula that text starts with between dollars, which every front end knows.
// Its length is 0 if there is none.
func maths(text string) (safe string, length int) {
	text = text[:min(len(text), maxMaths)]
	open, end, mark := "", "", "$$"
	switch {
	case strings.HasPrefix(text, "$$"):
		open, end = "$$", "$$"
	case strings.HasPrefix(text, "$"):
		open, end, mark = "$", "$", "$"
	case strings.HasPrefix(text, `\(`):
		open, end, mark = `\(`, `\)`, "$"
	case strings.HasPrefix(text, `\[`):
		open, end = `\[`, `\]`
	case strings.HasPrefix(text, `\begin{`):
		name, _, _ := strings.Cut(ahead(text, 40)[len(`\begin`):], "}")
		end = `\end` + name + "}"
	default:
		return "", 0
	}
	n := formulaLength(text[len(open):], end)
	if n <= 0 {
		return "", 0
	}
	formula, length := text[len(open):len(open)+n], len(open)+n+len(end)
	if open == "" {
		formula = text[:length]
	}
	if open == "$" && !isDollarMaths(formula, text[length:]) {
		return "", 0
	}
	formula = tameFormula(formula)
	if formula == "" {
		return "", 0
	}
	return mark + formula + mark, length
}

// formulaLength finds end in text, outside braces. It returns -1 if something that cannot be in a
// formula comes first.
func formulaLength(text, end string) int {
	depth := 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		rest := text[i:]
		switch c := text[i]; {
		case c == end[0] && depth == 0 && strings.HasPrefix(rest, end):
			return i
		case c == '$' || c == '`' || strings.HasPrefix(rest, "\n\n") ||
			strings.HasPrefix(rest, `\[`) || strings.HasPrefix(rest, `\(`):
			return -1
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return -1
}

// isDollarMaths tells $x^2$ from "$5 and $10" and from $HOME/$USER: a formula is on one line,
// touches both its dollars, and no word runs on after it. One that is plainly TeX may be padded.
func isDollarMaths(formula, after string) bool {
	padded := formula[0] == ' ' && strings.HasSuffix(formula, " ") && strings.ContainsAny(formula, `\^=`)
	return !strings.Contains(formula, "\n") && (padded || strings.TrimSpace(formula) == formula) &&
		(after == "" || !isWord(after[0]) && after[0] != '{')
}

// tameFormula puts a formula on one line, and makes it harmless where it is read as Markdown, or
// pasted into an attribute. It returns "" for one that would have MathJax link, style or load.
func tameFormula(formula string) string {
	for _, command := range [...]string{`\href`, `\style`, `\class`, `\cssId`, `\require`, `\mmlToken`, `\bbox`, "`"} {
		if strings.Contains(formula, command) {
			return ""
		}
	}
	var b strings.Builder
	for i := 0; i < len(formula); i++ {
		switch c := formula[i]; {
		case c == '\n':
			i = len(formula) - len(strings.TrimLeft(formula[i+1:], " \t>")) - 1 // it may be in a quote
			b.WriteByte(' ')
		case c == '<':
			b.WriteString(`\lt `)
		case c == '"':
			b.WriteString("”")
		case i > 0 && (formula[i-1] == '!' && c == '[' || formula[i-1] == ']' && (c == '(' || c == ':')):
			b.WriteString(" " + string(c))
		default:
			b.WriteByte(c)
		}
	}
	formula = strings.TrimSpace(b.String())
	if strings.HasSuffix(formula, `\`) {
		formula += " {}" // or it would escape the closing dollar
	}
	return formula
}
