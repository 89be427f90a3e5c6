package mapping

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/adapt"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// typeResolver gives each field the types that it has on its way: as it is read, staged and stored.
type typeResolver struct {
	*Mapping
	source, target *conn.Reader
	last           LastLoad
	found          *problem.Assessment
	// zone is the source's, once it has been asked for.
	zone *time.Location
}

// fit gives a field its staged type and its target column. found says that the column exists.
func (r *typeResolver) fit(ctx context.Context, f *Field, column schema.Column, found bool) error {
	declared := f.Origin
	if r.Remote || declared.NeedsCast {
		f.Expr, f.Origin = r.Source.Portable(f.Expr, f.Origin)
		f.Origin.IgnoresCase = declared.IgnoresCase
	}
	if typedByData(r.Mapping) {
		if f.Reread = f.Origin.Native == "" || f.Origin.Kind.Temporal() || f.Origin.Kind == schema.Bool; found {
			followTarget(f, column.Type)
		}
	}
	mapped, designed, err := r.carry(ctx, f, found)
	if err != nil {
		return err
	}
	if r.Target.Traits().TempsApart {
		collation := r.target.Server().Collation
		mapped, designed = withCollation(mapped, collation), withCollation(designed, collation)
	}
	if f.Key {
		designed = r.Target.KeyType(designed, len(r.Config.Key), !declared.CaseInsensitive)
	}
	if !found {
		column = schema.Column{Name: f.Name, Type: designed, Nullable: !f.Key}
	}
	if f.Flag != "" && !slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.Decimal, schema.Any}, column.Type.Kind) {
		return problem.Misuse("`target_flag` %s is of type %s", column.Name, column.Type.Native).In("deletes").Advise("Use a boolean, bit or integer column.")
	}
	f.Name, f.Target, f.Type = column.Name, column, mapped
	if err := r.placeInZone(ctx, f); err != nil {
		return err
	}
	r.cutToMicroseconds(f)
	f.Lossy = r.Target.Overflow("v", f.Type, column.Type) != ""
	rounded := r.Remote && f.Key && f.Type.Kind.Temporal() && f.Type.Scale < f.Origin.Scale
	if r.Remote {
		f.Type = r.Target.Landing(f.Type)
	}
	// A length that only the key's index imposes is checked, but is nothing to tell of.
	imposed := designed.Native != mapped.Native && designed.Native == column.Type.Native
	if rounded || f.Lossy && !imposed && declared.Native != column.Type.Native {
		r.noteNarrowing(*f, declared)
	}
	return nil
}

// withCollation gives text that names no collation this one.
func withCollation(t schema.Type, collation string) schema.Type {
	if t.CaseInsensitive {
		t.Collation = cmp.Or(t.Collation, collation)
	}
	return t
}

// noteNarrowing warns once. Every value is checked, so a load that has passed has nothing to tell.
func (r *typeResolver) noteNarrowing(f Field, declared schema.Type) {
	say := r.found.Hazards.Add
	if was, loaded := r.last.column(f.Name); loaded && was.Type == f.Origin.Native && was.Narrow == f.Lossy {
		say = r.found.Hazards.Note
	}
	say(problem.Narrowing, "The column %s narrows from %s to %s. A value that does not fit %s.",
		f.Name, cmp.Or(declared.Native, "any type"), f.Target.Type.Native, cmp.Or(sqlgen.If(r.Config.Rejects(), "sets its row aside"), "stops the run"))
}

// carry gives the type in which a field is staged, and the type of a column that is made for it. A
// type that the target's database cannot take as it is may still travel as text.
func (r *typeResolver) carry(ctx context.Context, f *Field, found bool) (staged, designed schema.Type, err error) {
	staged, ok := r.Target.Map(f.Origin)
	text := sqlgen.Varchar(r.Target, 0)
	switch {
	case ok && (!r.Remote || !f.Origin.Local):
		return staged, staged, nil
	case found && f.Origin.Kind == schema.Decimal:
		return text, text, nil
	case f.Origin.Family != schema.Postgres || f.Origin.Kind != schema.Other:
		return staged, staged, r.unmappable(*f)
	}
	if designed = text; !found {
		if !ok {
			return staged, staged, r.unmappable(*f)
		}
		same, err := r.target.ResultColumns(ctx, "SELECT "+sqlgen.Cast("NULL", f.Origin.Native))
		if err != nil {
			return staged, staged, cmp.Or(ctx.Err(), r.unmappable(*f))
		}
		designed = same[0].Type
	}
	f.Expr, f.Origin = r.Source.AsText(f.Expr, f.Origin), sqlgen.Varchar(r.Source, 0)
	return text, designed, nil
}

