package contract

import (
	"strings"
	"testing"

	"tidemark/engine"
)

func version(id int, customer string, modified any) row { return row{id, customer, 1, modified} }

func TestTheNewestVersionOfAKeyWins(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.keyed = false
		f.seed(6)
		f.add(version(1, "newest", day(8)), version(1, "older", day(7)))
		f.mentions(f.loads(changes{insert: 6}).Warnings, "key")
		equal(f, "the winner", f.customer(1), "newest")

		f.addDaily(10, 14)
		f.add(version(2, "newest", day(15)), version(2, "older", day(9)))
		f.mentions(f.loads(changes{insert: 5, update: 1}).Warnings, "key")
		f.inStepWith("SELECT * FROM {src} s WHERE modified = (SELECT MAX(modified) FROM {src} o WHERE o.id = s.id)")
		f.verifies(differences{})
	})
}

func TestATieBetweenVersionsOfAKeyAlwaysHasTheSameWinner(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.keyed = false
		f.source(sales)
		tied := []row{version(1, "abc", day(1)), version(1, "ABC", day(1)), {1, nil, 1, day(1)}, version(1, "abc", day(1))}
		f.add(tied...)
		f.loads(changes{insert: 1})
		for range len(tied) - 1 {
			tied = append(tied[1:], tied[0])
			f.src.Exec("DELETE FROM {src}")
			f.add(tied...)
			f.loads(changes{})
		}
		f.verifies(differences{})
	})
}

func TestABackfillDoesNotBringAnOlderVersionBack(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.keyed = false
		f.seed(6)
		f.add(version(2, "newest", day(9)))
		f.load()
		equal(f, "the backfill", changesOf(f.backfill(typed(day(1)), typed(day(5)))), changes{})

		f.dst.Exec("DELETE FROM {dst} WHERE id = 2")
		equal(f, "the backfill", changesOf(f.backfill(typed(day(1)), typed(day(5)))), changes{insert: 1})
		equal(f, "the winner", f.customer(2), "newest")
	})
}

func TestTheNewestOfAllTheSourcesRowsWins(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.keyed = false
		f.seed(6)
		f.add(version(1, "undated", nil))
		f.loads(changes{insert: 6})
		// The dated versions now lie behind the window, and the undated ones in it.
		f.add(version(2, "undated", nil))
		f.loads(changes{})
		f.inStepWith("SELECT * FROM {src} WHERE modified IS NOT NULL")
		f.verifies(differences{})
	})
}

func TestNullKeysStopTheLoadBeforeItsFirstRange(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.keyed, f.table.Key = false, []string{"id", "customer"}
		f.seed(8)
		f.addAt(21, 37, day(9))
		f.src.Exec("UPDATE {src} SET customer = NULL WHERE id > 20")
		f.refuses("customer", "NULL", "17")

		f.src.Exec("DELETE FROM {src} WHERE id > 20")
		f.loads(changes{insert: 8})
		f.addDaily(9, 15)
		f.add(row{nil, "nobody", 1, day(16)})
		f.refuses("id", "NULL", "1")
		f.watermarkAt(day(8))
	})
}

func TestANullInAUniqueKeyIsFoundToo(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.keyed, f.table.Key = false, []string{"code"}
		f.source("code {:text} UNIQUE, modified {:timestamp}")
		f.add(row{"a", day(1)}, row{nil, day(2)})
		f.refuses("code", "NULL")
	})
}

// codes sets up a source whose text key tells letter case apart, and a target whose key does not.
func (f *fixture) codes() {
	f.Helper()
	f.table.Key = []string{"code"}
	f.source("code " + caseSensitiveText(f.src) + ", modified {:timestamp}")
	f.target("code " + caseInsensitiveText(f.dst) + " PRIMARY KEY, modified {:timestamp}")
}

func TestKeysThatCollideInTheTargetStopTheLoad(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.codes()
		f.add(row{"xyz", day(1)}, row{"b", day(2)}, row{"c", day(3)}, row{"d", day(4)}, row{"XYZ", day(5)})
		f.namesBothSpellings(f.refuses())

		f.src.Exec("DELETE FROM {src} WHERE modified = ?", day(5))
		f.loads(changes{insert: 4})
		// This time the first of the two lies behind the watermark.
		f.add(row{"e", day(5)}, row{"f", day(6)}, row{"g", day(7)}, row{"XYZ", day(8)})
		f.namesBothSpellings(f.refuses())
	})
}

func (f *fixture) namesBothSpellings(e engine.Error) {
	f.Helper()
	f.expect(strings.Contains(e.Message, "xyz") && strings.Contains(e.Message, "XYZ"), "the error does not name both keys: %s", e.Message)
}

func TestKeysThatDifferInTrailingBlanksCollideInTSQL(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source != target && target == engine.SQLServer }, func(f *fixture) {
		f.table.Key = []string{"code"}
		f.source("code {:text}, modified {:timestamp}")
		f.add(row{"xyz", day(1)}, row{"xyz ", day(2)})
		f.refuses("xyz")
	})
}

func TestACreatedTargetKeepsKeysApart(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Key = []string{"code"}
		f.source("code " + caseSensitiveText(f.src) + ", modified {:timestamp}")
		f.add(row{"abc", day(1)}, row{"ABC", day(2)})
		f.loads(changes{insert: 2})
		f.add(row{"Abc", day(3)}, row{"ábc", day(4)})
		f.loads(changes{insert: 2})
		f.inStep()
	})
}

func TestKeysCompareByTheTargetsRules(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.codes()
		f.add(row{"xyz", day(1)})
		f.load()
		f.src.Exec("UPDATE {src} SET code = 'XYZ', modified = ?", day(2))
		// From afar, a respelt key cannot be told from a second one. SQLite attaches its own kind.
		if f.across() && (f.src.Driver != engine.SQLite || f.dst.Driver != engine.SQLite) {
			f.namesBothSpellings(f.refuses())
			return
		}
		f.loads(changes{update: 1})
		f.inStep()
	})
}
