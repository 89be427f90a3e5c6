package runs

import (
	"context"
	"strings"
	"time"

	"tidemark/ui/internal/desk"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/widget"
)

// timeLimit is how long the runs of one confirmation may take together. Zero is no limit.
type timeLimit struct {
	typed    string
	duration time.Duration
}

func (l *timeLimit) command(d *desk.Desk, changed func()) keys.Command {
	return keys.LimitTime.Do(func() { l.ask(d, l.typed, changed) })
}

func (l *timeLimit) ask(d *desk.Desk, value string, changed func()) {
	const detail = "What is not done by then fails, and what was committed stays. Empty means no limit."
	dialog.Ask(d, "Time limit", detail, value, func(typed string) {
		duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(typed, " ", "")))
		if typed != "" && (err != nil || duration <= 0) {
			l.ask(d, typed, changed)
			d.Refuse("Use a duration with its unit, such as 90s, 30m or 2h")
			return
		}
		l.typed, l.duration = typed, duration
		changed()
	})
}

func (l *timeLimit) write(doc *widget.Doc) { doc.Field("time limit", l.typed) }

// deadline counts from now, so that waiting in the queue counts too. It is zero without a limit.
func (l *timeLimit) deadline() time.Time {
	if l.duration == 0 {
		return time.Time{}
	}
	return time.Now().Add(l.duration)
}

func until(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline)
}
