//go:build !linux

package proc

import "time"

// startedBetween knows of no process, since only Linux has /proc to list them from.
func startedBetween(int, time.Time, time.Time) bool { return false }
