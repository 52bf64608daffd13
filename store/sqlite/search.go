package sqlite

import (
	"database/sql"
	"strings"
	"unicode"

	"mofa/kernel/session"
)

// Search implements [session.Store]. Each word matches as a prefix, whatever its case and accents.
func (s *Store) Search(scope session.Scope, text string, limit int) (hits []session.Hit, err error) {
	condition, argument := `search MATCH ?`, matchQuery(text)
	if argument == "" { // only signs, such as "->" or an emoji, which the index leaves out
		condition, argument = `instr(search.text, ?) > 0`, strings.TrimSpace(text)
	}
	err = s.read(func() error {
		return s.each(`SELECT `+turnColumns+`, s.name FROM search
			CROSS JOIN turns t ON t.id = search.docid CROSS JOIN sessions s ON s.id = t.session
			WHERE s.tenant = ? AND s.user = ? AND `+condition+` ORDER BY search.docid DESC LIMIT ?`,
			scoped(scope, argument, limit), func(rows *sql.Rows) (err error) {
				var hit session.Hit
				hit.Turn, err = scanTurn(rows, &hit.Session)
				hits = append(hits, hit)
				return err
			})
	})
	return hits, err
}

// matchQuery makes a phrase of each typed word. Only letters and digits get through, so that
// nothing typed is query syntax.
func matchQuery(text string) string {
	var phrases []string
	for word := range strings.FieldsSeq(text) {
		tokens := strings.FieldsFunc(spaced(word), func(c rune) bool { return !unicode.In(c, unicode.Letter, unicode.Number, unicode.Mark) })
		if phrase := strings.Join(tokens, " "); strings.ContainsFunc(phrase, func(c rune) bool { return !unicode.IsMark(c) && c != ' ' }) {
			phrases = append(phrases, `"`+phrase+`*"`)
		}
	}
	return strings.Join(phrases, " ")
}

// searchable returns the text under which a turn is found.
func searchable(t *session.Turn) string {
	var text strings.Builder
	for _, m := range t.Messages {
		text.WriteString(spaced(m.Content) + "\n")
	}
	return text.String()
}

// spaced sets apart the characters of scripts that are written without spaces, so that any part
// of a phrase can be found. It also drops NULs, at which the tokenizer would stop.
func spaced(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, c := range text {
		switch {
		case c == 0:
			out.WriteByte(' ')
		case c >= 0xe00 && unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
			out.WriteByte(' ')
			out.WriteRune(c)
			out.WriteByte(' ')
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}
