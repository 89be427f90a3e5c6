package overview

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

const (
	lagWidth       = 4
	pendingWidth   = 7
	resultWidth    = len("cancelled")
	watermarkWidth = len("2006-01-02 15:04:05")
	// figuresWidth is what a row takes besides its name and its watermark.
	figuresWidth = 2 + (lagWidth + 1) + (pendingWidth + 2) + (resultWidth + 2)
)

// nameWidth leaves room for the mark and the warning sign.
func (p *Tables) nameWidth() int { return max(p.longest+3, 13) }

// Width is what the pane needs to show every name whole, and the watermarks too if they fit in limit.
func (p *Tables) Width(limit int) int {
	width := widget.PanelSides + p.nameWidth() + figuresWidth
	if with := width + watermarkWidth + 2; with <= limit {
		return with
	}
	return min(width, limit)
}

// View draws the pane's content.
func (p *Tables) View(width, height int, focused bool) widget.Panel {
	panel := widget.Panel{Title: "Tables", Aside: p.aside(), Foot: p.cursor.Position(len(p.shown))}
	doc := widget.Doc{Width: width}
	switch {
	case p.conn == nil:
	case p.conn.Ping.Err != nil:
		doc.Failure(p.conn.Ping.Err)
		doc.Gap()
		doc.Text(theme.Dim, "r tries again. shift+tab leads to the profiles, where e edits one.")
		panel.Foot = ""
	case len(p.conn.Tables) == 0:
		doc.Text(theme.Dim, "No tables yet. Press n to register some from the catalog.")
	case len(p.shown) == 0:
		doc.Text(theme.Dim, "No table matches the filter. esc clears it.")
	default:
		doc.Lines = p.rows(width, height, focused)
	}
	panel.Lines = doc.Lines
	return panel
}

func (p *Tables) aside() string {
	var notes []string
	if p.filter != "" {
		notes = append(notes, "/"+p.filter)
	}
	if by := orders[p.order].name; by != "" {
		notes = append(notes, "by "+by)
	}
	if n := len(p.Marked()); n > 0 {
		notes = append(notes, text.Count(n)+" marked")
	}
	return strings.Join(notes, " · ")
}

func (p *Tables) rows(width, height int, focused bool) []string {
	nameWidth, markWidth := width-figuresWidth, 0
	if spare := nameWidth - p.nameWidth() - 2; spare >= watermarkWidth {
		markWidth = min(watermarkWidth+(spare-watermarkWidth)/2, len(time.RFC3339Nano))
		nameWidth -= markWidth + 2
	}
	columns := func(name, watermark, lag, pending, result string) string {
		line := text.Fit(name, nameWidth)
		if markWidth > 0 {
			line += "  " + text.Fit(watermark, markWidth)
		}
		return line + " " + text.FitRight(lag, lagWidth) + "  " + text.FitRight(pending, pendingWidth) + "  " + text.Cut(result, resultWidth)
	}

	lines := []string{"  " + theme.Dim.Paint(columns("table", "watermark", "lag", "pending", "last"))}
	from, to := p.cursor.Window(len(p.shown), height-1)
	for i, t := range p.shown[from:to] {
		watermark, lag := "", ""
		if s := t.Status.Value; t.Status.Ready() {
			watermark, lag = theme.Plain.Paint(text.Mark(s.Watermark)), theme.Dim.Paint("-")
			if !t.Incremental() {
				watermark = theme.Dim.Paint("(" + string(t.Mode) + ")")
			}
			if s.Lag != nil {
				lag = text.Age(*s.Lag)
			}
		}
		line := columns(name(t, nameWidth), watermark, lag, p.pending(t), result(t))
		lines = append(lines, widget.Row(line, width, from+i == p.cursor.At, focused))
	}
	return lines
}

func name(t *workspace.Table, width int) string {
	mark, style, warning := "", theme.Plain, ""
	if t.Marked {
		mark, style = "* ", theme.Accent.Bold()
	}
	if len(t.Status.Value.Warnings) > 0 {
		warning = " " + theme.Warn.Bold().Paint("!")
	}
	return style.Paint(text.Head(mark+t.Name, width-text.Width(warning))) + warning
}

func (p *Tables) pending(t *workspace.Table) string {
	switch n := t.Status.Value.Pending; {
	case t.Counting, t.Status.Loading() && !t.Status.Done():
		return theme.Dim.Paint(p.workspace.Spinner())
	case !t.Status.Ready():
		return ""
	case n == nil:
		return theme.Dim.Paint("?")
	case *n == 0:
		return theme.Dim.Paint("0")
	case *n >= 1e6:
		return theme.Strong.Paint(text.Rough(float64(*n)))
	default:
		return theme.Strong.Paint(text.Count(*n))
	}
}

