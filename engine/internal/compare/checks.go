package compare

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// Check finds the labelled rows that would stop a run for one reason.
type Check struct {
	Code sqlgen.FaultCode
	// fault completes "the row has ...".
	fault     string
	condition string
	// detail is SQL that says more than fault does, or is empty.
	detail string
}

// Describe says that n keys fail the check.
func (c Check) Describe(n int64) string {
	return problem.Count(n, "key has", "keys have") + " " + c.fault
}

// Checks lists a comparison's checks. Overflows come first, as a key that was cut short fails the others too.
func Checks(c Comparison) []Check {
	var checks []Check
	add := func(code sqlgen.FaultCode, fault string, conditions ...string) {
		checks = append(checks, Check{Code: code, fault: fault, condition: sqlgen.And(conditions...)})
	}
	kept := sqlgen.If(c.RemoveWhen != "", "NOT "+c.deletedAtSource())
	if unfit := "s." + mapping.UnfitColumn; c.mayBeUnfit() {
		checks = append(checks, Check{sqlgen.Overflow, "a value that the target cannot read", sqlgen.And(kept, unfit+" IS NOT NULL"), unfit})
	}
	for _, f := range c.FieldsThat(func(f mapping.Field) bool { return f.Lossy }) {
		add(sqlgen.Overflow, doesNotFit(f), sqlgen.If(!f.Key, kept), c.Target.Overflow(c.Staged(f), f.Type, f.Target.Type))
	}
	written := sqlgen.Or(sqlgen.ActionIs(sqlgen.Insert), sqlgen.ActionIs(sqlgen.Update))
	for _, f := range c.FieldsThat(func(f mapping.Field) bool { return f.Nullable }) {
		if isNull := c.Staged(f) + " IS NULL"; f.Key {
			add(sqlgen.NullKey, "NULL in the key column "+f.Name, isNull)
		} else if !f.Target.Nullable {
			add(sqlgen.NullValue, "NULL in "+f.Name+", which the target does not allow", written, isNull)
		}
	}
	for _, column := range c.Unfilled() {
		add(sqlgen.Unfilled, "no value for "+column+", which the target requires", sqlgen.ActionIs(sqlgen.Insert))
	}
	for i, check := range c.Config.Checks {
		add(sqlgen.FailedCheck, "values that fail the check `"+strings.Join(strings.Fields(check), " ")+"`", written, fmt.Sprint("s.", brokenColumn, " = ", i+1))
	}
	if c.keysMayCollide() {
		add(sqlgen.KeyCollision, "another spelling that the target's "+collatedKeys(c)+" takes for the same key", "s."+collisionColumn+" IS NOT NULL")
	}
	return checks
}

func doesNotFit(f mapping.Field) string {
	return fmt.Sprintf("a value of %s that does not fit %s", f.Name, f.Target.Type.Native)
}

// NeedsNoChecks reports whether every source row can become a target row of its own, unchanged. It
// does not rule out NULL keys, which the source can count by itself.
func NeedsNoChecks(c Comparison) bool {
	return c.OneRowPerKey() && !slices.ContainsFunc(Checks(c), func(check Check) bool { return check.Code != sqlgen.NullKey })
}

// Guards are the statements that stop a run if a row of a table of labelled rows fails a check.
func Guards(c Comparison, labelled string) []string {
	var guards []string
	d, rows := c.Target, labelled+" AS s"
	guard := func(name, text, from string, conditions ...string) {
		guards = append(guards, d.Guard(name, sqlgen.SelectOne(text+" AS fault", from, conditions...)))
	}
	for i, check := range Checks(c) {
		switch name := fmt.Sprint("check_", i+1); {
		case c.SetsAside && check.Code.BlamesRows():
		case check.Code == sqlgen.NullKey:
			counted := sqlgen.Subquery(sqlgen.SelectOne("SUM(s."+versionsColumn+") AS n", rows, check.condition)) + " AS c"
			message := "the source has " + check.fault + ", in %s of the rows read"
			guard(name, sqlgen.FaultText(d, check.Code, message, d.AsText("c.n", sqlgen.BigInt(d))), counted, "c.n > 0")
		case check.Code == sqlgen.KeyCollision:
			message := "the source keys %s are one key under the target's " + collatedKeys(c)
			guard(name, sqlgen.FaultText(d, check.Code, message, "s."+collisionColumn), rows, check.condition)
		default:
			guard(name, sqlgen.FaultText(d, check.Code, "the row with %s has "+check.fault, KeyText(c.Mapping)), rows, check.condition)
		}
	}
	if c.joins() && !c.TargetKeyed() {
		keys := strings.Join(sqlgen.Each(c.Keys(), c.Staged), ", ")
		repeated := sqlgen.SelectOne(keys, rows, sqlgen.If(c.SetsAside, "s."+FaultColumn+" IS NULL")) + "\nGROUP BY " + keys + " HAVING COUNT(*) > 1"
		guard("target_duplicate", sqlgen.FaultText(d, sqlgen.TargetDuplicate, "the target has several rows with %s", KeyText(c.Mapping)), sqlgen.Nest(repeated)+" AS s")
	}
	return guards
}

// collatedKeys names what makes the target overlook a key's spelling.
func collatedKeys(c Comparison) string {
	rule := "collation"
	if slices.ContainsFunc(c.Keys(), mapping.Field.Respelt) {
		rule = "type"
	}
	return rule + " of " + strings.Join(sqlgen.Each(c.keysWithSpellings(), func(f mapping.Field) string { return f.Name }), ", ")
}

// KeyText names the row s in a message.
func KeyText(m *mapping.Mapping) string {
	c := Comparison{Mapping: m}
	var parts []string
	for i, f := range c.Naming() {
		parts = append(parts, c.Target.Literal(sqlgen.If(i > 0, ", ")+f.Name+" = "), "COALESCE("+c.exactText(c.Staged(f), f)+", 'NULL')")
	}
	return c.Target.Concat(parts...)
}
