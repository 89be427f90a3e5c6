package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// LoadOptions shape a load. With From or To it is a backfill, which leaves the watermark alone.
type LoadOptions struct {
	// From and To are both included. Each is an ISO date or time, an ID, or a step back: "-3d"
	// counts from the watermark, and "now-3d" from the source's clock. A date in To is a whole day.
	From, To        string
	AllowMassDelete bool
	Reason          string
	// Dialect shows the plan in another database's SQL. Such a plan cannot be run.
	Dialect Driver
}

func (o LoadOptions) kind() Kind {
	if o.From != "" || o.To != "" {
		return KindBackfill
	}
	return KindLoad
}

// PlanLoad plans a load or a backfill. It writes nothing.
func (e *Engine) PlanLoad(ctx context.Context, table string, o LoadOptions) (*Plan, error) {
	return e.planLoad(ctx, table, o, true)
}

// planLoad spares a plan that nobody will read the pass that foresees a mass deletion; its guard remains.
func (e *Engine) planLoad(ctx context.Context, table string, o LoadOptions, shown bool) (*Plan, error) {
	if o.Dialect != "" && !slices.Contains(Drivers(), o.Dialect) {
		return nil, unknownDriver(o.Dialect)
	}
	return look(ctx, e, table, func(s *session) (*Plan, error) {
		if s.refusal != nil {
			return nil, s.refusal
		}
		p := s.draft(o.kind(), o.Reason, func(ctx context.Context) (*Plan, error) { return e.planLoad(ctx, table, o, false) })
		scope, err := s.scope(ctx, o)
		if err != nil {
			return nil, err
		}
		r, err := s.route(ctx, scope.window, scope.survey)
		if err != nil {
			return nil, err
		}
		if shown && !o.AllowMassDelete {
			if err := s.foreseeMassDeletion(ctx, scope); err != nil {
				return nil, err
			}
		}
		return s.composeLoad(p, o, scope, r), nil
	})
}

// scope is what a load reads, and where it leaves the watermark.
type scope struct {
	window
	survey
	advance advance
}

func (s *session) scope(ctx context.Context, o LoadOptions) (sc scope, err error) {
	if o.kind() == KindBackfill {
		if sc.window, err = s.backfillWindow(o); err == nil {
			sc.survey, err = s.survey(ctx, &sc.window)
		}
		sc.advance.to = s.watermark
		return sc, err
	}
	holders, err := s.resumes(ctx)
	if err != nil {
		return sc, err
	}
	if sc.window = s.since(s.watermark); len(holders) > 0 {
		sc.window, sc.advance = s.since(s.resumeFrom), advance{to: s.watermark, held: s.held, heldBy: holders}
	}
	if !sc.Lower {
		s.warn(HazardFullLoad, "%s has no watermark, so this is a first load: every row of the source is read.", s.table.Name)
	}
	if sc.survey, err = s.survey(ctx, &sc.window); err == nil && len(holders) == 0 {
		patience := briefPatience
		if sc.rows > defaultBatchRows {
			patience = longPatience
		}
		sc.advance, err = s.settle(ctx, sc.newest, patience)
	}
	s.warnHeld(sc.advance)
	return sc, err
}

// typed reads a value that a person gave for an option.
func (s *session) typed(option, text string) (mark.Typed, error) {
	if text == "" {
		return mark.Typed{}, nil
	}
	value, err := s.axis.Read(text, s.watermark, s.clock)
	switch {
	case err == nil:
		return value, nil
	case s.axis.Dated():
		return value, misuse("%s: %v", option, err).hint("Write 2026-02-01, 2026-02-01 14:30, -3d (from the watermark) or now-3d.")
	default:
		return value, misuse("%s: %v", option, err).hint("Write an ID such as 5000, or -500 to count back from the watermark.")
	}
}

func (s *session) backfillWindow(o LoadOptions) (window, error) {
	from, err := s.typed("from", o.From)
	if err != nil {
		return window{}, err
	}
	to, err := s.typed("to", o.To)
	if err != nil {
		return window{}, err
	}
	upper, end, last := "<=", to.Value, to.Value
	if to.NextDay.IsSet() {
		// The day's last instant could round up to midnight in the column's type, so it is only shown.
		upper, end, last = "<", to.NextDay, to.NextDay.Add(-time.Nanosecond)
	}
	if last.IsSet() && from.Value.After(last) {
		return window{}, misuse("the range starts at %s, after its end at %s", s.show(from.Value), s.show(last)).hint("Swap the two values.")
	}
	w := s.between(from.Value, upper, end)
	if w.to = last; !w.Lower && w.Upper == "" {
		w.Undated = s.since(mark.Value{}).Undated
	}
	return w, nil
}

