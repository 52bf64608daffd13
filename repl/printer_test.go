package repl

import (
	"strings"
	"testing"

	"mofa/kernel/agent"
)

func TestAPanicInATimerFailsTheWork(t *testing.T) {
	terminal, aborted := redirected(t), make(chan struct{})
	p := newPrinter(terminal, func() { close(aborted) })
	p.after(0, func() { panic("in the timer") })
	<-aborted
	err := p.close()
	if agent.KindOf(err) != agent.RuntimeError || !strings.Contains(err.Error(), "in the timer") {
		t.Errorf("close returned %v", err)
	}
}
