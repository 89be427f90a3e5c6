package app

import (
	"context"
	"reflect"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"tidemark/engine/demo"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
)

const autoRefreshInterval = 15 * time.Second

// refresh reads the configuration again, reconnects if it has changed or the connection had
// failed, and otherwise has every table read again.
func (m *Model) refresh() {
	ws, conn, config := m.workspace, m.workspace.Connection, m.workspace.Config
	name, before := conn.Name, conn.Resolved
	ws.Go(func(context.Context) task.Reply {
		if err := config.Reload(); err != nil {
			return func() { dialog.Fail(ws, "The configuration was not read", err) }
		}
		now, err := config.Resolve(name)
		changed := err != nil || !reflect.DeepEqual(now, before)
		return func() {
			ws.Profiles = config.Profiles()
			switch {
			case ws.Connection != conn:
			case (changed || !conn.Ping.Ready()) && conn.Runs == 0:
				ws.Reconnect(name)
			default:
				conn.Invalidate()
			}
		}
	})
}

func (m *Model) toggleAutoRefresh() {
	if m.polling != nil {
		m.polling = nil
		return
	}
	m.polling = new(int)
	m.pollLater(m.polling)
}

func (m *Model) pollLater(chain *int) {
	m.workspace.After(autoRefreshInterval, func() {
		if m.polling == chain {
			m.tables.Poll()
			m.pollLater(chain)
		}
	})
}

func (m *Model) simulable() string {
	conn := m.workspace.Connection
	switch {
	case conn.Offline() != "":
		return conn.Offline()
	case !conn.Ping.Value.Demo:
		return "Only the demo's source can be simulated"
	}
	return keys.If(conn.ReadOnly, conn.Name+" is READ-ONLY")
}

func (m *Model) simulate() {
	ws, conn, path := m.workspace, m.workspace.Connection, m.workspace.Connection.Resolved.Connection.Path
	ws.Go(func(ctx context.Context) task.Reply {
		if err := demo.Simulate(ctx, path); err != nil {
			return func() { dialog.Fail(ws, "Simulate source activity", err) }
		}
		return func() {
			conn.Invalidate()
			ws.Tell("The source has new, changed and deleted rows")
		}
	})
}

func (m *Model) quit() {
	leave := func() { m.workspace.Send(tea.Quit) }
	if !m.queue.Active() {
		leave()
		return
	}
	dialog.Confirm(m.workspace, "A run is under way", "Quitting cancels it. What it has committed is kept, and the next load resumes from there.", "Quit?", leave)
}

func (m *Model) interrupt() {
	if m.queue.Cancelling() {
		m.workspace.Send(tea.Quit)
		return
	}
	m.queue.Cancel()
}
