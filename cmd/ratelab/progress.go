package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// patience is how long work may take before a bar appears.
const patience = time.Second

// progress shows slow work on a terminal, and nothing anywhere else.
type progress struct {
	terminal io.Writer
	begun    time.Time

	mu   sync.Mutex
	task string
	bar  *progressbar.ProgressBar
}

func newProgress(stderr io.Writer) *progress {
	p := &progress{begun: time.Now()}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

// show reports how far a task has come. A total of 0 or less is unknown.
func (p *progress) show(task string, done, total int64) {
	if p.terminal == nil || time.Since(p.begun) < patience {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	const steps = 1000
	most, reached := -1, 0
	if total > 0 {
		most, reached = steps, min(steps-1, int(steps*float64(done)/float64(total)))
	}
	if p.bar == nil || p.task != task {
		p.task, p.bar = task, progressbar.NewOptions(most, progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription(task),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(reached) // a bar that cannot be drawn is no reason to stop
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
