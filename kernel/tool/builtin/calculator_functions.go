package builtin

import (
	"math"
	"math/big"
	"slices"
)

const (
	functionNames = "abs, sqrt, cbrt, exp, ln, log(x, base), log2, log10, " +
		"sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, " +
		"degrees, radians, floor, ceil, trunc, round(x, places), min, max, sum, pow, mod, " +
		"factorial, comb, perm, gcd, lcm"
	// maxFactors bounds the products behind factorial, perm and comb.
	maxFactors = 20_000
)

// call applies a function by name.
func call(name string, args []number) number {
	x := args[0]
	if f := unary(name); f != nil && len(args) == 1 {
		return f(x)
	}
	variadic := slices.Contains([]string{"min", "max", "sum", "gcd", "lcm"}, name)
	if f := binary(name); f != nil && (len(args) == 2 || variadic) {
		for _, y := range args[1:] {
			x = f(x, y)
		}
		return x
	}
	fail("there is no function %s of %d argument(s); the functions are %s", name, len(args), functionNames)
	return x
}

func unary(name string) func(number) number {
	switch name {
	case "abs":
		return number.abs
	case "sqrt":
		return number.sqrt
	case "floor":
		return number.floor
	case "factorial":
		return factorial
	case "ceil":
		return func(x number) number { return x.negated().floor().negated() }
	case "trunc":
		return func(x number) number { return x.abs().floor().apply("*", whole(int64(x.Sign()))) }
	case "round":
		return func(x number) number { return round(x, whole(0)) }
	case "exp":
		return func(x number) number { return whole(1).nonzero(math.Exp(x.float())) }
	case "ln", "log":
		return func(x number) number { return approximate(ln(x)) }
	case "log2":
		return func(x number) number { return logarithm(x, whole(2)) }
	case "log10":
		return func(x number) number { return logarithm(x, whole(10)) }
	case "degrees":
		return func(x number) number { return x.apply("*", whole(180)).apply("/", approximate(math.Pi)) }
	case "radians":
		return func(x number) number { return x.apply("/", whole(180)).apply("*", approximate(math.Pi)) }
	}
	f := map[string]func(float64) float64{
		"cbrt": math.Cbrt, "sin": periodic(math.Sin), "cos": periodic(math.Cos), "tan": periodic(math.Tan),
		"asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
	}[name]
	if f == nil {
		return nil
	}
	return func(x number) number { return approximate(f(x.float())) }
}

func binary(name string) func(x, y number) number {
	switch name {
	case "pow":
		return number.power
	case "log":
		return logarithm
	case "round":
		return round
	case "perm":
		return permutations
	case "comb":
		return combinations
	case "gcd":
		return gcd
	case "lcm":
		return func(x, y number) number {
			if divisor := gcd(x, y); divisor.Sign() != 0 {
				return x.apply("/", divisor).apply("*", y).abs()
			}
			return whole(0)
		}
	case "mod":
		return func(x, y number) number { return x.apply("%", y) }
	case "sum":
		return func(x, y number) number { return x.apply("+", y) }
	case "min":
		return func(x, y number) number { return slices.MinFunc([]number{x, y}, compare) }
	case "max":
		return func(x, y number) number { return slices.MaxFunc([]number{x, y}, compare) }
	case "atan2":
		return func(x, y number) number { return approximate(math.Atan2(x.float(), y.float())) }
	}
	return nil
}

func compare(x, y number) int { return x.Cmp(y.Rat) }

// periodic refuses an angle so large that rounding it would change the result.
func periodic(f func(float64) float64) func(float64) float64 {
	return func(angle float64) float64 {
		if math.Abs(angle) > 1e9 {
			fail("the angle is too large for a reliable result")
		}
		return f(angle)
	}
}

// ln works for numbers beyond the range of a float64, and keeps its precision near 1.
func ln(x number) float64 {
	if x.Sign() <= 0 {
		fail("only a positive number has a logarithm")
	}
	var mantissa big.Float
	exponent := x.big(precision).MantExp(&mantissa)
	if exponent == 0 || exponent == 1 {
		return math.Log1p(x.apply("-", whole(1)).float())
	}
	f, _ := mantissa.Float64()
	return math.Log(f) + float64(exponent)*math.Ln2
}

// logarithm is exact for a whole power of the base, so that floor(log10(1000)) is 3.
func logarithm(x, base number) number {
	result := approximate(ln(x)).apply("/", approximate(ln(base)))
	nearest := round(result, whole(0))
	if math.Abs(result.float()-nearest.float()) < 1e-9 && compare(base.power(nearest), x) == 0 {
		return nearest
	}
	return result
}

// round takes halves away from zero.
func round(x, places number) number {
	scale := whole(10).power(integer(places.int()))
	rounded := x.abs().apply("*", scale).apply("+", number{Rat: big.NewRat(1, 2)}).floor()
	return rounded.apply("/", scale).apply("*", whole(int64(x.Sign())))
}

func (x number) int() *big.Int {
	if !x.IsInt() || x.floor().inexact {
		fail("%.30s is not known to be a whole number", x.String())
	}
	return x.Num()
}

func (x number) count() int64 {
	if x.int().Sign() < 0 {
		fail("%.30s is negative", x.String())
	}
	if x.bits() > 62 {
		failRange()
	}
	return x.Num().Int64()
}

func gcd(x, y number) number { return integer(new(big.Int).GCD(nil, nil, x.int(), y.int())) }

func factorial(n number) number { return permutations(n, n) }

func permutations(n, k number) number { return integer(fallingProduct(n.count(), k.count())) }

func combinations(total, chosen number) number {
	n, k := total.count(), chosen.count()
	if k > n {
		return whole(0)
	}
	k = min(k, n-k)
	return integer(new(big.Int).Quo(fallingProduct(n, k), fallingProduct(k, k)))
}

// fallingProduct multiplies k whole numbers, from n down.
func fallingProduct(n, k int64) *big.Int {
	if k > maxFactors {
		failRange()
	}
	return new(big.Int).MulRange(n-k+1, n)
}
