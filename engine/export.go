package engine

import (
	"cmp"
	"context"
	"strings"
	"time"

	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/export/pipeline"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// Format is a form in which a load can be exported.
type Format string

// The formats. Both pipelines call the procedure.
const (
	Procedure      Format = "procedure"
	ADFPipeline    Format = "adf"
	FabricPipeline Format = "fabric"
)

// ExportOptions shape an export.
type ExportOptions struct {
	As Format
	// Dialect is the T-SQL platform to write for. Empty means the profile's own, which must then be one.
	Dialect Driver
}

// Export writes a table's load as a T-SQL stored procedure, made of the same steps as its plan and
// sharing its state, lock and log; or as a pipeline that calls that procedure.
func (e *Engine) Export(ctx context.Context, table string, o ExportOptions) (string, error) {
	t, err := e.table(table)
	if err != nil {
		return "", err
	}
	platform := cmp.Or(o.Dialect, e.profile.Connection.Driver)
	switch {
	case o.As != Procedure && o.As != ADFPipeline && o.As != FabricPipeline:
		return "", misuse("a load cannot be exported as %q", o.As).hint("Use procedure, adf or fabric.")
	case t.From != "":
		return "", misuse("%s cannot be exported, because its source is in another database (%s), which a procedure cannot read", t.Name, t.From).
			hint("Schedule `tidemark run %s` instead, or copy the source into the warehouse first.", t.Name)
	case !platform.speaksTSQL():
		return "", misuse("the exported procedure is T-SQL, which %s does not run", platform.Title()).
			hint("Use a SQL Server, Synapse or Fabric profile, or add --dialect sqlserver to see what it would be.")
	case o.As == Procedure:
		return look(ctx, e, table, func(s *session) (string, error) { return s.procedure(cmp.Or(o.Dialect, s.target.driver())) })
	}
	spec := pipeline.Spec{
		Table: t.Name, Procedure: procedureName(t), Platform: string(platform),
		Description: "Loads " + t.Name + " incrementally. Unlike tidemark run: " + strings.Join(procedureLacks(t, platform), " "),
	}
	write := pipeline.ADF
	if o.As == FabricPipeline {
		write = pipeline.Fabric
	}
	definition, err := write(spec)
	return string(definition), e.explain(err)
}

// procedureName depends on the configuration alone, so that a pipeline can be written offline.
func procedureName(t Table) string {
	name := schema.Name{Schema: cmp.Or(parsed(t.Target).Schema, "dbo"), Table: "tidemark_load_" + t.Name}
	return name.Quoted(tsql.Dialect(tsql.SQLServer).Quote)
}

func procedureLacks(t Table, platform Driver) []string {
	lacks := []string{
		"It does not hold the watermark behind open transactions: the look-back (or a rowversion) alone covers late commits.",
		"It commits once, so an interrupted load starts over.",
		"It does not retry transient errors; let the scheduler do that.",
		"It does not notice changes to the source's columns or the configuration, and logs no warnings: export it again after a change.",
	}
	if t.Timezone != "" {
		lacks = append(lacks, "It takes "+t.Timezone+" to be always on standard time, and does not widen the window in the hour that autumn repeats.")
	}
	if platform != SQLServer {
		lacks = append(lacks, "This platform has no lock to take: of two runs that overlap, the earlier fails at its commit.")
	}
	return lacks
}

func (s *session) procedure(platform Driver) (string, error) {
	if s.refusal != nil {
		return "", s.refusal
	}
	if added := s.job.Added(); len(added) > 0 {
		return "", misuse("the target lacks the column %s, which the next load adds", added[0].Name).hint("Run %s once, and then export it.", s.table.Name)
	}
	l := s.load()
	l.Window = sqlgen.Window{Lower: true, Undated: s.job.Mark.Nullable}
	l.MovesWatermark, l.Repeatable, l.Staging = true, true, s.staging
	if platform != s.target.driver() {
		l = s.translate(l, platform)
	}
	procedure := tsql.Procedure{
		Name: procedureName(s.table), Platform: tsql.Platform(platform), Load: l, Lookback: s.lookback, Origin: s.axis.Text(s.axis.Origin()),
		Header: append([]string{"The load of " + s.table.Name + ", exported by Tidemark. It shares the state, lock and log of tidemark run. Unlike that:"},
			sqlgen.Each(procedureLacks(s.table, platform), func(lack string) string { return "- " + lack })...),
		Constants: s.owner().With(sqlgen.Bindings{
			sqlgen.Kind: sqlgen.Text(string(KindLoad)), sqlgen.Status: sqlgen.Text(string(OK)), sqlgen.Reason: sqlgen.Text("stored procedure"),
			sqlgen.WatermarkColumn: sqlgen.Text(s.markIdentity()), sqlgen.Definition: s.definition().value(),
		}),
	}
	if s.targetTable.SchemaMissing {
		procedure.MissingSchema = s.targetTable.Name.Schema
	}
	if s.axis.Zone != nil {
		procedure.Offset = new(mark.StandardOffset(s.axis.Zone, time.Now()))
	}
	return procedure.SQL(), nil
}
