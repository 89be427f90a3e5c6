package engine

import (
	"context"

	"tidemark/engine/internal/export"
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
	return e.ExportAll(ctx, []string{table}, o)
}

// ExportAll is Export for a set of tables: all their procedures, or one pipeline that calls each
// after those that it depends on.
func (e *Engine) ExportAll(ctx context.Context, tables []string, o ExportOptions) (string, error) {
	text, err := export.Export(ctx, e.registry, tables, string(o.As), string(o.Dialect))
	return text, e.explain(err)
}
