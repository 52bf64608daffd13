//go:build !linux

package files

import (
	"errors"
	"io/fs"
	"os"
)

func openUnnamed(*os.Root, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func link(*os.File, *os.Root, string) error { return errors.ErrUnsupported }
