package health

import (
	"fmt"
	"strings"

	"tidemark/engine"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/sqlcolor"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

// report is the tab's text. Each difference takes one line, from firstDifference on.
type report struct {
	widget.Doc
	firstDifference int
}

func (t *Tab) write(width int) *report {
	r := &report{Doc: widget.Doc{Width: width}}
	r.Heading("Verify")
	switch {
	case t.verified.Loading():
		r.Line(t.workspace.Waiting("Comparing every row of source and target (esc cancels)"))
	case t.verified.Err != nil:
		r.Failure(t.verified.Err)
	case t.verified.Done():
		r.verification(t.verified.Value)
	default:
		r.Text(theme.Dim, "v compares every row of source and target, and finds what a watermark cannot see.")
	}
	r.Heading("Doctor")
	switch {
	case !t.findings.Done():
		r.Line(t.workspace.Waiting("Examining the table"))
	case t.findings.Err != nil:
		r.Failure(t.findings.Err)
	default:
		Findings(&r.Doc, t.findings.Value)
	}
	return r
}

func (r *report) verification(v engine.Verification) {
	for _, check := range v.Checks {
		mark, answer := theme.Good.Paint("✓ "), "? Yes: "
		if !check.Passed {
			mark, answer = theme.Warn.Bold().Paint("! "), "? No: "
		}
		r.Item(mark, theme.Plain, strings.TrimSuffix(check.Name+answer+check.Detail, ": "))
	}
	r.Advice(v.WarningAdvice...)
	for _, note := range v.Notes {
		r.Item("  ", theme.Dim, note)
	}
	if v.InStep() {
		verdict := "In step: every row agrees"
		if v.Pending > 0 {
			verdict += ", apart from " + text.Count(v.Pending) + " that the next load brings"
		}
		r.Item(theme.Good.Paint("✓ "), theme.Good.Bold(), verdict+".")
		return
	}
	if v.Missing+v.Different+v.Extra > 0 {
		remedy := "A load will not mend these; R repairs."
		if v.LoadMends {
			remedy = "The next load mends these; l loads."
		}
		r.Item(theme.Bad.Bold().Paint("✗ "), theme.Bad.Bold(), fmt.Sprintf("%s missing, %s different, %s extra. %s",
			text.Count(v.Missing), text.Count(v.Different), text.Count(v.Extra), remedy))
	}
	if v.Repeated > 0 {
		r.Item(theme.Bad.Bold().Paint("✗ "), theme.Bad.Bold(), text.Count(v.Repeated)+" repeated. No repair can choose among a key's rows: delete the copies.")
	}
	r.Gap()
	r.differences(v)
	if total := v.Missing + v.Different + v.Extra + v.Repeated; total > int64(len(v.Differences)) {
		r.Text(theme.Dim, fmt.Sprintf("These are %s of %s differences. A repair covers them all.", text.Count(len(v.Differences)), text.Count(total)))
	}
}

func (r *report) differences(v engine.Verification) {
	heading := strings.Join(v.Key, ", ")
	keys, keyWidth := make([]string, len(v.Differences)), text.Width(heading)
	for i, d := range v.Differences {
		keys[i] = text.Head(strings.Join(widget.KeyTexts(d.Key), ", "), r.Width/2)
		keyWidth = max(keyWidth, text.Width(keys[i]))
	}
	line := func(mismatch, key, note string) { r.Line(text.Fit(mismatch, 11) + text.Fit(key, keyWidth+2) + note) }
	line("", theme.Dim.Paint(heading), "")
	r.firstDifference = len(r.Lines)
	for i, d := range v.Differences {
		style, note := theme.Warn, "differs in "+strings.Join(d.Columns, ", ")
		switch d.Mismatch {
		case engine.Missing:
			style, note = theme.Bad, "only in the source"
		case engine.Extra:
			style, note = theme.Number, "only in the target"
		case engine.Repeated:
			style, note = theme.Bad, "several rows in the target"
		}
		line(style.Paint(string(d.Mismatch)), theme.Plain.Paint(keys[i]), theme.Dim.Paint(note))
	}
}

// Findings lays out what doctor found.
func Findings(doc *widget.Doc, findings []engine.Finding) {
	if len(findings) == 0 {
		doc.Success("Nothing found: the table's loads can be trusted.")
	}
	for i, f := range findings {
		if i > 0 {
			doc.Gap()
		}
		style := theme.Accent
		switch f.Severity {
		case engine.SeverityError:
			style = theme.Bad
		case engine.SeverityWarning:
			style = theme.Warn
		}
		doc.Item(style.Bold().Paint(text.Fit(string(f.Severity), 9)), theme.Plain, keys.Say(f.MessageAdvice))
		doc.Item(text.Spaces(7)+theme.Accent.Paint("→ "), theme.Dim, keys.Say(f.HintAdvice))
		if f.SQL != "" {
			doc.Code(sqlcolor.Highlight(f.SQL))
		}
	}
}
