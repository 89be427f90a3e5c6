package runs

import (
	"context"
	"time"

	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// timeLimit is how long the runs of one confirmation may take together. Zero is no limit.
type timeLimit struct {
	typed    string
	duration time.Duration
}

func (l *timeLimit) command(ws *workspace.Workspace, changed func()) keys.Command {
	return keys.LimitTime.Do(func() { l.ask(ws, l.typed, changed) })
}

func (l *timeLimit) ask(ws *workspace.Workspace, value string, changed func()) {
	const detail = "What is not done by then fails, and what was committed stays. Empty means no limit."
	dialog.Ask(ws, "Time limit", detail, value, func(typed string) {
		duration, err := human.ParseDuration(typed)
		if typed != "" && (err != nil || duration == 0) {
			l.ask(ws, typed, changed)
			ws.Refuse("Use a duration with its unit, such as 90s, 30m or 2h")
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
