package builtin

import (
	"math"
	"math/big"
)

const (
	// maxBits bounds a numerator and a denominator, at about 30,000 digits.
	maxBits = 100_000
	// precision is the number of bits in a root or a power that cannot be kept exact.
	precision = 256
	// shownDigits is how many digits of an inexact result can be trusted.
	shownDigits = 15
)

// number is an immutable fraction. It is inexact if it was computed from a rounded value.
type number struct {
	*big.Rat
	inexact bool
}

func whole(n int64) number { return number{Rat: big.NewRat(n, 1)} }

func integer(n *big.Int) number { return number{Rat: new(big.Rat).SetInt(n)}.checked() }

func approximate(f float64) number {
	if math.IsNaN(f) {
		fail("the result is not a real number")
	}
	return rounded(big.NewFloat(f))
}

func rounded(f *big.Float) number {
	if exponent := f.MantExp(nil); f.IsInf() || max(exponent, -exponent) > maxBits {
		failRange()
	}
	r, _ := f.Rat(nil)
	return number{r, true}
}

func failRange() { fail("the result is infinite, or too large or too small to work out") }

func (x number) bits() int { return max(x.Num().BitLen(), x.Denom().BitLen()) }

func (x number) checked() number {
	if x.bits() > maxBits {
		return rounded(x.big(precision))
	}
	return x
}

func (x number) big(bits int) *big.Float { return new(big.Float).SetPrec(uint(bits)).SetRat(x.Rat) }

func (x number) float() float64 {
	f, _ := x.Float64()
	if math.IsInf(f, 0) || f == 0 && x.Sign() != 0 {
		failRange()
	}
	return f
}

func (x number) apply(op string, y number) number {
	r := new(big.Rat)
	switch op {
	case "+":
		r.Add(x.Rat, y.Rat)
	case "-":
		r.Sub(x.Rat, y.Rat)
	case "*":
		r.Mul(x.Rat, y.Rat)
	case "/":
		if y.Sign() == 0 {
			fail("division by zero")
		}
		r.Quo(x.Rat, y.Rat)
	case "//":
		return x.apply("/", y).floor()
	case "%":
		return x.apply("-", x.apply("//", y).apply("*", y))
	}
	return number{r, x.inexact || y.inexact}.checked()
}

func (x number) negated() number { return number{new(big.Rat).Neg(x.Rat), x.inexact} }

func (x number) abs() number { return number{new(big.Rat).Abs(x.Rat), x.inexact} }

func (x number) floor() number {
	n := integer(new(big.Int).Div(x.Num(), x.Denom()))
	n.inexact = x.inexact && n.bits() > 50 // beyond 50 bits, the last digits are unreliable
	return n
}

func (x number) power(y number) number {
	switch {
	case y.Sign() < 0:
		return whole(1).apply("/", x).power(y.negated())
	case y.Cmp(big.NewRat(1, 2)) == 0:
		return x.sqrt()
	case !y.IsInt():
		return x.nonzero(math.Pow(x.float(), y.float()))
	case y.bits() > 62:
		failRange()
	}
	n := y.Num().Int64()
	if !x.inexact && !y.inexact && n <= maxBits && int64(x.bits()-1)*n <= maxBits {
		numerator := new(big.Int).Exp(x.Num(), y.Num(), nil)
		denominator := new(big.Int).Exp(x.Denom(), y.Num(), nil)
		return number{Rat: new(big.Rat).SetFrac(numerator, denominator)}.checked()
	}
	result := whole(1).big(precision)
	for square := x.big(precision); n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if result.Sign() == 0 && x.Sign() != 0 {
		failRange()
	}
	return rounded(result)
}

// nonzero returns f, a power of x, as a number. It fails if f has underflowed to zero.
func (x number) nonzero(f float64) number {
	if f == 0 && x.Sign() != 0 {
		failRange()
	}
	return approximate(f)
}

func (x number) sqrt() number {
	if x.Sign() < 0 {
		fail("the result is not a real number")
	}
	root := new(big.Rat).SetFrac(new(big.Int).Sqrt(x.Num()), new(big.Int).Sqrt(x.Denom()))
	if new(big.Rat).Mul(root, root).Cmp(x.Rat) == 0 {
		return number{root, x.inexact}
	}
	return rounded(new(big.Float).Sqrt(x.big(precision)))
}

// String writes an exact number in full if it has few decimals, and rounds any other.
func (x number) String() string {
	digits := shownDigits
	if !x.inexact {
		if places, ends := x.FloatPrec(); ends && places <= 50 {
			return x.FloatString(places)
		}
		digits = max(digits, len(x.abs().floor().Num().String())+6)
	}
	return x.big(precision+4*digits).Text('g', digits)
}
