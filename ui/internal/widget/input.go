package widget

import (
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"tidemark/engine/human"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
)

// Input is a labelled text field of one line.
type Input struct {
	Label string
	// Example shows while the field is empty.
	Example string
	field   textinput.Model
}

// NewInput returns a field that holds value.
func NewInput(label, value, example string) *Input {
	field := textinput.New()
	field.Prompt = ""
	field.Cursor.SetMode(cursor.CursorStatic)
	field.Focus()
	field.SetValue(value)
	return &Input{Label: label, Example: example, field: field}
}

// Value is the text typed.
func (in *Input) Value() string { return in.field.Value() }

// Trimmed is Value without surrounding spaces.
func (in *Input) Trimmed() string { return strings.TrimSpace(in.Value()) }

// Set replaces the text.
func (in *Input) Set(value string) {
	in.field.SetValue(value)
	in.field.CursorEnd()
}

// Type edits the text, and reports whether it changed.
func (in *Input) Type(msg tea.Msg) bool {
	before := in.Value()
	in.field, _ = in.field.Update(msg)
	return in.Value() != before
}

// View draws the label in labelWidth cells, and then the field.
func (in *Input) View(labelWidth, width int, focused bool) string {
	lead := FieldLabel(in.Label, labelWidth, focused)
	switch room := max(width-text.Width(lead)-1, 1); {
	case in.Value() == "" && focused:
		return lead + theme.Plain.Inverse().Paint(" ") + theme.Dim.Paint(in.Example)
	case in.Value() == "":
		return lead + theme.Dim.Paint(in.Example)
	case !focused:
		return lead + theme.Plain.Paint(in.Value())
	case in.field.Width != room:
		in.field.Width = room
		in.field.SetCursor(in.field.Position()) // scrolls the text to the new width
	}
	return lead + in.field.View()
}

// FieldLabel draws the name of a field, with a mark if it has the focus.
func FieldLabel(label string, width int, focused bool) string {
	label = text.Fit(human.Escape(label), width) + "  "
	if focused {
		return theme.Accent.Bold().Paint("> " + label)
	}
	return "  " + theme.Dim.Paint(label)
}

// Choices draws options side by side, with brackets around the chosen one.
func Choices(options []string, chosen int) string {
	var b strings.Builder
	for i, option := range options {
		if i == chosen {
			b.WriteString(theme.Accent.Bold().Paint("[" + option + "]"))
		} else {
			b.WriteString(" " + theme.Plain.Paint(option) + " ")
		}
		b.WriteByte(' ')
	}
	return b.String()
}
