package kernel

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"mofa/internal/files"
	"mofa/kernel/agent"
)

// Destination is a file to write. One that MoFA did not write, or that has changed since, is
// overwritten only with Force or after the user has agreed.
type Destination struct {
	Path  string
	Force bool
}

// output is a draft of a file, of which MoFA keeps a note in the store.
type output struct {
	*files.Draft
	kernel *Kernel
	caller *Caller
	path   string
	// note is what was noted when MoFA wrote the file that is there now, if it did.
	note string
}

func (k *Kernel) writeBytes(ctx context.Context, c *Caller, to Destination, data []byte) error {
	if old, err := c.readBytes(to.Path, len(data)); err == nil && string(old) == string(data) {
		return nil
	}
	out, err := k.create(ctx, c, to)
	if err != nil {
		return err
	}
	defer out.discard()
	if _, err := out.Write(data); err != nil {
		return ioError(err)
	}
	return out.commit("written")
}

// create starts a file. The caller defers discard, and calls commit to finish it.
func (k *Kernel) create(ctx context.Context, c *Caller, to Destination) (*output, error) {
	out := &output{kernel: k, caller: c.onDisk(), path: c.Path(to.Path)}
	if target, err := filepath.EvalSymlinks(out.path); err == nil {
		out.path = target
	}
	var err error
	if out.Draft, err = files.Create(out.path, 0o666); err != nil {
		return nil, writeError(to.Path, err)
	}
	if out.Replaces.Size > 0 {
		if out.note, err = out.noted(); err == nil && out.note == "" && !to.Force {
			err = c.confirm(ctx, to.Path+" exists, and MoFA did not write what it holds")
		}
	}
	if err != nil {
		out.discard()
		return nil, err
	}
	return out, nil
}

func writeError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return agent.IoError.Errorf("cannot write %s: %w", path, failure.Err)
	}
	return ioError(err)
}

// confirm asks whether to overwrite a file in spite of a problem.
func (c *Caller) confirm(ctx context.Context, problem string) error {
	if c.Ask != nil {
		answer, err := c.Ask(ctx, problem+". Overwrite it? [y/N]: ", false)
		if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer == "y" || answer == "yes" {
			return err
		}
	}
	return agent.IoError.Errorf("%s; name another file, or overwrite it with --force", problem)
}

// commit puts the file in place. If the destination has been edited since create, it stays as it is,
// and the error, a [files.EditedError], says where the new content is.
func (o *output) commit(note string) error {
	store, err := o.kernel.store(o.caller)
	if err == nil {
		err = store.SetFact(o.caller.scope(), o.fact(o.Digest()), note)
	}
	// The file matters more than the note of it.
	return cmp.Or(writeError(o.path, o.Commit()), err)
}

func (o *output) discard() { o.Discard() }

func (o *output) noted() (string, error) {
	store, err := o.kernel.store(o.caller)
	if err != nil {
		return "", err
	}
	return store.Fact(o.caller.scope(), o.fact(o.Replaces.Digest))
}

// fact names the note for the destination when its content has a digest.
func (o *output) fact(digest string) string { return "file:" + digest[:32] + ":" + o.path }
