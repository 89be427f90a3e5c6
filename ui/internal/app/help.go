package app

import (
	"slices"
	"strings"

	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

// help lists every key: first the groups that work here, with the reason beside those that are blocked.
func (m *Model) help() {
	blocked := map[*keys.Key]string{}
	var here []*keys.Group
	groups := keys.Groups()
	for _, c := range m.commands() {
		blocked[c.Key] = c.Blocked
		i := slices.IndexFunc(groups, func(g *keys.Group) bool { return slices.Contains(g.Keys, c.Key) })
		if i >= 0 && c.Hint != "" && c.Key != keys.CancelRuns {
			here = append(here, groups[i])
			groups = slices.Delete(groups, i, i+1)
		}
	}
	dialog.Show(m.workspace, &dialog.Page{Title: "Keys", Width: dialog.Narrow + 18, Write: func(doc *widget.Doc) {
		for _, g := range append(here, groups...) {
			doc.Heading(g.Title)
			for _, k := range g.Keys {
				style, help := theme.Plain, k.Help
				if reason := blocked[k]; reason != "" {
					style, help = theme.Dim, help+" ("+reason+")"
				}
				doc.Item(theme.Accent.Paint(text.FitRight(strings.Join(k.Labels(), " "), 14)+"  "), style, help)
			}
		}
	}})
}

// hints draws as many of the usable keys as fit. The ways to help and out always do.
func hints(commands []keys.Command, width int) string {
	var line, always string
	full := false
	for _, lastResort := range []bool{true, false} {
		for i, c := range commands {
			repeated := slices.ContainsFunc(commands[:i], func(earlier keys.Command) bool { return earlier.Key == c.Key })
			if repeated || c.Hint == "" || c.Blocked != "" || lastResort != (c.Key == keys.Help || c.Key == keys.Quit) {
				continue
			}
			hint := theme.Accent.Paint(c.Label()) + " " + theme.Dim.Paint(c.Hint) + "  "
			if lastResort {
				always += hint
			} else if full = full || text.Width(line+hint+always) > width+2; !full {
				line += hint
			}
		}
	}
	return strings.TrimRight(line+always, " ")
}
