package session

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text as a search compares it: in lower case, and as it is typed without accents.
func Fold(text string) string {
	text = strings.ToLower(text)
	if !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII }) {
		return text
	}
	var out strings.Builder
	for _, c := range norm.NFD.String(text) {
		if typed := typedAs(c); typed != "" {
			out.WriteString(typed)
		} else if !isAccent(c) {
			out.WriteRune(c)
		}
	}
	return norm.NFC.String(out.String())
}

// isAccent is true of the marks that people leave out: those of Latin, Greek and Cyrillic letters,
// and the vowels of Hebrew and Arabic. In other scripts a mark makes another word.
func isAccent(c rune) bool { return c >= 0x300 && c <= 0x6ff && unicode.Is(unicode.Mn, c) }

// typedAs spells the letters that Unicode does not split into a base and an accent.
func typedAs(c rune) string {
	switch c {
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	}
	return ""
}
