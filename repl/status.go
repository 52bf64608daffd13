package repl

import (
	"strings"
	"time"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
)

const (
	statusTick = 100 * time.Millisecond
	// patience is how long the screen may be still before a spinner shows that work goes on.
	patience = 400 * time.Millisecond
	// logInterval is the time between lines of progress, where a line cannot be drawn again.
	logInterval = 5 * time.Second
)

// status is the line under the output that shows a spinner or a progress bar, and leaves no trace.
type status struct {
	shown    bool
	since    time.Time // of the last output
	progress *agent.Progress
	logged   time.Time
}

func (p *printer) startStatus() {
	if !p.err.movable {
		return
	}
	p.status.since = time.Now()
	p.after(statusTick, p.tick)
}

func (p *printer) tick() {
	if !p.closed {
		p.drawStatus()
		p.after(statusTick, p.tick)
	}
}

func (p *printer) drawStatus() {
	p.flush()
	if p.asking || p.err.withinLine() {
		return
	}
	var text string
	switch waited := time.Since(p.status.since); {
	case p.status.progress != nil:
		text = textfmt.Brief(progressBar(*p.status.progress), p.err.width-1)
	case waited >= patience && p.out == p.err: // a pager may own the screen otherwise
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		text = string(frames[int(waited/statusTick)%len(frames)])
		if waited >= 2*time.Second {
			text += " " + textfmt.Duration(waited) + textfmt.Dot + "Ctrl-C to stop"
		}
		text = p.err.paint(faint, textfmt.Brief(text, p.err.width-1))
	default:
		return
	}
	p.err.send([]byte(eraseLine + text))
	p.status.shown = true
}

func (p *printer) hideStatus() {
	if p.status.shown {
		p.err.send([]byte(eraseLine))
	}
	p.status.shown, p.status.since = false, time.Now()
}

func (p *printer) progress(event agent.Progress) {
	if p.status.progress == nil {
		p.status.logged = time.Now()
	}
	p.status.progress = &event
	if !p.err.movable && time.Since(p.status.logged) >= logInterval {
		p.status.logged = time.Now()
		p.note("", textfmt.Progress(event))
	}
}

// endProgress leaves the last state of a job in the output.
func (p *printer) endProgress() {
	last := p.status.progress
	if last == nil {
		return
	}
	p.status.progress, last.Left = nil, 0
	if p.err.movable {
		p.note("", progressBar(*last))
	} else {
		p.note("", textfmt.Progress(*last))
	}
}

func progressBar(p agent.Progress) string {
	const length = 16
	filled := min(max(p.Done*length/max(p.Total, 1), 0), length)
	return strings.Repeat("█", filled) + strings.Repeat("░", length-filled) + " " + textfmt.Progress(p)
}
