// Package desk is what the panes share: the configuration, the selected profile and its tables,
// the open dialogs, and the loop that runs their slow work.
package desk

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"tidemark/profiles"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

const noticeTime = 6 * time.Second

// Dialog is a box over the panes that takes every key while it is on top.
type Dialog interface {
	Commands() []keys.Command
	// View may fill up to width by height cells.
	View(width, height int) widget.Panel
}

// Typist is a Dialog with text fields. It gets the messages that no command takes.
type Typist interface{ Update(tea.Msg) }

// Worker is a Dialog with work to stop when it closes.
type Worker interface{ Stop() }

// Desk is the shared state. Only the screen's goroutine may use it.
type Desk struct {
	*task.Loop
	Config *profiles.Config
	// Profiles is Config's list, kept at hand for drawing.
	Profiles []profiles.Summary
	// Link is the selected profile, or nil if there is none.
	Link *Link
	Log  Log
	// Notice is a painted line that stands in for the footer for a moment.
	Notice string

	terminal io.Writer
	links    []*Link
	dialogs  []Dialog
	notices  int
}

// New returns a Desk that is not connected yet. Copied text is sent to terminal.
func New(loop *task.Loop, config *profiles.Config, terminal io.Writer) *Desk {
	return &Desk{Loop: loop, Config: config, Profiles: config.Profiles(), terminal: terminal}
}

// Open puts a dialog on top.
func (d *Desk) Open(dialog Dialog) { d.dialogs = append(d.dialogs, dialog) }

// Close takes a dialog away, wherever it lies.
func (d *Desk) Close(dialog Dialog) {
	if worker, ok := dialog.(Worker); ok {
		worker.Stop()
	}
	d.dialogs = slices.DeleteFunc(d.dialogs, func(open Dialog) bool { return open == dialog })
}

// Closer returns a function that closes the dialog.
func (d *Desk) Closer(dialog Dialog) func() { return func() { d.Close(dialog) } }

// Dialog returns the dialog on top, or nil.
func (d *Desk) Dialog() Dialog {
	if len(d.dialogs) == 0 {
		return nil
	}
	return d.dialogs[len(d.dialogs)-1]
}

// Tell shows good news until the next key. Failures belong in a pane or a dialog, where they stay.
func (d *Desk) Tell(message string) { d.notify(theme.Good.Paint("✓ " + message)) }

// Refuse says why a key did nothing.
func (d *Desk) Refuse(reason string) { d.notify(theme.Warn.Paint("! " + reason)) }

func (d *Desk) notify(painted string) {
	d.Notice = painted
	d.notices++
	mine := d.notices
	d.After(noticeTime, func() {
		if d.notices == mine {
			d.Notice = ""
		}
	})
}

// Waiting draws the line of a pane whose content is on its way.
func (d *Desk) Waiting(what string) string {
	return theme.Accent.Paint(d.Spinner()) + " " + theme.Dim.Paint(what+"…")
}

// Copy asks the terminal, by OSC 52, to put content on the clipboard. That works over SSH too.
func (d *Desk) Copy(what, content string) {
	d.Go(func(context.Context) task.Reply {
		if _, err := io.WriteString(d.terminal, ansi.SetSystemClipboard(content)); err != nil {
			return func() { d.Refuse("Cannot copy: " + err.Error()) }
		}
		return func() { d.Tell("Sent " + what + " to the terminal's clipboard") }
	})
}
