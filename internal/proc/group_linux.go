package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// startedBetween reports whether a group has a live process, other than its leader, that started in a period.
func startedBetween(group int, from, to time.Time) bool {
	var uptime unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return false
	}
	boot := time.Now().Add(-time.Duration(uptime.Nano()))
	entries, _ := os.ReadDir("/proc") // without it, no process is known
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == group {
			continue
		}
		if theirs, err := unix.Getpgid(pid); err != nil || theirs != group {
			continue
		}
		sinceBoot, alive := startOf(pid)
		if started := boot.Add(sinceBoot); alive && started.Add(tick).After(from) && started.Before(to) {
			return true
		}
	}
	return false
}

// startOf returns when a process started, counted from boot and rounded down. See proc_pid_stat(5).
func startOf(pid int) (sinceBoot time.Duration, alive bool) {
	const state, startTime = 0, 19 // among the fields after the program's name

	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // it is empty if the process has ended
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return 0, false
	}
	ticks, err := strconv.ParseInt(fields[startTime], 10, 64)
	return time.Duration(ticks) * tick, err == nil
}
