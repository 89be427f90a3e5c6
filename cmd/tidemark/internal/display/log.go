package display

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rivo/uniseg"

	"tidemark/engine"
	"tidemark/engine/human"
)

const (
	redrawEvery = 100 * time.Millisecond
	logEvery    = 5 * time.Second
)

// Stream is standard output or standard error.
type Stream struct {
	io.Writer
	// Width is the number of columns of a terminal, and 0 for anything else.
	Width int
}

// Log reports on runs: with a bar on a terminal, and with timestamped lines elsewhere. It is safe
// for concurrent use.
type Log struct {
	progress Stream

	mu      sync.Mutex
	running map[string]*tracked
	barSize int
}

type tracked struct {
	event engine.Event
	shown time.Time
}

// NewLog draws progress on a stream.
func NewLog(progress Stream) *Log {
	return &Log{progress: progress, running: map[string]*tracked{}}
}

// Print writes text to a stream without tearing the bar.
func (l *Log) Print(to Stream, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.print(to, text)
}

func (l *Log) print(to Stream, text string) {
	l.draw("")
	prefix := ""
	if to.Width == 0 {
		prefix = time.Now().Format(time.RFC3339) + " "
	}
	fmt.Fprintln(to, Indent(prefix, text))
	l.draw(l.bar())
}

// Start begins to show a table's run.
func (l *Log) Start(table string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[table] = &tracked{event: engine.Event{Title: "planning"}, shown: time.Now()}
	if l.progress.Width == 0 {
		l.print(l.progress, table+": started")
	}
	l.draw(l.bar())
}

// End takes a table's run off the bar, if it is there.
func (l *Log) End(table string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.running, table)
	l.draw(l.bar())
}

// Progress shows an event of a run that has started.
func (l *Log) Progress(table string, event engine.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	run := l.running[table]
	if event.Retry != "" {
		l.print(l.progress, table+": "+human.Escape(event.Retry))
		return
	}
	// A new step is always drawn, since the next event may be minutes away.
	newStep := event.Step != run.event.Step
	run.event = event
	switch waited := time.Since(run.shown); {
	case l.progress.Width > 0 && (newStep || waited >= redrawEvery):
		l.draw(l.bar())
	case l.progress.Width == 0 && waited >= logEvery:
		l.print(l.progress, table+": "+describe(event))
	default:
		return
	}
	run.shown = time.Now()
}

// draw uses no escape sequence, so it works on every console.
func (l *Log) draw(bar string) {
	if l.progress.Width == 0 || bar == "" && l.barSize == 0 {
		return
	}
	bar = Shorten(bar, l.progress.Width-1)
	size := uniseg.StringWidth(bar)
	fmt.Fprint(l.progress, "\r"+bar+strings.Repeat(" ", max(l.barSize-size, 0))+"\r")
	l.barSize = size
}

func (l *Log) bar() string {
	var parts []string
	for _, table := range slices.Sorted(maps.Keys(l.running)) {
		event := l.running[table].event
		switch {
		case len(l.running) == 1:
			parts = append(parts, table+"  "+gauge(event, 20)+describe(event))
		case event.Total > 0:
			parts = append(parts, table+" "+strings.TrimSpace(gauge(event, 8)))
		default:
			parts = append(parts, table+" "+event.Title)
		}
	}
	return strings.Join(parts, "  |  ")
}

func gauge(event engine.Event, cells int64) string {
	if event.Total <= 0 {
		return ""
	}
	rows := min(event.Rows, event.Total)
	full := int(rows * cells / event.Total)
	return fmt.Sprintf("%s%s %3d%%  ", strings.Repeat("█", full), strings.Repeat("░", int(cells)-full), rows*100/event.Total)
}

func describe(event engine.Event) string {
	var parts []string
	if event.Rows > 0 && event.Elapsed > 0 {
		rate := float64(event.Rows) / event.Elapsed.Seconds()
		parts = append(parts, human.Plural(event.Rows, "row"), Number(int64(rate))+"/s")
		if event.Total > event.Rows {
			left := time.Duration(float64(event.Total-event.Rows)/rate+1) * time.Second
			parts = append(parts, Duration(left)+" left")
		}
	}
	if event.Ranges > 1 && event.Range > 0 {
		parts = append(parts, fmt.Sprintf("range %d/%d", event.Range, event.Ranges))
	}
	if event.Steps == 0 {
		return strings.Join(append(parts, human.Escape(event.Title)), ", ")
	}
	return strings.Join(append(parts, fmt.Sprintf("step %d/%d: %s", event.Step, event.Steps, human.Escape(event.Title))), ", ")
}
