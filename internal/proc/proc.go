// Package proc runs a child process so that neither it nor its descendants outlive this process.
package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"mofa/kernel/env"
)

const (
	// drainTime bounds the wait for output from a descendant that has left the group.
	drainTime = time.Second
	// watch reads a process group's id, and kills that group when its input ends. Only this process
	// holds the other end, so that happens however it dies. Linux's parent-death signal would reach
	// the child alone, and macOS has none. It then removes the folder in its argument, if any.
	watch = `read group || exit; read _; kill -s KILL -- "-$group"; [ -z "$1" ] || command -p rm -rf -- "$1"`
)

// Command describes a child.
type Command struct {
	// Args starts with the program, which is looked for on Env's PATH, or from Dir if it has a slash.
	Args []string
	Dir  string
	// Env is the child's whole environment.
	Env env.Vars
	// Pipes connects the child to [Child.Stdin] and [Child.Stdout]. Without it the child has no
	// input, and its standard output goes to Output too.
	Pipes bool
	// Output gets the child's standard error until [Child.Done]. Nil discards it.
	Output io.Writer
	// Scratch is a folder to remove if this process dies before the child.
	Scratch string
}

// Child is a running process. It leads its own session and process group, so it gets no signals from the
// terminal and cannot prompt there. When it ends, the rest of its group is killed. It is safe for
// concurrent use.
type Child struct {
	// Stdin and Stdout are set with [Command.Pipes]. Stop closes them.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	done  chan struct{}
	state *os.ProcessState

	mu    sync.Mutex
	group int // 0 once the group has ended, since its id may be reused
}

// Start starts a child.
func Start(command Command) (_ *Child, err error) {
	path, err := command.program()
	if err != nil {
		return nil, err
	}
	ownSession := &syscall.SysProcAttr{Setsid: true}
	cmd := &exec.Cmd{
		Path: path, Args: command.Args, Dir: command.Dir, Env: command.Env.Pairs(), SysProcAttr: ownSession,
	}
	c := &Child{done: make(chan struct{})}

	var p pipes
	defer func() { p.close(err != nil) }()
	output, theirs := p.from()
	cmd.Stdout, cmd.Stderr = theirs, theirs
	if command.Pipes {
		c.Stdin, cmd.Stdin = p.to()
		c.Stdout, cmd.Stdout = p.from()
	}
	watcher := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watch, "sh", command.Scratch},
		Env: []string{}, SysProcAttr: ownSession,
	}
	var lifeline *os.File
	lifeline, watcher.Stdin = p.to()
	if p.err != nil {
		return nil, p.err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	dismiss := func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
		lifeline.Close()
	}
	if err := cmd.Start(); err != nil {
		dismiss()
		return nil, err
	}
	c.group = cmd.Process.Pid
	fmt.Fprintln(lifeline, c.group)
	go c.supervise(cmd, output, cmp.Or(command.Output, io.Discard), dismiss)
	return c, nil
}

func (c *Child) supervise(cmd *exec.Cmd, output *os.File, to io.Writer, dismissWatcher func()) {
	var draining sync.WaitGroup
	draining.Go(func() { _, _ = io.Copy(to, output) })
	_ = cmd.Wait() // the state says how it ended
	c.mu.Lock()
	_ = syscall.Kill(-c.group, syscall.SIGKILL)
	c.group = 0
	c.mu.Unlock()
	dismissWatcher()
	_ = output.SetReadDeadline(time.Now().Add(drainTime))
	draining.Wait()
	output.Close()
	c.state = cmd.ProcessState
	close(c.done)
}

// Done is closed once the child has ended, its group is killed and its output is read.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait waits for [Child.Done], and returns how the child ended.
func (c *Child) Wait() *os.ProcessState {
	<-c.done
	return c.state
}

// HasProcessFrom reports whether a descendant that started between two times is still running in the
// child's group. On systems other than Linux it is always false.
func (c *Child) HasProcessFrom(from, to time.Time) bool {
	c.mu.Lock()
	group := c.group
	c.mu.Unlock()
	return group != 0 && startedBetween(group, from, to)
}

// Signal sends a signal to the whole group, unless it has ended.
func (c *Child) Signal(signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.group != 0 {
		_ = syscall.Kill(-c.group, signal)
	}
}

// Stop ends the group and waits for that. It closes Stdin if there is one, then sends SIGTERM,
// then SIGKILL, and gives the child grace to end after each. It may be called again.
func (c *Child) Stop(grace time.Duration) {
	pause := func() {
		select {
		case <-c.done:
		case <-time.After(grace):
		}
	}
	if c.Stdin != nil {
		c.Stdin.Close()
		defer c.Stdout.Close()
		pause()
	}
	c.Signal(syscall.SIGTERM)
	pause()
	c.Signal(syscall.SIGKILL)
	<-c.done
}

// program finds the executable. os/exec would search this process's PATH, not the caller's.
func (c Command) program() (string, error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return "", errors.New("the command is empty")
	}
	name := c.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(cmp.Or(c.Env["PATH"], "/usr/bin:/bin")) {
		// Skip relative entries, which could run a program that came with a downloaded notebook.
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("there is no program %q on PATH; install it, or give its full path", name)
}

// pipes opens pipes to a child, and keeps the first error.
type pipes struct {
	ours, theirs []*os.File
	err          error
}

func (p *pipes) from() (ours, theirs *os.File) {
	r, w, err := os.Pipe()
	return p.add(r, w, err)
}

func (p *pipes) to() (ours, theirs *os.File) {
	r, w, err := os.Pipe()
	return p.add(w, r, err)
}

func (p *pipes) add(ours, theirs *os.File, err error) (_, _ *os.File) {
	p.ours, p.theirs, p.err = append(p.ours, ours), append(p.theirs, theirs), cmp.Or(p.err, err)
	return ours, theirs
}

// close closes our copies of the child's pipe ends. After a failure it closes our own ends too.
func (p *pipes) close(failed bool) {
	for i := range p.theirs {
		p.theirs[i].Close()
		if failed {
			p.ours[i].Close()
		}
	}
}