// load holds the choices that every plan with a merge shares.
func (s *session) load() sqlgen.Load {
	if !s.targetTable.Exists {
		s.warn(HazardDDL, "The target %s is created.", s.targetTable.Name)
	}
	for _, f := range s.job.Added() {
		s.warn(HazardDDL, "The column %s is added to %s.", f.Name, s.targetTable.Name)
	}
	return sqlgen.Load{Frame: s.frame(), Job: s.job, UpdateInsert: s.table.Strategy == UpdateInsert}
}

func (s *session) composeLoad(p *Plan, o LoadOptions, sc scope, r route) *Plan {
	l := s.load()
	l.Window, l.MovesWatermark, l.AllowMassDelete, l.Staging = sc.Window, p.Kind == KindLoad, o.AllowMassDelete, s.staging
	l.Append, l.Ranged, l.SplitDelta = r.append, r.direct && len(r.cuts) > 0, !r.direct && len(r.cuts) > 0
	if l.Ranged && sc.undated == 0 {
		l.Undated = false // One plain stretch of the index is read fastest.
	}
	// A range may be small beside a target that the ranges before it have filled.
	l.Seek = s.seeks(sc.rows) || l.Ranged && s.seeks(int64(s.batchRows()))
	if !s.markIndexed() && !s.job.SourceTable.View && !s.job.Source.Traits().Warehouse {
		s.warn(HazardNoIndex, "No index of %s starts with %s, so every run scans the whole source.", s.table.Source, s.job.Mark.Name)
	}
	if s.staging != nil && !s.staging.Exists {
		s.warn(HazardDDL, "The staging table %s is created.", s.staging.Name)
	}
	if s.job.RemoveWhen != "" {
		s.warn(HazardDelete, "Rows for which %s holds are removed from the target.", s.table.Deletes.When)
	}
	if o.Dialect != "" && o.Dialect != p.Dialect {
		l = s.translate(l, o.Dialect)
		l.Append = false // The plan is asked for to see its MERGE.
		p.Dialect, p.work.engine, p.work.ledger = o.Dialect, nil, l.Ledger
	}
	p.From, p.To, p.After, p.Rows = s.show(sc.from), s.show(sc.to), s.show(sc.advance.to), sc.rows
	p.work.values = p.work.values.With(sc.values).With(sqlgen.Bindings{sqlgen.Definition: s.definition().value()})

	first, last := l.Target.Scale(l.Mark.Type).Extremes()
	if l.Ranged {
		first, last = s.start(l.Job, sc.window), sc.greatest
	}
	p.Ranges, p.work.ranges = len(r.cuts)+1, nil
	done := s.commit(sc.advance, sc.advance.to, mark.Value{})
	from := first
	for i, cut := range r.cuts {
		reached, _ := s.axis.Parse(cut) // Infinity moves nothing.
		values := s.commit(sc.advance, mark.Max(s.watermark, mark.Min(reached, sc.advance.to)), mark.Min(reached, sc.newest))
		values[sqlgen.Status] = sqlgen.Text(string(Running))
		p.work.ranges, from = append(p.work.ranges, values.With(s.rangeValues(from, cut, i == 0))), cut
	}
	p.work.ranges = append(p.work.ranges, done.With(s.rangeValues(from, last, len(r.cuts) == 0)))
	return s.finish(p, l.Program(), done.With(s.rangeValues(first, last, true)))
}

// commit binds the state that a commit leaves. reached is how far an unfinished load has read.
func (s *session) commit(a advance, watermark, reached mark.Value) sqlgen.Bindings {
	values := sqlgen.Bindings{
		sqlgen.WatermarkAfter: sqlgen.Optional(s.axis.Text(watermark)), sqlgen.ControlNext: s.controlValue(watermark),
		sqlgen.HeldWatermark: sqlgen.Optional(s.axis.Text(a.held)), sqlgen.HeldBy: sqlgen.Optional(strings.Join(transactionIDs(a.heldBy), " ")),
	}
	if len(a.heldBy) > 0 && reached.After(watermark) {
		values[sqlgen.ResumeFrom] = sqlgen.Text(s.axis.Text(reached))
	}
	return values
}

func (s *session) translate(l sqlgen.Load, to Driver) sqlgen.Load {
	d := s.engine.target.dialect(to)
	l.Job, l.Ledger = l.In(d), l.Ledger.In(d)
	if l.Staging != nil {
		staging := sqlgen.TableIn(d, *l.Staging)
		l.Staging = &staging
	}
	if strings.TrimSpace(s.table.ownSQL()) != "" && !s.job.Remote {
		s.warn(HazardData, "`where`, `expr` and `deletes.when` are shown as they were written, for %s.", s.target.driver().Title())
	}
	return l
}
