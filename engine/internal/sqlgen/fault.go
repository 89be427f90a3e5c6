package sqlgen

import (
	"fmt"
	"regexp"
	"strings"
)

// FaultCode names the reason for which a guard stops a run.
type FaultCode string

// The reasons.
const (
	Busy            FaultCode = "busy"
	Stale           FaultCode = "stale"
	Overtaken       FaultCode = "overtaken"
	NullKey         FaultCode = "null-key"
	KeyCollision    FaultCode = "twin-keys"
	Overflow        FaultCode = "misfit"
	NullValue       FaultCode = "null-value"
	TargetDuplicate FaultCode = "target-duplicate"
	MassDelete      FaultCode = "mass-delete"
)

// A plan that removes more rows than MassDeleteRows, and more than one row in MassDeleteShare of
// the target, needs consent.
const (
	MassDeleteRows  = 100
	MassDeleteShare = 4
)

var faultPattern = regexp.MustCompile(`(?s)tidemark/([a-z-]+): <<(.*)>>`)

// ParseFault finds a guard's message in the error that the server wrapped around it.
func ParseFault(serverMessage string) (code FaultCode, message string, ok bool) {
	match := faultPattern.FindStringSubmatch(serverMessage)
	if match == nil {
		return "", "", false
	}
	// SQLite quotes the text as a literal.
	return FaultCode(match[1]), strings.ReplaceAll(match[2], "''", "'"), true
}

// FaultText is a guard's message as SQL. Each %s in format takes one of the text expressions.
func FaultText(d Dialect, code FaultCode, format string, texts ...string) string {
	var parts []string
	for i, piece := range strings.SplitN("tidemark/"+string(code)+": <<"+format+">>", "%s", len(texts)+1) {
		if i > 0 {
			parts = append(parts, texts[i-1])
		}
		parts = append(parts, d.Literal(piece))
	}
	return d.Concat(parts...)
}

// StopIf is a guard that fails with a message if any of the conditions holds.
func StopIf(d Dialect, name string, code FaultCode, message string, conditions ...string) string {
	return d.Guard(name, "SELECT "+FaultText(d, code, message)+" AS fault\nWHERE "+strings.Join(NonEmpty(conditions), "\n   OR "))
}

// RowFault is something wrong with a staged row.
type RowFault struct {
	Code FaultCode
	// problem completes "the row has ...".
	problem   string
	condition string
}

// Count says that n keys have the fault.
func (f RowFault) Count(n int64) string {
	if n == 1 {
		return "1 key has " + f.problem
	}
	return fmt.Sprintf("%d keys have %s", n, f.problem)
}

// Faults lists what stops a run, misfits first: a key that was cut short looks like other faults.
func (c Comparison) Faults() []RowFault {
	var faults []RowFault
	written := "(" + ActionIs(Insert) + " OR " + ActionIs(Update) + ")"
	for _, f := range c.fields(func(f Field) bool { return f.Lossy }) {
		problem := fmt.Sprintf("a value of %s that does not fit %s", f.Name, f.Target.Type.Native)
		misfit := c.Target.Overflow(c.staged(f), f.Type, f.Target.Type)
		faults = append(faults, RowFault{Overflow, problem, And(If(!f.Key && c.RemoveWhen != "", "NOT "+c.deletedAtSource()), misfit)})
	}
	for _, f := range c.fields(func(f Field) bool { return f.Nullable }) {
		if f.Key {
			faults = append(faults, RowFault{NullKey, "NULL in the key column " + f.Name, c.staged(f) + " IS NULL"})
		} else if !f.Target.Nullable {
			problem := "NULL in " + f.Name + ", which the target does not allow"
			faults = append(faults, RowFault{NullValue, problem, And(written, c.staged(f)+" IS NULL")})
		}
	}
	if c.hasTwins() {
		problem := "another spelling that the target's collation of " + c.looseKeyNames() + " takes for the same key"
		faults = append(faults, RowFault{KeyCollision, problem, "s." + twinColumn + " IS NOT NULL"})
	}
	return faults
}

func (c Comparison) looseKeyNames() string {
	return strings.Join(Each(c.looseKeys(), func(f Field) string { return f.Name }), ", ")
}

// keyText names a staged row by its key.
func (j *Job) keyText() string {
	var parts []string
	for i, f := range j.Keys() {
		value := j.Target.Exact(j.Target.AsText(j.staged(f), f.Type), Varchar(j.Target, 0))
		parts = append(parts, j.Target.Literal(If(i > 0, ", ")+f.Name+" = "), "COALESCE("+value+", 'NULL')")
	}
	return j.Target.Concat(parts...)
}

func (j *Job) numberText(expr string) string { return j.Target.AsText(expr, BigInt(j.Target)) }

func (j *Job) guard(name string, text, from string, conditions ...string) string {
	return j.Target.Guard(name, SelectOne(text+" AS fault", from, conditions...))
}

// checks are the guards on the staged delta.
func (c Comparison) checks(delta string) []string {
	var guards []string
	rows := delta + " AS s"
	for i, fault := range c.Faults() {
		name := fmt.Sprint("check_", i+1)
		switch fault.Code {
		case NullKey:
			counted := Subquery(SelectOne("SUM(s."+versionsColumn+") AS n", rows, fault.condition)) + " AS c"
			text := FaultText(c.Target, NullKey, "the source has "+fault.problem+", in %s of the rows read", c.numberText("c.n"))
			guards = append(guards, c.guard(name, text, counted, "c.n > 0"))
		case KeyCollision:
			text := FaultText(c.Target, KeyCollision, "the source keys %s are one key under the target's collation of "+c.looseKeyNames(), "s."+twinColumn)
			guards = append(guards, c.guard(name, text, rows, fault.condition))
		default:
			text := FaultText(c.Target, fault.Code, "the row with %s has "+fault.problem, c.keyText())
			guards = append(guards, c.guard(name, text, rows, fault.condition))
		}
	}
	if !c.Absent && !c.TargetTable.UniqueOn(c.KeyNames()) {
		text := FaultText(c.Target, TargetDuplicate, "the target has several rows with %s", c.keyText())
		keys := strings.Join(Each(c.Keys(), c.staged), ", ")
		repeated := SelectOne(keys, rows) + "\nGROUP BY " + keys + " HAVING COUNT(*) > 1"
		guards = append(guards, c.guard("target_duplicate", text, Nest(repeated)+" AS s"))
	}
	return guards
}

// massDeleteGuard counts the target only when the first limit is passed.
func (j *Job) massDeleteGuard(removals string) string {
	text := FaultText(j.Target, MassDelete, "this would remove %s rows, more than a quarter of the target", j.numberText("c.n"))
	tooMany := fmt.Sprintf("CASE WHEN c.n <= %d THEN 0 WHEN c.n * %d > %s THEN 1 END = 1",
		MassDeleteRows, MassDeleteShare, Subquery(j.CountTarget()))
	return j.guard("mass_delete", text, "(SELECT "+removals+" AS n) AS c", tooMany)
}
