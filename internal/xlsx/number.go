package xlsx

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// significant rounds to the 15 digits that a spreadsheet shows at most.
func significant(v float64) string { return strconv.FormatFloat(v, 'e', 14, 64) }

// general writes a number in full. A spreadsheet cuts it to the width of its column.
func general(v float64) string {
	if size := math.Abs(v); size != 0 && (size < 1e-9 || size >= 1e21) {
		return strconv.FormatFloat(v, 'G', 15, 64)
	}
	if v != math.Trunc(v) {
		v, _ = strconv.ParseFloat(significant(v), 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// rounded returns the digits of v × 10^shift on each side of the point. A half rounds up, in decimal.
func rounded(v float64, shift, decimals int) (whole, fraction string) {
	mantissa, exponent, _ := strings.Cut(significant(v), "e")
	power, _ := strconv.Atoi(exponent)
	exact, _ := new(big.Rat).SetString(mantissa + "e" + strconv.Itoa(power+shift))
	whole, fraction, _ = strings.Cut(exact.FloatString(decimals), ".")
	return strings.TrimLeft(whole, "0"), fraction
}

// number fills the section's pattern with v, which is not negative.
func (s section) number(v float64) string {
	pieces, shift, grouped := s.withoutCommas()
	mantissa, exponent := cut(pieces, exponentPiece)
	whole, fraction := cut(mantissa, pointPiece)
	width, decimals, power := count(whole, digitPiece), count(fraction, digitPiece), 0
	shift += 2 * count(pieces, percentPiece)
	if len(exponent) > 0 && v != 0 {
		power = powerOf(v, max(width, 1), decimals)
	}
	wholeDigits, fractionDigits := rounded(v, shift-power, decimals)
	text := fillWhole(whole, wholeDigits, grouped, v)
	if width == 0 && len(fraction) > 0 {
		text += wholeDigits
	}
	text += fillFraction(fraction, fractionDigits)
	if len(exponent) > 0 {
		text += fmt.Sprintf("%s%+d", exponent[0].text[:1], power)[:2]
		text += fillWhole(exponent[1:], strconv.Itoa(max(power, -power)), false, v)
	}
	return text
}

// withoutCommas takes out the commas that follow a digit. One between digits groups the thousands,
// and any other divides by a thousand.
func (s section) withoutCommas() (pieces []piece, shift int, grouped bool) {
	for i, p := range s.pieces {
		switch {
		case p.text != "," || len(pieces) == 0 || pieces[len(pieces)-1].kind != digitPiece:
			pieces = append(pieces, p)
		case i+1 < len(s.pieces) && s.pieces[i+1].kind == digitPiece:
			grouped = true
		default:
			shift -= 3
		}
	}
	return pieces, shift, grouped
}

// cut splits pieces just before the first of a kind.
func cut(pieces []piece, kind pieceKind) (before, rest []piece) {
	if i := (section{pieces: pieces}).index(kind); i >= 0 {
		return pieces[:i], pieces[i:]
	}
	return pieces, nil
}

func count(pieces []piece, kind pieceKind) (n int) {
	for _, p := range pieces {
		if p.kind == kind {
			n++
		}
	}
	return n
}

// powerOf returns the exponent of scientific notation, which is a multiple of the digits before the point.
func powerOf(v float64, width, decimals int) int {
	power := int(math.Floor(math.Log10(v)/float64(width))) * width
	if whole, _ := rounded(v, -power, decimals); len(whole) > width {
		power += width
	}
	return power
}

// fillWhole puts digits into a pattern from the right. Its first placeholder takes all that are left.
func fillWhole(pattern []piece, digits string, grouped bool, v float64) string {
	var reversed []string
	placed := 0
	place := func(digit string) {
		if grouped && placed > 0 && placed%3 == 0 {
			digit += ","
		}
		reversed, placed = append(reversed, digit), placed+1
	}
	first := section{pieces: pattern}.index(digitPiece)
	for i, p := range slices.Backward(pattern) {
		switch {
		case p.kind == generalPiece:
			reversed = append(reversed, general(v))
		case p.kind != digitPiece:
			reversed = append(reversed, p.text)
		case digits == "" && p.text == "0":
			place("0")
		default:
			for taken := false; digits != "" && (!taken || i == first); taken = true {
				place(digits[len(digits)-1:])
				digits = digits[:len(digits)-1]
			}
		}
	}
	slices.Reverse(reversed)
	return strings.Join(reversed, "")
}

// fillFraction puts digits into a pattern from the left. Only a 0 shows the zeros at their end.
func fillFraction(pattern []piece, digits string) string {
	var text strings.Builder
	digits = strings.TrimRight(digits, "0")
	for _, p := range pattern {
		switch {
		case p.kind == digitPiece && digits != "":
			text.WriteByte(digits[0])
			digits = digits[1:]
		case p.kind != digitPiece || p.text == "0":
			text.WriteString(p.text)
		}
	}
	return text.String()
}
