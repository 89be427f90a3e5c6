package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type doctorReport struct {
	entry
	Findings []finding `json:"findings"`
}

type finding struct {
	Code     string          `json:"code"`
	Severity engine.Severity `json:"severity"`
	Message  string          `json:"message"`
	Hint     string          `json:"hint"`
	SQL      string          `json:"sql,omitempty"`
}

func newFinding(f engine.Finding) finding {
	return finding{f.Code, f.Severity, f.Message, f.Hint, f.SQL}
}

func (a *app) doctorCommand() *cobra.Command {
	var strict bool
	cmd := a.selecting(&cobra.Command{
		Use:   "doctor [TABLE...]",
		Short: "Say whether each table's key and watermark column can be trusted",
		Example: `  tidemark doctor
  tidemark doctor vendas --strict`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			var examined []tableFindings
			defer func() { a.printTogether(examined) }()
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				findings, err := p.Doctor(ctx, table)
				if err != nil {
					return nil, err
				}
				examined = append(examined, tableFindings{table, findings})
				result := &doctorReport{newEntry(table, nil), mapped(findings, newFinding)}
				if strict && slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.Severity != engine.SeverityInfo }) {
					result.Error = newFailure(&engine.Error{Message: "there are warnings or errors, and --strict is set", Hint: "Follow the hint of each finding."})
				}
				return result, nil
			})
		}),
	})
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 if a finding is a warning or an error")
	return cmd
}

type tableFindings struct {
	table    string
	findings []engine.Finding
}

// commonFinding is what several tables' findings have in common.
type commonFinding struct {
	severity      engine.Severity
	message, hint string
}

func inCommon(f engine.Finding) commonFinding {
	return commonFinding{f.Severity, cmp.Or(f.Common, f.Message), f.Hint}
}

// printTogether lists each table's own findings, and then, once each, those that several tables have.
func (a *app) printTogether(examined []tableFindings) {
	var order []commonFinding
	sharers := map[commonFinding][]tableFindings{}
	for _, t := range examined {
		for _, f := range t.findings {
			common := inCommon(f)
			if sharers[common] = append(sharers[common], tableFindings{t.table, []engine.Finding{f}}); len(sharers[common]) == 2 {
				order = append(order, common)
			}
		}
	}
	for _, t := range examined {
		own := slices.DeleteFunc(slices.Clone(t.findings), func(f engine.Finding) bool { return len(sharers[inCommon(f)]) > 1 })
		if len(own) > 0 || len(t.findings) == 0 {
			a.printFindings(t.table, own)
		}
	}
	for _, common := range order {
		tables := sharers[common]
		merged := tables[0].findings[0]
		merged.Message = common.message
		merged.SQL = strings.TrimSpace(strings.Join(distinct(mapped(tables, func(t tableFindings) string { return t.findings[0].SQL })), "\n"))
		a.say("%d tables: %s", len(tables), strings.Join(mapped(tables, func(t tableFindings) string { return t.table }), ", "))
		a.printEach(merged)
	}
}

func (a *app) printFindings(table string, findings []engine.Finding) {
	if len(findings) == 0 {
		a.say("%s: no findings", table)
		return
	}
	a.say("%s: %s", table, human.Plural(len(findings), "finding"))
	a.printEach(findings...)
}

func (a *app) printEach(findings ...engine.Finding) {
	const margin = "           "
	for _, f := range findings {
		a.say("  %-7s  %s", f.Severity, f.Message)
		for _, more := range []string{f.Hint, f.SQL} {
			if more != "" {
				fmt.Fprintln(a.out(), display.Indent(margin, more))
			}
		}
	}
}
