package files

import (
	"errors"
	"io/fs"
	"os"
)

// AppendLines adds whole lines to a file in one write, and creates it if need be. If the file's last
// line has no line break, it gets one first.
func AppendLines(path string, lines []byte, perm fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, perm)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	info, err := file.Stat()
	if err == nil && info.Size() > 0 {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...)
	}
	if err == nil {
		_, err = file.Write(lines)
	}
	return errors.Join(err, file.Close())
}
