package engine

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/sqlgen"
)

// Script is the plan as a commented script for the database's own client. The guards are in its
// SQL, so it stops if the table's state has changed since.
func (p *Plan) Script() string {
	header := []string{fmt.Sprintf("Tidemark: %s of %s, for %s", p.Kind, p.Table, p.Dialect.Title())}
	if p.Kind != KindBackfill && p.Kind != KindRepair {
		header = append(header, fmt.Sprintf("Watermark: %s -> %s", p.Before.orNone(), p.After.orNone()))
	}
	if p.Kind == KindLoad || p.Kind == KindBackfill {
		reads := fmt.Sprintf("Reads %s, from %s", counted(p.Rows, "row", "rows"), p.From.orNone())
		if p.To != "" {
			reads += " to " + string(p.To)
		}
		header = append(header, reads)
	}
	if p.Ranges > 1 {
		header = append(header, fmt.Sprintf("A run repeats the steps marked * for each of %d ranges. This script does them once, for all the rows.", p.Ranges))
	}
	for _, h := range p.Hazards {
		header = append(header, "! "+h.Message)
	}
	parts := []string{comment(strings.Join(header, "\n"))}
	traits := p.work.ledger.Dialect.Traits()
	parts = append(parts, traits.ScriptHeader)
	if p.work.transfers() {
		// Without its rows the script would move the watermark past them.
		parts = append(parts, comment("The rows come from another database, which only Tidemark can copy. So this script stops here.")+
			"\n"+sqlgen.Bindings{}.Inline(p.work.ledger.Dialect, p.work.ledger.ReadOnlyScript())+";")
	}
	for i, step := range p.Steps {
		title := fmt.Sprintf("%d. %s", i+1, step.Title)
		if step.PerRange {
			title += " *"
		}
		parts = append(parts, comment(title)+"\n"+step.SQL)
	}
	onFailure := sqlgen.Each(p.OnFailure, func(s Step) string { return s.SQL })
	parts = append(parts, traits.ScriptFooter, comment("If a step fails, a run sends:\n"+strings.Join(onFailure, "\n")))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

func (w work) steps() []sqlgen.Step { return slices.Concat(w.program.Setup, w.program.Range) }

func (w work) transfers() bool {
	return slices.ContainsFunc(w.steps(), func(s sqlgen.Step) bool { return s.Transfer != nil })
}
