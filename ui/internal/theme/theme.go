// Package theme holds the workbench's styles. They use only the terminal's own sixteen colours
// and its background, so they suit light and dark terminals alike.
package theme

import (
	"github.com/charmbracelet/lipgloss"

	"tidemark/engine/human"
)

const (
	red     = lipgloss.Color("1")
	green   = lipgloss.Color("2")
	yellow  = lipgloss.Color("3")
	blue    = lipgloss.Color("4")
	magenta = lipgloss.Color("5")
	cyan    = lipgloss.Color("6")
)

// Style paints plain text.
type Style struct{ look lipgloss.Style }

// Paint escapes s as it styles it, so that no data, name or message can send the terminal a
// control sequence. Painted text must therefore not be painted again.
func (s Style) Paint(plain string) string {
	if plain == "" {
		return ""
	}
	return s.look.Render(human.Escape(plain))
}

// Bold returns the style in bold.
func (s Style) Bold() Style { return Style{s.look.Bold(true)} }

// Inverse returns the style as a solid block, for badges and selections.
func (s Style) Inverse() Style { return Style{s.look.Reverse(true)} }

func colored(c lipgloss.Color) Style { return Style{lipgloss.NewStyle().Foreground(c)} }

// Styles are named for what they mean. Under NO_COLOR they all vanish, so every state that
// has a style also has a mark or a word.
var (
	Plain    = Style{lipgloss.NewStyle()}
	Dim      = Style{lipgloss.NewStyle().Faint(true)}
	Strong   = Plain.Bold()
	Accent   = colored(cyan)
	Selected = Accent.Inverse()
	Good     = colored(green)
	Warn     = colored(yellow)
	Bad      = colored(red)

	Keyword = colored(blue).Bold()
	Literal = colored(green)
	Number  = colored(magenta)
)
