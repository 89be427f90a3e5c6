package setup

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
)

// modelling is the page of a table's form that has its history, its audit columns, its own statements and its checks.
type modelling struct {
	keepsVersions        bool
	track, before, after string
	audit                engine.Audit
	checks, maxRejects   string
	onBadRow             engine.BadRowPolicy
}

// statementBreak stands between the statements of a list. A semicolon may be part of one.
const statementBreak = " ;; "

func modellingOf(t engine.Table) modelling {
	m := modelling{keepsVersions: t.SCD2 != nil, audit: t.Audit, before: strings.Join(t.BeforeSQL, statementBreak), after: strings.Join(t.AfterSQL, statementBreak)}
	if m.checks, m.onBadRow = strings.Join(t.Checks, statementBreak), t.OnBadRow; t.MaxRejects > 0 {
		m.maxRejects = strconv.Itoa(t.MaxRejects)
	}
	if t.SCD2 != nil {
		m.track = strings.Join(t.SCD2.Track, ", ")
	}
	return m
}

func (m *modelling) page() *huh.Group {
	return huh.NewGroup(
		yesNo("Keep versions", &m.keepsVersions),
		line(" on changes of", "default: any column but the watermark", &m.track),
		line("Inserted at", "a column for that time, e.g. dw_inserted", &m.audit.InsertedAt),
		line("Written at", "e.g. dw_updated", &m.audit.UpdatedAt),
		line("Written by run", "e.g. dw_run", &m.audit.RunID),
		line("SQL before", "on the target; ;; between statements", &m.before),
		line("SQL after", "e.g. ANALYZE dw.vendas", &m.after),
		line("Checks", "e.g. total >= 0 ;; loja <> ''", &m.checks),
		choice("On a bad row", &m.onBadRow, huh.NewOption("fail", usual(m.onBadRow, engine.FailOnBadRow)), huh.NewOption("set it aside", engine.RejectBadRow)),
		line(" at most", "default: 100 rows", &m.maxRejects).Validate(rowCount),
	).Description("Versions are a type 2 history. Tidemark adds the columns that it needs.\n")
}

func (m *modelling) applyTo(t *engine.Table) {
	versions := *cmp.Or(t.SCD2, new(engine.SCD2))
	if versions.Track, t.SCD2 = words(m.track), nil; m.keepsVersions {
		t.SCD2 = &versions
	}
	t.Audit, t.BeforeSQL, t.AfterSQL = m.audit, statements(m.before, t.BeforeSQL), statements(m.after, t.AfterSQL)
	t.Checks, t.OnBadRow = statements(m.checks, t.Checks), m.onBadRow
	t.MaxRejects, _ = strconv.Atoi(strings.TrimSpace(m.maxRejects)) // Empty is zero, the default.
}

func statements(typed string, before []string) (list []string) {
	for sql := range strings.SplitSeq(asWritten(typed, strings.Join(before, statementBreak)), strings.TrimSpace(statementBreak)) {
		if sql = strings.TrimSpace(sql); sql != "" {
			list = append(list, sql)
		}
	}
	return list
}
