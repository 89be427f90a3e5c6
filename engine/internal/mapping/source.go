package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// The look-back of a table that names none.
const (
	DefaultLookback    = 5 * time.Minute
	defaultLookbackIDs = 1000
	// A rowversion counts the writes to all tables. Only on a replica can one be missed.
	replicaLookbackVersions = 100_000
)

// sourceResolver finds the fields, the key and the watermark column in the source.
type sourceResolver struct {
	*Mapping
	source *conn.Reader
	last   LastLoad
}

func (r sourceResolver) resolve(ctx context.Context) error {
	if err := r.describeQuery(ctx); err != nil {
		return err
	}
	if err := r.listFields(); err != nil {
		return err
	}
	r.addDeletes()
	if err := r.typeExpressions(ctx); err != nil {
		return err
	}
	if err := r.findKey(); err != nil {
		return err
	}
	if !r.Config.Incremental() && (r.UniqueKey || r.Config.Watermark == "") {
		return nil
	}
	return r.findWatermark(ctx)
}

func (r sourceResolver) describeQuery(ctx context.Context) (err error) {
	if r.Config.Query == "" {
		return nil
	}
	r.query, r.SourceTable.Columns, err = DescribeQuery(ctx, r.source, r.Config.Query)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return r.last.blame(r.Config.OwnSQL(), "query", refusal)
	}
	return err
}

func (r sourceResolver) missingColumn(name, key string) *problem.Error {
	return r.last.blame(name, key, problem.Failure("the source %s has no column %s", r.Config.SourceTitle(), name).
		Advise("%s", human.Suggest(name, r.SourceTable.ColumnNames(), "Correct `"+key+"`.")))
}

func (r sourceResolver) field(name string, c schema.Column) Field {
	return Field{Name: name, Column: c.Name, Expr: sqlgen.Collated(r.Source.Quote(c.Name), c.ReadAs), Origin: c.Type, Nullable: c.Nullable}
}

func (r sourceResolver) listFields() error {
	if !r.Config.ListsColumns() {
		for _, column := range r.SourceTable.Columns {
			r.Fields = append(r.Fields, r.field(column.Name, column))
		}
	}
	fromSource := len(r.Fields)
	for _, entry := range slices.DeleteFunc(slices.Clone(r.Config.Columns), config.Column.IsAll) {
		f, err := r.listedField(entry)
		if err != nil {
			return err
		}
		if i := fieldNamed(r.Fields[:fromSource], f.Name); i >= 0 {
			f.Name = r.Fields[i].Name
			r.Fields[i] = f
		} else {
			r.Fields = append(r.Fields, f)
		}
	}
	return r.exclude()
}

func (r sourceResolver) listedField(entry config.Column) (Field, error) {
	name := schema.Unquote(entry.Name)
	if entry.Expr != "" {
		return Field{Name: name, Expr: sqlgen.User(entry.Expr), Nullable: true}, nil
	}
	column, found := r.SourceTable.Column(cmp.Or(entry.From, entry.Name))
	if !found {
		return Field{}, r.missingColumn(cmp.Or(entry.From, entry.Name), "columns")
	}
	if entry.From == "" {
		name = column.Name
	}
	return r.field(name, column), nil
}

// exclude refuses a name that it does not know, since a slip of the keyboard would load what had to stay out.
func (r sourceResolver) exclude() error {
	inherited := r.Config.Inherits("exclude")
	for _, name := range r.Config.Exclude {
		i := fieldNamed(r.Fields, name)
		_, inSource := r.SourceTable.Column(name)
		switch inKey := schema.Find(r.Config.Key, name, schema.Unquote) >= 0 && !r.Config.Replaces(); {
		case inKey && !inherited:
			return problem.Misuse("`exclude` names %s, which is in the key", name).In("exclude").Advise("Choose another key, or load the column.")
		case i >= 0 && !inKey:
			r.Fields = slices.Delete(r.Fields, i, i+1)
		case !inSource && !inherited:
			return r.missingColumn(name, "exclude")
		}
	}
	if len(r.Fields) == 0 {
		return problem.Misuse("`exclude` leaves %s no column to load", r.Config.Name).In("exclude").Advise("Take one out of it.")
	}
	return nil
}

