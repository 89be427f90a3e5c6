// Package overview draws the profiles, and the selected profile's tables with their status.
package overview

import (
	"slices"

	"tidemark/profiles"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// Profiles is the list of profiles. Moving in it connects to nothing.
type Profiles struct {
	workspace *workspace.Workspace
	cursor    widget.Cursor
}

// NewProfiles returns the pane.
func NewProfiles(ws *workspace.Workspace) *Profiles { return &Profiles{workspace: ws} }

// Home puts the cursor on the profile that is connected.
func (p *Profiles) Home() {
	p.cursor.At = max(slices.IndexFunc(p.workspace.Profiles, func(s profiles.Summary) bool { return s.Name == p.workspace.Selected() }), 0)
}

// Current is the name of the profile under the cursor, if any.
func (p *Profiles) Current() string {
	if len(p.workspace.Profiles) == 0 {
		return ""
	}
	p.cursor.Clamp(len(p.workspace.Profiles))
	return p.workspace.Profiles[p.cursor.At].Name
}

// Commands move the cursor.
func (p *Profiles) Commands() []keys.Command { return p.cursor.Commands(len(p.workspace.Profiles)) }

// View draws the pane's content.
func (p *Profiles) View(width, height int, focused bool) widget.Panel {
	all := p.workspace.Profiles
	if !focused {
		p.Home()
	}
	nameWidth, flagWidth := 0, 0
	for _, s := range all {
		nameWidth = max(nameWidth, min(text.Width(s.Name), width/3))
		flagWidth = max(flagWidth, text.Width(flags(s)))
	}
	panel := widget.Panel{Title: "Profiles"}
	if len(all) > height {
		panel.Foot = p.cursor.Position(len(all))
	}
	const driverWidth = len("sqlserver ")
	from, to := p.cursor.Window(len(all), height)
	for i, s := range all[from:to] {
		line := p.light(s) + " " + text.Fit(theme.Plain.Paint(s.Name), nameWidth+2)
		if room := width - 2 - text.Width(line) - flagWidth; room >= 3*driverWidth {
			line += theme.Dim.Paint(text.Fit(string(s.Driver), driverWidth) + text.Head(s.Location, room-driverWidth-1))
		} else if room > len(s.Driver) {
			line += theme.Dim.Paint(string(s.Driver))
		}
		line = text.Spread(line, flags(s), width-2)
		panel.Lines = append(panel.Lines, widget.Row(line, width, focused && from+i == p.cursor.At, focused))
	}
	return panel
}

// light marks the connected profile with the state of its connection.
func (p *Profiles) light(s profiles.Summary) string {
	switch conn := p.workspace.Connection; {
	case conn == nil || conn.Name != s.Name:
		return theme.Dim.Paint("○")
	case conn.Ping.Loading():
		return theme.Accent.Paint(p.workspace.Spinner())
	case conn.Ping.Err != nil:
		return theme.Bad.Paint("✗")
	}
	return theme.Good.Paint("●")
}

func flags(s profiles.Summary) string {
	line := ""
	if s.Production {
		line += " " + theme.Bad.Bold().Paint("PROD")
	}
	if s.ReadOnly {
		line += " " + theme.Warn.Paint("READ-ONLY")
	}
	return line
}
