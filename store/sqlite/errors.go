package sqlite

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

// errBrokenRow is damage that SQLite itself did not notice.
var errBrokenRow = sqlite3.Error{Code: sqlite3.ErrCorrupt}

func code(err error) sqlite3.ErrNo {
	failure, _ := errors.AsType[sqlite3.Error](err)
	return failure.Code
}

// trouble says what is wrong with a store, and what to do about it.
func trouble(err error) string {
	switch code(err) {
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return "is damaged, and was left as it is; restore a backup, or move it away to start a new one"
	case sqlite3.ErrFull:
		return "is on a full disk; free some space and try again"
	case sqlite3.ErrReadonly, sqlite3.ErrPerm, sqlite3.ErrCantOpen:
		return "cannot be written; check its permissions, or set MOFA_HOME to another folder"
	case sqlite3.ErrBusy, sqlite3.ErrLocked:
		return "is locked by another program; close that and try again"
	case sqlite3.ErrIoErr:
		return "could not be read or written; check the disk and its free space"
	}
	return "failed"
}