// addDeletes turns the source's soft delete into a condition for removing, or into a flag field.
func (r sourceResolver) addDeletes() {
	deletes := r.Config.Deletes
	if deletes.TargetFlag == "" {
		r.RemoveWhen = userSQL(deletes.When)
		return
	}
	if i := fieldNamed(r.Fields, deletes.TargetFlag); i >= 0 {
		r.Fields = slices.Delete(r.Fields, i, i+1)
	}
	condition := cmp.Or(userSQL(deletes.When), "1 = 0")
	r.Fields = append(r.Fields, Field{
		Name: schema.Unquote(deletes.TargetFlag), Flag: condition, Expr: sqlgen.BoolOf(r.Source, condition),
		Origin: sqlgen.Mapped(r.Source, schema.Type{Kind: schema.Bool}),
	})
}

// typeExpressions asks the source for the types of the user's expressions, which also checks all
// the user's SQL before anything is written.
func (r sourceResolver) typeExpressions(ctx context.Context) error {
	columns := []string{"1 AS tidemark_probe"}
	var computed []*Field
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Column == "" && f.Flag == "" {
			columns, computed = append(columns, f.Expr+" AS "+r.Source.Quote(f.Name)), append(computed, f)
		}
	}
	if len(computed) == 0 && r.Where == "" && r.Config.Deletes.When == "" {
		return nil
	}
	typed, err := r.source.ResultColumns(ctx, sqlgen.Plain(r.Select(columns, userSQL(r.Config.Deletes.When))))
	if db.Is(err, db.Invalid) || db.Is(err, db.Failure) {
		return r.last.blame(r.Config.OwnSQL(), r.keyWithSQL(), problem.Failure("the source refuses the SQL of %s: %v", r.Config.Name, err).
			Advise("Check `where`, `expr` and `deletes.when`. They run on the source, in its dialect."))
	}
	if err != nil {
		return err
	}
	for i, f := range computed {
		f.Origin = typed[i+1].Type
	}
	return nil
}

// keyWithSQL is the configuration key that holds the user's SQL, if only one does.
func (r sourceResolver) keyWithSQL() string {
	switch t := r.Config; {
	case t.OwnSQL() == strings.TrimSpace(t.Where):
		return "where"
	case t.OwnSQL() == strings.TrimSpace(t.Deletes.When):
		return "deletes"
	case t.Where+t.Deletes.When == "":
		return "columns"
	default:
		return ""
	}
}

func (r sourceResolver) findKey() error {
	if r.Config.Replaces() {
		r.UniqueKey = true // Each row stands for itself, even if another is just like it.
		return nil
	}
	var columns []string
	for position, name := range r.Config.Key {
		i := fieldNamed(r.Fields, name)
		if i < 0 {
			i = schema.Find(r.Fields, name, func(f Field) string { return f.Column })
		}
		if _, inSource := r.SourceTable.Column(name); i < 0 && !inSource {
			return r.missingColumn(name, "key")
		}
		if i < 0 || r.Fields[i].Flag != "" {
			return problem.Misuse("the key column %s is not among the loaded columns", name).In("key").Advise("Add it to `columns`.")
		}
		r.Fields[i].Key, r.Fields[i].KeyPosition = true, position
		if column := r.Fields[i].Column; column != "" {
			columns = append(columns, column)
		}
	}
	r.UniqueKey = r.SourceTable.UniqueOn(columns)
	return nil
}

