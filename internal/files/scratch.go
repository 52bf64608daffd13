package files

import (
	"crypto/rand"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

const scratchPrefix, scratchSuffix = ".mofa-", ".part"

// scratch is a temporary file that is cleaned up even after a crash. Where the file system allows, it has
// no name until it is complete. Elsewhere it is locked while in use, and unlocked ones are removed when the
// next is created.
type scratch struct {
	*os.File
	dir *os.Root
	// name is "" while the file has none, and once it has been moved.
	name string
}

func scratchName() string { return scratchPrefix + rand.Text() + scratchSuffix }

func newScratch(dir *os.Root, perm fs.FileMode) (*scratch, error) {
	sweep(dir)
	file, err := openUnnamed(dir, perm)
	if err != nil {
		return namedScratch(dir, perm)
	}
	lock(file)
	return &scratch{File: file, dir: dir}, nil
}

func namedScratch(dir *os.Root, perm fs.FileMode) (*scratch, error) {
	name := scratchName()
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	lock(file)
	return &scratch{file, dir, name}, nil
}

// lock tries to lock a file without waiting. The lock is released when the file is closed or its process dies.
func lock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// moveTo renames the file within its folder, replacing any file of that name.
func (s *scratch) moveTo(name string) error {
	if s.name == "" { // a link cannot replace a file, so it takes two steps
		s.name = scratchName()
		if err := link(s.File, s.dir, s.name); err != nil {
			return err
		}
	}
	if err := s.dir.Rename(s.name, name); err != nil {
		return err
	}
	s.name = ""
	return nil
}

func (s *scratch) remove() {
	if s.name != "" {
		_ = s.dir.Remove(s.name) // if this fails, a later sweep removes it
	}
	s.Close()
}

// sweep removes the scratch files of processes that have died. What it cannot remove does no harm.
func sweep(dir *os.Root) {
	folder, err := dir.Open(".")
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, scratchPrefix) && strings.HasSuffix(name, scratchSuffix) && abandoned(dir, name) {
			_ = dir.Remove(name)
		}
	}
}

func abandoned(dir *os.Root, name string) bool {
	file, err := dir.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	// A file that is new and empty may be one that its writer is just about to lock.
	info, err := file.Stat()
	return err == nil && (info.Size() > 0 || time.Since(info.ModTime()) > time.Minute) && lock(file)
}