func result(t *workspace.Table) string {
	switch last := t.Status.Value.LastRun; {
	case t.Activity != "":
		return theme.Accent.Paint(t.Activity)
	case t.Status.Err != nil:
		return theme.Bad.Bold().Paint("error")
	case !t.Status.Done():
		return ""
	case t.Status.Value.Pause != nil:
		return theme.Warn.Paint("paused")
	case t.Status.Value.Overdue && (last == nil || last.Status == engine.OK):
		return theme.Bad.Paint("overdue")
	case last == nil:
		return theme.Dim.Paint("never")
	case last.Status == engine.OK && t.Status.Value.Rejected > 0:
		return theme.Warn.Paint(text.Rough(float64(t.Status.Value.Rejected)) + " bad")
	case last.Status == engine.OK && last.Kind == engine.KindReset:
		return theme.Warn.Paint("reset")
	default:
		return widget.OutcomeStyle(last.Status).Paint(string(last.Status))
	}
}

// About draws what is registered of a table and where it stands.
func About(t *workspace.Table, width int) widget.Panel {
	const columnLabel = "watermark column"
	doc := widget.Doc{Width: width, LabelWidth: len(columnLabel) + 2}
	if t == nil {
		return widget.Panel{Title: "About"}
	}
	s, ping := t.Status.Value, t.Connection.Ping.Value
	if err := cmp.Or(t.Status.Err, ping.SourceErr); err != nil {
		doc.Failure(err)
	}
	doc.Advice(s.WarningAdvice...)
	for _, server := range ping.Servers {
		doc.Warnings(server.Warnings...)
	}
	if pause := s.Pause; pause != nil {
		doc.StyledField("paused", theme.Warn, strings.TrimSuffix(text.Age(time.Since(pause.Since))+" ago by "+pause.Actor+": "+pause.Reason, ": "))
	}
	if s.Rejected > 0 {
		doc.StyledField("set aside", theme.Warn, human.Plural(s.Rejected, "bad row")+": B lists them")
	}
	if s.Overdue {
		doc.StyledField("overdue", theme.Bad, "no successful load within "+human.Duration(t.MaxAge))
	}
	if t.Status.Ready() {
		if t.Incremental() {
			doc.Field("watermark", text.Mark(s.Watermark))
		} else {
			doc.Field("mode", string(t.Mode))
		}
		if s.Pending == nil {
			doc.StyledField("pending", theme.Dim, "not counted: c counts")
		}
		if t.FollowsMissing() {
			doc.Field("deletes checked", deletesChecked(s))
		}
	}
	if run := s.LastRun; run != nil {
		doc.Field("last run", fmt.Sprintf("#%d %s %s, %s ago", run.ID, run.Kind, run.Status, text.Age(time.Since(run.Started))))
		if run.Status != engine.Cancelled {
			doc.StyledField("error", theme.Bad, run.Error)
		}
	}
	doc.Field("source", t.Source)
	doc.Field("query", text.Head(strings.Join(strings.Fields(t.Query), " "), width))
	doc.Field("from", t.From)
	doc.Field("target", t.Target)
	doc.Field("key", strings.Join(t.Key, ", "))
	doc.Field(columnLabel, t.Watermark)
	if t.SCD2 != nil {
		doc.Field("versions of", cmp.Or(strings.Join(t.SCD2.Track, ", "), "every column"))
	}
	if t.Journal > 0 {
		doc.Field("journal", human.Duration(t.Journal))
	}
	doc.Field("checks", strings.Join(t.Checks, "; "))
	doc.Field("depends on", strings.Join(t.DependsOn, ", "))
	doc.Field("tags", strings.Join(t.Tags, ", "))
	doc.Field("look-back", t.Lookback)
	doc.Field("where", t.Where)
	doc.Field("deleted if", t.Deletes.When)
	doc.Field("flag", t.Deletes.TargetFlag)
	doc.Field("staging", t.Staging)
	return widget.Panel{Title: "About", Aside: t.Name, Lines: doc.Lines}
}

func deletesChecked(s engine.Status) string {
	checked := "never"
	if !s.DeletesChecked.IsZero() {
		checked = text.Age(time.Since(s.DeletesChecked)) + " ago"
	}
	if s.DeletesDue {
		return checked + "; due"
	}
	return checked
}
