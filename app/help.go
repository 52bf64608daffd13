package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mofa/kernel/agent"
	"mofa/kernel/magic"
)

// command is a subcommand that is not also a magic.
type command struct {
	name, summary string
	// usage is its help. It is empty for a command whose flags come from the table of magics.
	usage string
	run   func(a *app, ctx context.Context, args []string) error
}

func ownCommands() []command {
	return []command{
		{"run", "Run cells from flags, a notebook or standard input.", "", (*app).runCells},
		{"kernel", "Be the Jupyter kernel. Jupyter runs this.", "mofa kernel -f CONNECTION_FILE", (*app).serveKernel},
		{"serve", "Be a script's private kernel. The Python package runs this.", "mofa serve", (*app).serve},
		{"install", "Tell Jupyter of this binary.", installUsage, (*app).install},
		{"help", "Show this list, or all about one command.", "mofa help [COMMAND]", (*app).help},
	}
}

func ownCommand(name string) *command {
	all := ownCommands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

func allCommands() (names, summaries []string) {
	names, summaries = magic.Subcommands()
	for _, own := range ownCommands() {
		names, summaries = append(names, own.name), append(summaries, own.summary)
	}
	return names, summaries
}

func unknownCommand(name string) error {
	names, _ := allCommands()
	const text = "there is no command %.40q%s; mofa help lists them, and mofa ask sends a prompt"
	return agent.InvalidArgument.Errorf(text, name, magic.Suggest(name, names))
}

func (a *app) help(_ context.Context, args []string) error {
	names, summaries := allCommands()
	var text string
	switch name := strings.Join(args, " "); {
	case name == "" || name[0] == '-':
		text = "MoFA: LLM agents in Jupyter, the terminal and Python.\n\nCommands:\n"
		for i := range names {
			text += fmt.Sprintf("  %-8s %s\n", names[i], summaries[i])
		}
		text += "\n" + magic.CommandLineHelp("")
	case !slices.Contains(names, name):
		return unknownCommand(name)
	case ownCommand(name) != nil && ownCommand(name).usage != "":
		text = ownCommand(name).summary + "\n\nUsage:\n  " + ownCommand(name).usage + "\n"
	default:
		text = magic.CommandLineHelp(name)
	}
	_, err := fmt.Fprint(a.Out, text)
	return err
}

// parseFlags reads the flags of a command that takes no other arguments.
func parseFlags(name string, args []string, define func(*pflag.FlagSet)) error {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.Usage = func() {}
	define(flags)
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 && name != "kernel" { // some launchers pass a notebook's name along
		err = fmt.Errorf("%q is one argument too many", flags.Arg(0))
	}
	if err != nil {
		return agent.InvalidArgument.Errorf("%w; see mofa help %s", err, name)
	}
	return nil
}
