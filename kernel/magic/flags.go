package magic

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"mofa/kernel"
	"mofa/kernel/agent"
)

// parseFlags takes the flags out of words, wherever they stand, and returns the other words.
func parseFlags(flags []flag, words []string) (values map[string][]string, args []string, err error) {
	values = map[string][]string{}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, f := range flags {
		add := func(value string) error {
			if f.value == "" && value != "true" {
				return errors.New("it takes no value")
			}
			values[f.name] = append(values[f.name], value)
			return nil
		}
		if f.value == "" {
			set.BoolFuncP(f.name, f.short, "", add)
		} else {
			set.FuncP(f.name, f.short, "", add)
		}
	}
	err = set.Parse(words)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		for _, f := range flags {
			names = append(names, "--"+f.name)
		}
		err = errors.New(err.Error() + Suggest("--"+unknown.GetSpecifiedName(), names))
	}
	return values, set.Args(), err
}

// isFlag tells "-m" and "--model" from text such as "-5" or "- item".
func isFlag(word string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(word, "-"), "-")
	return word == "--" || name != word && name != "" && isLetter(name[0])
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// awaitsValue returns the flag that a word names, if the next word is its value.
func awaitsValue(flags []flag, word string) *flag {
	i := slices.IndexFunc(flags, func(f flag) bool {
		return f.value != "" && (word == "--"+f.name || f.short != "" && word == "-"+f.short)
	})
	if i < 0 {
		return nil
	}
	return &flags[i]
}

func (x *call) has(name string) bool { return x.values[name] != nil }

// text returns the last value of a flag, or "".
func (x *call) text(name string) string {
	if values := x.values[name]; values != nil {
		return values[len(values)-1]
	}
	return ""
}

// list returns the values of a flag that may be repeated, or hold several between commas.
func (x *call) list(name string) (items []string) {
	for _, value := range x.values[name] {
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// number returns the value of a flag that checkNumbers has passed, or fallback.
func (x *call) number(name string, fallback int) int {
	if n, err := strconv.Atoi(x.text(name)); err == nil {
		return n
	}
	return fallback
}

// checkNumbers holds each flag to what its placeholder says: N is a count from 1, ROUNDS, TURNS
// and TOKENS count from 0, and NUMBER is any number.
func (x *call) checkNumbers(flags []flag) error {
	for _, f := range flags {
		if !x.has(f.name) {
			continue
		}
		value := x.text(f.name)
		n, notWhole := strconv.Atoi(value)
		_, notNumber := strconv.ParseFloat(value, 64)
		switch f.value {
		case "N":
			if notWhole != nil || n < 1 {
				return agent.InvalidArgument.Errorf("--%s takes a whole number from 1, not %q", f.name, value)
			}
		case "ROUNDS", "TURNS", "TOKENS":
			if notWhole != nil || n < 0 {
				return agent.InvalidArgument.Errorf("--%s takes a whole number from 0, not %q", f.name, value)
			}
		case "NUMBER":
			if notNumber != nil {
				return agent.InvalidArgument.Errorf("--%s takes a number such as 0.7, not %q", f.name, value)
			}
		}
	}
	return nil
}

func (x *call) destination(path string) kernel.Destination {
	return kernel.Destination{Path: path, Force: x.has("force")}
}