func (r *typeResolver) unmappable(f Field) error {
	conversion := r.Source.AsText(f.Expr, f.Origin)
	if f.Origin.Kind == schema.Decimal {
		conversion = sqlgen.Cast(f.Expr, "decimal(38,10)")
	}
	return problem.Misuse("the column %s is of type %s, which has no faithful counterpart in the target's database", f.Name, f.Origin.Native).In("columns").
		Advise("Leave it out of `columns`, or convert it there: {name: %s, expr: '%s'}", f.Name, sqlgen.Plain(conversion))
}

// cutToMicroseconds lets a time lose its seventh digit where the target holds six. In a key that
// could make two rows one, so there it stops the run.
func (r *typeResolver) cutToMicroseconds(f *Field) {
	to := f.Target.Type
	if f.Key || to.TextDate || !to.Kind.Temporal() || to.Scale != adapt.Microseconds || f.Origin.Kind == schema.Date {
		return
	}
	cutter, inSQL := r.Source.(sqlgen.Microseconds)
	switch finer := f.Origin.Kind.Temporal() && f.Origin.Scale > to.Scale; {
	case r.Remote && (finer || f.Origin.Kind.Temporal() && f.Origin.TextDate):
		f.Cut, f.Type = true, sqlgen.Mapped(r.Target, schema.Type{Kind: f.Type.Kind, Scale: to.Scale}).In(f.Type.Zone)
	case finer && inSQL:
		f.Expr, f.Type = cutter.CutToMicroseconds(f.Expr, f.Origin)
	default:
		return
	}
	r.found.Hazards.Note(problem.Data, "%s holds six digits of a second in the target. Any further digit is cut.", f.Name)
}

// placeInZone makes the times that name no zone mean what they meant in the source, if their
// target has zones. Left alone, the target's database would read them in its own.
func (r *typeResolver) placeInZone(ctx context.Context, f *Field) error {
	from, to, named := f.Origin, f.Target.Type, r.Target.Traits().NamedZones
	if !gainsZone(from, to) || named && !r.Remote && r.Axis.Zone == nil {
		return nil
	}
	zone, known, err := r.sourceZone(ctx)
	switch {
	case err != nil:
		return err
	case known && r.Remote && from.Kind != schema.Text && (!named || from.Family != to.Family):
		// The copy between the databases gives them their zone.
		f.Type = sqlgen.Mapped(r.Target, schema.Type{Kind: schema.TimestampTZ, Scale: from.Scale}).In(zone)
	case zone == time.UTC && !named:
		// That is how T-SQL reads them.
	case named && (known || from.Family == to.Family):
		f.Type.Zone = zone
	case from.Kind == schema.Text:
		r.found.Hazards.Add(problem.Data, "Text in %s that names no zone is not read in the source's (%s). Convert it with an `expr`.", f.Name, zone)
	default:
		hint := "Name the zone in `timezone`."
		if !r.Remote {
			hint = "Give it its zone with an `expr` under `columns`, such as " + sqlgen.Plain(f.Expr) + " AT TIME ZONE 'GMT Standard Time'."
		}
		r.found.Refuse(problem.Failure("the column %s has no zone, the target's has one, and the rules of %s are not known there", f.Name, zone).Advise("%s", hint))
	}
	return nil
}

// gainsZone reports whether a value may name no zone, and goes into a type that has one.
func gainsZone(from, to schema.Type) bool {
	zoneless := from.Kind == schema.Text || from.Kind.Dated() && (from.Kind != schema.TimestampTZ || from.TextDate)
	return zoneless && to.Kind == schema.TimestampTZ && !to.TextDate
}

// sourceZone is the table's `timezone`, or else that of the source's clock. known says that it has
// an IANA name, and so rules for summer time.
func (r *typeResolver) sourceZone(ctx context.Context) (zone *time.Location, known bool, err error) {
	if r.zone = cmp.Or(r.zone, r.Axis.Zone); r.zone == nil {
		clock, err := r.source.Clock(ctx)
		if err != nil {
			return time.UTC, false, err
		}
		r.zone = clock.Location()
	}
	if name := strings.TrimPrefix(r.zone.String(), "Etc/"); name == "UTC" || name == "UTC+00:00" {
		return time.UTC, true, nil
	}
	_, unknown := time.LoadLocation(r.zone.String())
	return r.zone, unknown == nil, nil
}
