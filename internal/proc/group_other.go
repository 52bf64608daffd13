//go:build !linux

package proc

import "time"

// startedBetween always returns false, since only Linux has /proc to list processes from.
func startedBetween(int, time.Time, time.Time) bool { return false }
