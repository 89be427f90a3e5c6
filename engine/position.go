package engine

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// clockSkew is how far ahead of the source's clock a value may be without being called future.
const clockSkew = time.Minute

// position is where a table stands, once its state has been read in the light of its configuration.
type position struct {
	watermark mark.Value
	// held is where the watermark may go when the transactions heldBy have ended.
	held   mark.Value
	heldBy []string
	// resumeFrom is how far an interrupted load got while the watermark was held.
	resumeFrom mark.Value
	// controlMoved means that someone else changed the adopted control table.
	controlMoved bool
}

// markIdentity names the column that a watermark belongs to.
func (s *session) markIdentity() string {
	source := s.job.SourceTable.Name
	if s.attach != "" {
		source.Schema = ""
	}
	column := s.job.Mark.Column
	if column == "" {
		column = sqlgen.Bindings{}.Inline(s.job.Source, s.job.Mark.Expr)
	}
	sort := "id"
	switch s.axis.Type.Kind {
	case schema.Date, schema.Timestamp:
		sort = "time"
	case schema.TimestampTZ:
		sort = "instant"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s:%s.%s (%s)", s.table.From, source, column, sort), ":")
}

func (s *session) now() mark.Value { return s.axis.Now(s.clock) }

func (s *session) inFuture(v mark.Value) bool {
	return s.axis.Dated() && v.After(s.now().Add(clockSkew))
}

func (s *session) show(v mark.Value) Watermark { return Watermark(s.axis.Text(v)) }

func (s *session) locate() error {
	if s.state.column != "" && s.state.column != s.markIdentity() {
		if s.state.watermark != "" {
			s.warn(HazardChanged, "The source or the watermark column changed since the last run, from %s to %s. "+
				"The old watermark does not apply, so every row is read again, as a backfill.", s.state.column, s.markIdentity())
		}
	} else {
		s.readPosition()
	}
	own := s.watermark
	if s.ledger.Control != nil {
		if err := s.followControl(); err != nil {
			return err
		}
	}
	if !s.state.known && s.state.otherTarget != "" {
		s.warn(HazardChanged, "The target changed from %s to %s, which has a watermark of its own.", s.state.otherTarget, s.targetTable.Name)
	}
	if s.inFuture(s.watermark) {
		s.warn(HazardSkip, "The watermark %s is in the future, so rows dated before it are skipped. `tidemark reset %s` moves it back.",
			s.show(s.watermark), s.table.Name)
	}
	switch rewound := own.After(s.watermark); {
	case s.state.targetFilled || !s.watermark.IsSet():
	case s.state.targetHadRows && !rewound:
		s.refuse(failure("the target %s was emptied or dropped since the last run, but the watermark is still %s", s.targetTable.Name, s.show(s.watermark)).
			hint("`tidemark reset %s --full` loads it again. Any other reset accepts that the older rows are gone.", s.table.Name))
	case s.watermark.Compare(own) != 0:
		s.warn(HazardSkip, "The target %s has no rows, but %s holds the watermark %s, so older rows are not loaded. `tidemark reset %s --full` loads them.",
			s.targetTable.Name, s.ledger.Control.Table.Name, s.show(s.watermark), s.table.Name)
	}
	return nil
}

func (s *session) readPosition() {
	var err error
	if s.watermark, err = s.axis.Parse(s.state.watermark); err != nil {
		s.refuse(failure("the stored watermark cannot be read: %v", err).hint("Set it with `tidemark reset %s`.", s.table.Name))
	}
	// These two only save work, so text that cannot be read counts as none.
	s.held, _ = s.axis.Parse(s.state.held)
	s.resumeFrom, _ = s.axis.Parse(s.state.resumeFrom)
	s.heldBy = s.state.heldBy
}

// followControl takes the adopted control table's value where it is not the one that we left there.
func (s *session) followControl() error {
	control := s.ledger.Control
	if t := control.Watermark.Type; !t.TextDate && t.Kind != schema.Text && t.Kind.Dated() != s.axis.Dated() {
		return misuse("%s.%s is of type %s, and cannot hold a watermark of type %s", control.Table.Name, control.Watermark.Name, t.Native, s.axis.Type.Native).
			in("control").hint("Load %s from a profile without `control`.", s.table.Name)
	}
	seen := s.state.controlSeen
	if s.state.known && seen != "" && seen == s.state.controlRemembered {
		return nil
	}
	value, err := s.readControlValue(seen)
	switch {
	case err != nil:
		return failure("the watermark of %s in %s cannot be read: %v", s.table.Name, control.Table.Name, err).hint("Correct it there.")
	case s.inFuture(value):
		s.warn(HazardData, "%s holds %s, which is in the future. Tidemark does not follow it, and the next load writes its own watermark there.",
			control.Table.Name, s.show(value))
	case value.Compare(s.watermark) != 0:
		if s.state.known {
			s.warn(HazardChanged, "Someone moved the watermark in %s from %s to %s. Tidemark follows it.",
				control.Table.Name, s.show(s.watermark).orNone(), s.show(value).orNone())
		}
		s.position = position{watermark: value, controlMoved: s.state.known}
	}
	return nil
}

func (s *session) readControlValue(text string) (mark.Value, error) {
	value, err := s.axis.Parse(text)
	if err != nil || value.Compare(s.axis.Origin()) == 0 {
		return mark.Value{}, err
	}
	if s.axis.Dated() && value.IsSet() {
		// The control column may have a zone where the watermark column has none.
		typed, err := s.axis.Read(text, mark.Value{}, s.clock)
		return typed.Value, err
	}
	return value, nil
}

// controlValue spells a watermark for the adopted control table.
func (s *session) controlValue(v mark.Value) sqlgen.Value {
	if s.ledger.Control == nil {
		return sqlgen.Value{}
	}
	axis := s.axis
	if t := s.ledger.Control.Watermark.Type; t.Kind.Dated() && !t.TextDate && (t.Kind != schema.TimestampTZ || axis.Type.Kind == t.Kind) {
		axis.Type = t
	}
	if !v.IsSet() {
		v = axis.Origin()
	}
	if axis.Type.Native != s.axis.Type.Native {
		v = axis.Floor(v) // A hand-written script would skip the rows between the two values.
	}
	if axis.Dated() {
		return sqlgen.Text(axis.Text(v)) // The control column may hold text.
	}
	return s.markValue(axis.Text(v))
}

// markValue binds the text of a watermark value as a number or a time, unless the column holds text.
func (s *session) markValue(text string) sqlgen.Value {
	switch id, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && !s.axis.Dated():
		return sqlgen.Number(id)
	case s.axis.Dated() && !s.axis.Type.TextDate:
		return sqlgen.Moment(text)
	default:
		return sqlgen.Text(text)
	}
}
