// Package setup gets a user started, and edits profiles and tables.
package setup

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/huh"
	"github.com/charmbracelet/x/ansi"

	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

const (
	tallestForm = 20
	titleWidth  = 18
)

// form is a huh form as a dialog.
type form struct {
	workspace     *workspace.Workspace
	title         string
	huh           *huh.Form
	done          func()
	width, height int
}

// ask opens a form, and calls done once it has been filled in.
func ask(ws *workspace.Workspace, title string, done func(), groups ...*huh.Group) {
	f := &form{workspace: ws, title: title, done: done, huh: huh.NewForm(groups...).WithTheme(theme.Form())}
	ws.Open(f)
	ws.Send(f.huh.Init())
}

func (f *form) Commands() []keys.Command {
	if list, ok := f.huh.GetFocusedField().(interface{ GetFiltering() bool }); ok && list.GetFiltering() {
		return nil // esc belongs to the list's filter
	}
	return []keys.Command{keys.Cancel.Do(f.workspace.Closer(f))}
}

func (f *form) Update(msg tea.Msg) {
	_, cmd := f.huh.Update(msg)
	f.workspace.Send(cmd)
	if f.huh.State == huh.StateCompleted {
		f.workspace.Close(f)
		f.done()
	}
}

func (f *form) View(width, height int) widget.Panel {
	width, height = min(width, dialog.Narrow), min(height, tallestForm)
	if width != f.width || height != f.height {
		f.width, f.height = width, height
		f.huh.WithWidth(width).WithHeight(height - 1) // huh leaves out the line above its help
		f.huh.Update(nil)                             // which lays it out again
	}
	// huh pads each page to the full height.
	blank := func(line string) bool { return strings.TrimSpace(ansi.Strip(line)) == "" }
	lines := slices.CompactFunc(strings.Split(f.huh.View(), "\n"), func(a, b string) bool { return blank(a) && blank(b) })
	return widget.Panel{Title: f.title, Lines: lines, Width: width}
}

func input(title, description string, value *string) *huh.Input {
	return huh.NewInput().Title(title).Description(description).Value(value)
}

// line is an input that stands on one line with its title.
func line(title, example string, value *string) *huh.Input {
	return huh.NewInput().Title(text.Fit(title, titleWidth)).Placeholder(example).Inline(true).Value(value)
}

// choice is a selection that shows one option at a time.
func choice[T comparable](title string, value *T, options ...huh.Option[T]) *huh.Select[T] {
	return huh.NewSelect[T]().Title(title).Options(options...).Inline(true).Value(value)
}

func yesNo(title string, value *bool) *huh.Confirm {
	return huh.NewConfirm().Title(text.Fit(title, titleWidth)).Inline(true).Value(value)
}

// options are choices whose text comes from a database.
func options(values []string) []huh.Option[string] {
	list := make([]huh.Option[string], len(values))
	for i, value := range values {
		list[i] = huh.NewOption(human.Escape(value), value)
	}
	return list
}

func required(value string) error {
	if strings.TrimSpace(value) == "" {
		return errors.New("this is needed")
	}
	return nil
}

// edit changes the configuration in the background. That cannot be taken back half-way, so
// no key cancels it.
func edit(ws *workspace.Workspace, change func() error, then func(error)) {
	wait := &saving{ws}
	ws.Open(wait)
	ws.Go(func(context.Context) task.Reply {
		err := change()
		return func() {
			ws.Close(wait)
			then(err)
		}
	})
}

type saving struct{ workspace *workspace.Workspace }

func (*saving) Commands() []keys.Command { return nil }

func (s *saving) View(width, _ int) widget.Panel {
	return widget.Panel{Title: "Configuration", Lines: []string{s.workspace.Waiting("Saving")}, Width: min(width, dialog.Narrow)}
}

// retry reports a failure, and offers the way back to what was typed.
func retry(ws *workspace.Workspace, title string, err error, back func(), more ...dialog.Item) {
	dialog.Offer(ws, &dialog.Menu{
		Title: title, Intro: func(doc *widget.Doc) { doc.Failure(err) },
		Items: append([]dialog.Item{{Label: "Back to the form", Run: back}}, more...),
	})
}
