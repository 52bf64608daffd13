package kernel

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"mofa/kernel/agent"
)

// Destination is a file to write. One that MoFA did not write, or that has changed since, is
// overwritten only with Force or after the user has agreed.
type Destination struct {
	Path  string
	Force bool
}

// output is a file that is being written beside its destination, which it replaces once it is whole.
type output struct {
	*bufio.Writer
	kernel *Kernel
	caller *Caller
	path   string
	file   *os.File
	// note is what was noted when MoFA wrote the file that is there now, if it did.
	note string
}

func (k *Kernel) writeBytes(ctx context.Context, c *Caller, to Destination, data []byte) error {
	if old, err := c.ReadFile(to.Path, len(data)); err == nil && string(old) == string(data) {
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
	mode, replaces := os.FileMode(0o666), false
	switch old, err := os.Stat(out.path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, ioError(err)
	case !old.Mode().IsRegular():
		return nil, agent.IoError.Errorf("%s is not a file; name a file to write", to.Path)
	default:
		mode, replaces = old.Mode().Perm(), true
		if out.note, err = out.noted(); err != nil {
			return nil, err
		}
		if out.note == "" && !to.Force && old.Size() > 0 {
			if err := c.confirm(ctx, to.Path+" exists, and MoFA did not write what it holds"); err != nil {
				return nil, err
			}
		}
	}
	var err error
	beside := filepath.Join(filepath.Dir(out.path), "."+filepath.Base(out.path)+"."+uuid.NewString()[:8]+".part")
	if out.file, err = os.OpenFile(beside, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode); err != nil {
		return nil, agent.IoError.Errorf("cannot write %s: %w", to.Path, errors.Unwrap(err))
	}
	if replaces {
		_ = out.file.Chmod(mode) // undoes the umask; some file systems have no modes
	}
	out.Writer = bufio.NewWriter(out.file)
	return out, nil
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

func (o *output) commit(note string) error {
	if err := cmp.Or(o.Flush(), o.file.Sync(), o.file.Close()); err != nil {
		return ioError(err)
	}
	fact, err := o.fact(o.file.Name())
	if err != nil {
		return err
	}
	store, err := o.kernel.store(o.caller)
	if err == nil {
		err = store.SetFact(o.caller.scope(), fact, note)
	}
	// The file matters more than the note of it.
	return cmp.Or(ioError(os.Rename(o.file.Name(), o.path)), err)
}

func (o *output) discard() {
	o.file.Close()
	os.Remove(o.file.Name())
}

func (o *output) noted() (string, error) {
	fact, err := o.fact(o.path)
	if err != nil {
		return "", err
	}
	store, err := o.kernel.store(o.caller)
	if err != nil {
		return "", err
	}
	return store.Fact(o.caller.scope(), fact)
}

// fact names the note for the destination when it has the content of a file.
func (o *output) fact(content string) (string, error) {
	file, err := os.Open(content)
	if err != nil {
		return "", ioError(err)
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return "file:" + hex.EncodeToString(digest.Sum(nil)[:16]) + ":" + o.path, ioError(err)
}
