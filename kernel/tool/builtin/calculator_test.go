package builtin

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCalculate(t *testing.T) {
	for expression, want := range map[string]string{
		"2 + 3 * 4": "14", "10 / 4": "2.5", "0.1 + 0.2": "0.3", "1/3": "0.333333333333333", "1/3*3": "1",
		"2**64 + 1": "18446744073709551617", "-2^2": "-4", "2^3^2": "512", "2^-2": "0.25", "10 - 3 - 2": "5",
		"-7 // 2": "-4", "-7 % 3": "2", "1.5e3": "1500", "1_000 × .5": "500", "010": "10", "0^0": "1",
		"10^20 / 3": "33333333333333333333.333333", "25!": "15511210043330985984000000",
		"comb(52, 5)": "2598960", "perm(5, 2)": "20",
		"sqrt(2)": "1.4142135623731", "sqrt(2)^2": "2", "sqrt(10^40)": "100000000000000000000", "27^(1/3)": "3",
		"floor(log10(1000))": "3", "log(2^5000, 2)": "5000", "ln(e)": "1", "ln(1)": "0",
		"sin(radians(30))": "0.5", "math.pi": "3.14159265358979",
		"round(2.675, 2)": "2.68", "round(-2.5)": "-3", "round(1234, -2)": "1200",
		"ceil(-1.5)": "-1", "trunc(-1.5)": "-1",
		"max(1, 7, 3)": "7", "gcd(12, 18) + lcm(4, 6)": "18", "1.0001^100000": "22015.4560485522", "1e-80": "1e-80",
	} {
		if got, err := calculate(t.Context(), expression); got != want || err != nil {
			t.Errorf("%s = %s, %v; want %s", expression, got, err, want)
		}
	}
}

func TestCalculateRefuses(t *testing.T) {
	for expression, want := range map[string]string{
		"1/0": "division by zero", "5 % 0": "division by zero", "0^-1": "division by zero",
		"sqrt(-1)": "not a real", "ln(0)": "positive",
		"9^9^9": "too large", "1e999999999": "too large", "0.5^(10^12)": "too small",
		"1000000!": "too large", "exp(1000)": "too large",
		"2.5!": "whole", "1,000 + 1": "comma", "2 3": "operator", "(1": "ends", "": "ends",
		"x + 1": "constant", "sin(1, 2)": "no function",
		strings.Repeat("(", 5000): "nested", strings.Repeat("1+", 6000): "longer",
	} {
		_, err := calculate(t.Context(), expression)
		wantError(t, err, want)
	}
}

func TestAnyExpressionGivesANumberOrAnError(t *testing.T) {
	tokens := strings.Fields("0 1 2.5 99 1e300 1e-300 pi + - * / // % ^ ! ( ) ) , " +
		"sqrt( log( round( comb( perm( lcm( tan( exp(")
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var expression string
		for range 1 + random.IntN(7) {
			expression += tokens[random.IntN(len(tokens))] + " "
		}
		got, err := calculate(t.Context(), expression)
		if err == nil && (got == "" || strings.Trim(got, "0123456789.e+-") != "") {
			t.Fatalf("%s = %q", expression, got)
		}
	}
}
