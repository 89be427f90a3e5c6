package delta

import (
	"context"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"tidemark/engine"
	"tidemark/ui/internal/task"
)

func TestWhatASpreadsheetWouldEvaluate(t *testing.T) {
	for _, formula := range []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t1", "\r1", "\n=1", "\ufeff=1", "＝1", "-", "-1e5+A1"} {
		if !isFormula(formula) {
			t.Errorf("%q passes as plain text", formula)
		}
	}
	for _, plain := range []string{"", "a=b", "-5", "+351", "-12.50", "-1e-7", "2026-03-01"} {
		if isFormula(plain) {
			t.Errorf("%q is taken for a formula", plain)
		}
	}
}

func TestOnlyPagesNearTheCursorAreKept(t *testing.T) {
	const count, height = 100 * pageSize, 40
	loop := task.NewLoop(t.Context())
	loop.Timer = func(time.Duration, task.Reply) tea.Cmd { return nil }
	fetches := 0
	var p pages
	p.reset(make([]engine.Row, pageSize), func(context.Context, int) ([]engine.Row, error) {
		fetches++
		return make([]engine.Row, pageSize), nil
	})
	for top := 0; top+height <= count; top += height {
		if p.row(top+height-1) == nil {
			t.Fatalf("row %d came into view before it was read", top+height-1)
		}
		p.need(loop, top, top+height, count, func([]engine.Row) {})
		if cmd := loop.Drain(); cmd != nil {
			cmd().(task.Reply)()
		}
		if len(p.held) > 2*pagesKept+2 {
			t.Fatalf("%d pages are held at row %d", len(p.held), top)
		}
	}
	if fetches != count/pageSize-1 {
		t.Errorf("%d fetches for %d pages", fetches, count/pageSize-1)
	}
}
