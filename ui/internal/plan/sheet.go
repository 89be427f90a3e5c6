// Package plan shows SQL before it runs: the Plan tab, the sheet that confirmations share with
// it, and exports.
package plan

import (
	"fmt"
	"strings"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/sqlcolor"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

// Sheet is a plan that is ready to be drawn.
type Sheet struct {
	*engine.Plan
	steps, onFailure []widget.Code
}

// NewSheet highlights the result of a planning call. That is slow enough for the background.
func NewSheet(p *engine.Plan, err error) (Sheet, error) {
	if err != nil {
		return Sheet{}, err
	}
	return Sheet{Plan: p, steps: highlight(p.Steps), onFailure: highlight(p.OnFailure)}, nil
}

func highlight(steps []engine.Step) []widget.Code {
	code := make([]widget.Code, len(steps))
	for i, step := range steps {
		code[i] = sqlcolor.Highlight(step.SQL)
	}
	return code
}

// Write lays out the whole plan: hazards, effects and steps.
func (s Sheet) Write(doc *widget.Doc) {
	Hazards(doc, s.Plan)
	doc.Gap()
	Effects(doc, s.Plan)
	outline := make([]string, len(s.Steps))
	for i, step := range s.Steps {
		outline[i] = fmt.Sprintf("%d.\u00a0%s", i+1, step.Title) // a line never breaks after the number
	}
	doc.StyledField("steps", theme.Dim, strings.Join(outline, "  "))
	for i, step := range s.Steps {
		doc.Gap()
		doc.Stop()
		title := step.Title
		if step.PerRange && s.Ranges > 1 {
			title += fmt.Sprintf(" (for each of %s ranges)", text.Count(s.Ranges))
		}
		doc.Item(theme.Accent.Bold().Paint(fmt.Sprintf("%d. ", i+1)), theme.Strong, title)
		doc.Code(s.steps[i])
	}
	for i, step := range s.OnFailure {
		doc.Gap()
		doc.Item(theme.Dim.Paint("If a step fails: "), theme.Strong, step.Title)
		doc.Code(s.onFailure[i])
	}
}

// Hazards lays out what to know before running a plan.
func Hazards(doc *widget.Doc, p *engine.Plan) {
	for _, hazard := range p.Hazards {
		doc.Item(theme.Warn.Bold().Paint("! "+string(hazard.Kind)+"  "), theme.Plain, keys.Say(hazard.MessageAdvice))
	}
}

// Effects lays out what a plan does to the watermark and to rows.
func Effects(doc *widget.Doc, p *engine.Plan) {
	whole := p.Mode != engine.ModeWatermark
	if whole {
		doc.StyledField("mode", theme.Strong, string(p.Mode))
	} else {
		doc.StyledField("watermark", theme.Strong, text.Move(p.Before, p.After))
	}
	switch {
	case p.Kind == engine.KindReset:
		if p.Skipped > 0 {
			doc.StyledField("skipped", theme.Bad.Bold(), human.Plural(p.Skipped, "row")+" will not be loaded")
		}
		if p.Reread > 0 || p.Skipped == 0 {
			doc.Field("read again", human.Plural(p.Reread, "row")+", by the next load")
		}
	case p.Kind == engine.KindRepair, p.Kind == engine.KindUndo:
		doc.Field("changes", human.Plural(p.Rows, "row"))
	case whole:
		doc.Field("compares", human.Plural(p.Rows, "row")+" of the source with the target")
	default:
		doc.Field("window", text.Window(p.From, p.To))
		doc.Field("reads", human.Plural(p.Rows, "row")+" in "+human.Plural(max(p.Ranges, 1), "commit"))
	}
}
