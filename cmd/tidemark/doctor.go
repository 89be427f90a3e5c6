package main

import (
	"context"
	"fmt"
	"slices"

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
	cmd := &cobra.Command{
		Use:   "doctor [TABLE...]",
		Short: "Say whether each table's key and watermark column can be trusted",
		Example: `  tidemark doctor
  tidemark doctor vendas --strict`,
		Args:              arguments(0, unlimited),
		ValidArgsFunction: a.completeTables,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				findings, err := p.Doctor(ctx, table)
				if err != nil {
					return nil, err
				}
				a.printFindings(table, findings)
				result := &doctorReport{newEntry(table, nil), mapped(findings, newFinding)}
				if strict && slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.Severity != engine.SeverityInfo }) {
					result.Error = newFailure(&engine.Error{Message: "there are warnings or errors, and --strict is set", Hint: "Follow the hint of each finding."})
				}
				return result, nil
			})
		}),
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 if a finding is a warning or an error")
	return cmd
}

func (a *app) printFindings(table string, findings []engine.Finding) {
	if len(findings) == 0 {
		a.say("%s: no findings", table)
		return
	}
	a.say("%s: %s", table, human.Plural(len(findings), "finding"))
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