func (r sourceResolver) findWatermark(ctx context.Context) (err error) {
	t := r.Config
	if i := fieldNamed(r.Fields, t.Watermark); i >= 0 {
		r.Watermark = r.Fields[i]
	} else if column, found := r.SourceTable.Column(t.Watermark); found {
		r.Watermark = r.field(column.Name, column)
	} else {
		return r.missingColumn(t.Watermark, "watermark")
	}
	r.Watermark.Key = false
	// Validation has accepted the look-back and the zone.
	if t.Lookback != "" {
		r.Lookback, _ = watermark.ParseSpan(t.Lookback)
	}
	if t.Timezone != "" {
		r.Axis.Zone, _ = time.LoadLocation(t.Timezone)
	}
	if r.Axis.Type, err = r.watermarkType(ctx); err != nil {
		return err
	}
	r.Watermark.Origin, r.Watermark.Type = r.Axis.Type, sqlgen.Mapped(r.Target, r.Axis.Type)
	if kind := r.Axis.Type.Kind; kind == schema.Decimal || kind == schema.RowVersion {
		r.Watermark.Type = sqlgen.BigInt(r.Target)
	}
	if err := r.Lookback.Suits(r.Axis); err != nil && t.Inherits("lookback") {
		t.Lookback, r.Config.Lookback = "", ""
	} else if err != nil {
		return problem.Misuse("`lookback` of %s: %v", t.Name, err).In("lookback").Advise("%s", r.lookbackHint(ctx))
	}
	switch {
	case t.Lookback != "":
	case r.Axis.Type.Kind != schema.RowVersion:
		r.Lookback = watermark.Span{Duration: DefaultLookback, IDs: defaultLookbackIDs}
	case r.source.Server().Replica:
		r.Lookback = watermark.Span{IDs: replicaLookbackVersions}
	}
	return nil
}

// lookbackHint turns a duration into the right number, for a date that is held as one.
func (r sourceResolver) lookbackHint(ctx context.Context) string {
	name, lookback := r.Watermark.Name, r.Lookback.Duration
	if r.Axis.Dated() {
		return "The watermark column is " + name + "."
	}
	sample, _ := Sample(ctx, r.source, r.Mapping, r.Watermark) // It only improves the hint.
	if unit, units, ok := watermark.UnixUnit(db.Row{sample}.Int(0), time.Now()); ok {
		return fmt.Sprintf("%s seems to hold Unix time in %s, so write `lookback: %d`.", name, units, lookback/unit)
	}
	return fmt.Sprintf("If %s holds Unix time, write `lookback: %d` for seconds, or `lookback: %d` for milliseconds.", name, lookback/time.Second, lookback.Milliseconds())
}

// watermarkType is the type of the watermark column, if that can be one.
func (r sourceResolver) watermarkType(ctx context.Context) (schema.Type, error) {
	f := r.Watermark
	t := f.Origin
	if t.TextDate {
		// SQLite does not enforce a declared type, so the data decides.
		sample, err := Sample(ctx, r.source, r.Mapping, f)
		if err != nil {
			return t, err
		}
		switch sample.(type) {
		case int64:
			t.Kind, t.Bits, t.TextDate = schema.Int, 64, false
		case string:
			t.Kind, t.Scale = schema.Timestamp, 9
		case nil:
			if t.Kind, t.Scale = schema.Timestamp, 9; r.Lookback.IDs > 0 {
				t.Kind, t.Bits, t.TextDate = schema.Int, 64, false
			}
		default:
			t.Kind = schema.Other
		}
	}
	switch {
	case t.Kind == schema.RowVersion && r.SourceTable.Name.Database != "":
		return t, problem.Misuse("the rowversion %s is in another database, whose open transactions this connection cannot see", f.Name).
			In("watermark").Advise("List that database under `sources`, and name it in `from`.")
	case t.Kind.Dated(), t.Kind == schema.Int, t.Kind == schema.RowVersion, t.Kind == schema.Decimal && t.Precision > 0 && t.Scale == 0:
		return t, nil
	default:
		return t, problem.Misuse("the watermark column %s is of type %s, and holds no dates, times or whole numbers", f.Name, cmp.Or(t.Native, "any")).
			In("watermark").Advise("Choose another column, or convert this one with an `expr` under `columns` and name that entry.")
	}
}
