package files

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openUnnamed makes a file that has no name in dir, and that [link] can give one.
func openUnnamed(dir *os.Root, perm fs.FileMode) (*os.File, error) {
	folder, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	fd, err := unix.Openat(int(folder.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(perm))
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), dir.Name())
	if _, err := os.Stat(procPath(file)); err != nil { // /proc is not mounted
		file.Close()
		return nil, err
	}
	return file, nil
}

func link(file *os.File, dir *os.Root, name string) error {
	folder, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Linkat(unix.AT_FDCWD, procPath(file), int(folder.Fd()), name, unix.AT_SYMLINK_FOLLOW)
}

func procPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
