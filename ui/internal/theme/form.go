package theme

import (
	"github.com/charmbracelet/huh"
	"github.com/charmbracelet/lipgloss"
)

// Form dresses a huh form like the rest of the workbench.
func Form() *huh.Theme {
	t := huh.ThemeBase()
	t.FieldSeparator = lipgloss.NewStyle().SetString("\n")

	f := &t.Focused
	f.Base = f.Base.BorderForeground(cyan)
	f.Title = Accent.Bold().look
	f.Description = Dim.look
	f.ErrorIndicator = Bad.look.SetString(" *")
	f.ErrorMessage = Bad.look.SetString("✗")
	f.SelectSelector = Accent.look.SetString("> ")
	f.MultiSelectSelector = f.SelectSelector
	f.SelectedOption = Accent.look
	f.SelectedPrefix = Accent.look.SetString("[x] ")
	f.NextIndicator = Accent.look.MarginLeft(1).SetString("›")
	f.PrevIndicator = Accent.look.MarginRight(1).SetString("‹")
	f.FocusedButton = Accent.Bold().look.Transform(func(label string) string { return "[" + label + "]" })
	f.BlurredButton = Dim.look.Padding(0, 1)
	f.TextInput.Placeholder = Dim.look
	f.TextInput.Prompt = Accent.look

	t.Blurred = *f
	b := &t.Blurred
	b.Base = b.Base.BorderStyle(lipgloss.HiddenBorder())
	b.Title = Strong.look
	b.MultiSelectSelector = Plain.look.SetString("  ")
	b.NextIndicator = Dim.look.MarginLeft(1).SetString("›")
	b.PrevIndicator = Dim.look.MarginRight(1).SetString("‹")
	b.TextInput.Prompt = Dim.look

	t.Group.Title = Strong.look
	t.Group.Description = Dim.look
	t.Help.ShortKey, t.Help.ShortDesc, t.Help.ShortSeparator = Accent.look, Dim.look, Dim.look
	t.Help.Ellipsis = Dim.look
	return t
}
