package protocol

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const parentPollInterval = 250 * time.Millisecond

// WatchParent returns a context that ends with ctx, or soon after the process
// pid does. Jupyter names the process that launched a kernel in
// JPY_PARENT_PID. A pid that is not positive watches nothing.
func WatchParent(ctx context.Context, pid int) context.Context {
	if pid <= 0 {
		return ctx
	}
	// Getppid changes as soon as the parent dies, whereas Kill still finds a zombie.
	alive := func() bool { return os.Getppid() == pid }
	if !alive() { // The launcher is not our direct parent, or has exited already.
		alive = func() bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for ticks := time.Tick(parentPollInterval); alive(); {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx
}
