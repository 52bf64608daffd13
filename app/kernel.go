package app

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"mofa/jupyter"
	"mofa/jupyter/protocol"
	"mofa/kernel"
	"mofa/kernel/agent"
)

func (a *app) serveKernel(ctx context.Context, args []string) error {
	var file string
	if err := parseFlags("kernel", args, func(flags *pflag.FlagSet) { flags.StringVarP(&file, "connection-file", "f", "", "") }); err != nil {
		return err
	}
	if file == "" {
		return agent.InvalidArgument.Errorf("mofa kernel needs -f CONNECTION_FILE; Jupyter runs it so after mofa install")
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	info, err := protocol.ReadConnectionFile(file)
	if err != nil {
		return agent.ConfigError.Errorf("%w", err)
	}
	server, err := protocol.Listen(info)
	if err != nil {
		return agent.IoError.Errorf("%w", err)
	}
	go func() {
		for range interrupts {
			server.Interrupt()
		}
	}()
	parent, _ := strconv.Atoi(a.Env["JPY_PARENT_PID"]) // without one, nothing is watched
	return a.withKernel(ctx, kernel.NewSeat(a.notebookPath()), func(k *kernel.Kernel, c kernel.Caller) error {
		return server.Serve(protocol.WatchParent(ctx, parent), &jupyter.Handler{Kernel: k, Caller: c})
	})
}

// notebookPath returns the notebook that Jupyter Server has started this kernel for, or "".
// Older servers give its path from their own root, and start the kernel beside it.
func (a *app) notebookPath() string {
	path := a.Env["JPY_SESSION_NAME"]
	if path != "" && !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Base(path))
	}
	return path
}
