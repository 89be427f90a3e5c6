package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/proof"
	"tidemark/engine/internal/test/testdb"
)

// draws gives the random numbers of each case. A quick run has the same first cases as a long one.
func draws(quick, long int, each func(n int, random *rand.Rand)) {
	for n := range proof.Effort(quick, long) {
		each(n, rand.New(rand.NewPCG(1, uint64(n))))
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// family is some values of one sort, and the types that may hold them in SQLite, PostgreSQL and T-SQL.
type family struct {
	values                 []string
	sqlite, postgres, tsql string
}

func (s family) types(db *testdb.DB) []string {
	return strings.Split(db.Pick(s.sqlite+"|TEXT", s.postgres+"|text|varchar(8)", s.tsql+"|nvarchar(60)|varchar(8)"), "|")
}

var families = []family{
	{
		strings.Fields("0 1 2 -1 0.1 1.5 1.50 1.005 007 255 32768 16777217 2147483648 9007199254740993 12345678.1234567891 1e3 abc"),
		"INTEGER|REAL|DECIMAL(8,2)|NUMERIC|BOOLEAN|",
		"smallint|integer|bigint|real|float8|numeric|numeric(8,2)|numeric(20,0)|money|boolean",
		"tinyint|int|bigint|real|float|decimal(8,2)|decimal(30,10)|money|bit",
	},
	{
		[]string{"2025-03-01", "2025-03-01 10:00:00", "2025-03-01 10:00:59.7", "2025-03-01 23:59:59.999999", "2025-03-01 10:00:00.1234567", "2025-03-01 10:00:00+05:30", "soon"},
		"DATE|DATETIME|TIMESTAMPTZ",
		"date|timestamp|timestamp(0)|timestamp(3)|timestamptz|timestamptz(0)",
		"date|datetime2(0)|datetime2(6)|datetimeoffset(3)|smalldatetime",
	},
	{[]string{"10:00:00", "10:00:00.7", "23:59:59.999999", "late"}, "TIME", "time|time(0)|time(3)|interval|interval(0)", "time(0)|time(6)"},
	{[]string{"", "a", "Conceição", "日本語 😀", strings.Repeat("long ", 14) + "text"}, "VARCHAR(3)", `name|"char"|varchar(9)`, "nvarchar(3)|nvarchar(max)"},
	{[]string{"{1,2}", "{1.005}", "{70000}"}, "TEXT", "smallint[]|bigint[]|numeric[]|numeric(5,2)[]|money[]|varchar(2)[]|text[]", "nvarchar(60)"},
}

var element = regexp.MustCompile(`"[^"]+"|[^,}]+`)

// meaning is the same for all the spellings of a value. It takes in the documented conversions: a
// time is in UTC and has six digits, and true is 1.
func meaning(text string) string {
	if inner, isArray := strings.CutPrefix(text, "{"); isArray {
		return fmt.Sprint(each(element.FindAllString(inner, -1), meaning))
	}
	plain := strings.NewReplacer("$", "", `"`, "", ",", "", "true", "1", "false", "0").Replace(text)
	if number, ok := new(big.Rat).SetString(plain); ok {
		return number.RatString()
	}
	for _, moment := range []string{text, "0001-01-01 " + text} {
		if at, ok := testdb.ParseTime(moment); ok {
			return at.Truncate(time.Microsecond).String()
		}
	}
	return text
}

// held is a value as a table holds it.
type held struct {
	text string
	// bits is the width of a float, and zero for any other value.
	bits int
}

func payload(db *testdb.DB, table, kind string) held {
	if db.Driver == engine.SQLite && db.Text("SELECT typeof(payload) FROM "+table) == "real" {
		return held{db.Text("SELECT payload FROM " + table), 64}
	}
	text := db.Text("SELECT " + db.Pick("CAST(payload AS TEXT)", "CAST(payload AS text)", "payload") + " FROM " + db.Table(table))
	return held{text, map[string]int{"real": 32, "float8": 64, "float": 64}[kind]}
}

// meanings has two for a float: its exact value, and the shortest number that it prints as.
func (h held) meanings() []string {
	n, err := strconv.ParseFloat(h.text, cmp.Or(h.bits, 64))
	if h.bits == 0 || err != nil {
		return []string{meaning(h.text)}
	}
	return []string{new(big.Rat).SetFloat64(n).RatString(), meaning(strconv.FormatFloat(n, 'g', -1, h.bits))}
}

// arrivedAs also lets a float be written with more digits than it needs.
func (h held) arrivedAs(got held) bool {
	reread := held{got.text, cmp.Or(got.bits, h.bits)}
	return slices.ContainsFunc(h.meanings(), func(m string) bool { return slices.Contains(reread.meanings(), m) || m == meaning(got.text) })
}

func TestAValueArrivesIdenticalOrTheRunNamesItsRowAndColumn(t *testing.T) {
	everywhere(t, func(f *fixture) {
		arrived, refused := 0, 0
		draws(40, 1000, func(n int, random *rand.Rand) {
			s := pick(random, append(families, families[0], families[0], families[1])...)
			from, to, value := pick(random, s.types(f.src)...), pick(random, s.types(f.dst)...), pick(random, s.values...)
			src, dst := fmt.Sprint("src", n), fmt.Sprint("dst", n)
			f.src.Exec("CREATE TABLE {" + src + "} (id {:bigint} PRIMARY KEY, payload " + from + ", modified {:timestamp})")
			defer f.src.Exec("DROP TABLE {" + src + "}")
			if _, err := f.src.SQL.Exec(f.src.Expand("INSERT INTO {"+src+"} VALUES (4711, ?, ?)", value, day(1))); err != nil {
				return // The source cannot hold it either.
			}
			f.dst.Exec("CREATE TABLE {" + dst + "} (id {:bigint} PRIMARY KEY, payload " + to + ", modified {:timestamp})")
			defer f.dst.Exec("DROP TABLE {" + dst + "}")
			f.table.Name, f.table.Source, f.table.Target = src, f.src.Name(src), f.dst.Name(dst)
			stored := payload(f.src, src, from)
			if f.dst.Babelfish && (stored.text == "24:00:00" || strings.Contains(stored.text, "+")) {
				return // It takes the hour 24 for a time, and its TRY_CAST reads no offset.
			}
			what := fmt.Sprintf("case %d, %q from %s to %s", n, stored.text, cmp.Or(from, "no type"), cmp.Or(to, "no type"))

			if _, err := f.tryLoad(engine.LoadOptions{}); err != nil {
				// A pair of types that has no conversion at all is refused whatever its rows.
				unconvertible := errors.Is(err, engine.ErrConfig) || hasWords(err.Error(), "cannot cast")
				if refused++; !hasWords(err.Error(), "payload") || !hasWords(err.Error(), "4711") && !unconvertible {
					f.Errorf("%s fails with: %v", what, err)
				}
				return
			}
			if got := payload(f.dst, dst, to); !stored.arrivedAs(got) {
				f.Errorf("%s arrived as %q", what, got.text)
			}
			if arrived++; !f.verify().InStep() || changesOf(f.load()) != (changes{}) {
				f.Errorf("%s arrived, but is not known to have", what)
			}
		})
		f.expect(arrived > 0 && (refused > 0 || f.dst.Driver == engine.SQLite), "%d values arrived and %d were refused", arrived, refused)
	})
}

// spelling writes an instant as some program does. readable says that it is ISO 8601, or nearly.
type spelling struct {
	layout   string
	zoned    bool
	readable bool
}

var spellings = []spelling{
	{"2006-01-02 15:04:05.999999", false, true},
	{"2006-01-02T15:04:05.000000", false, true},
	{"2006-01-02  15:04:05.999999", false, true},
	{"2006-01-02T15:04:05.0000000Z", false, true},
	{"2006-01-02 15:04:05.999999 UTC", false, true},
	{"2006-01-02 15:04:05.999999 +0000 UTC", false, true},
	{"2006-01-02 15:04:05.999999-07", true, true},
	{"2006-01-02T15:04:05.999999-0700", true, true},
	{"2006-01-02 15:04:05.999999 -07:00", true, true},
	{"2006/01/02 15:04:05", false, false},
	{"2006-1-2 3:04PM", false, false},
	{"2006-01-02 15:04:05,000", false, false},
	{"01/02/2006 15:04", false, false},
	{"2.1.2006 15:04", false, false},
	{"Jan 2 2006 15:04", false, false},
	{"20060102150405", false, false},
}

func (s spelling) of(random *rand.Rand, at time.Time) string {
	if s.zoned {
		at = at.In(time.FixedZone("", 3600*pick(random, -12, -3, 0, 0, 1, 14)))
	}
	return at.Format(s.layout)
}

func TestNoSpellingOfAWatermarkLosesARow(t *testing.T) {
	where(t, from(engine.SQLite), func(f *fixture) {
		draws(16, 400, func(n int, random *rand.Rand) {
			f.Run(fmt.Sprint(n), func(t *testing.T) {
				src, dst := fmt.Sprint("src", n), fmt.Sprint("dst", n)
				c := newFixture(t, f.src.For(t), f.dst.For(t))
				c.table, c.profile = f.table, f.profile
				c.table.Name, c.table.Source, c.table.Target = src, src, f.dst.Name(dst)
				c.loadsSpellings(random, src, dst, spellings[n%len(spellings)])
			})
		})
	})
}

// loadsSpellings writes rows in the order of time, mostly in one spelling, with loads in between.
func (f *fixture) loadsSpellings(random *rand.Rand, src, dst string, usual spelling) {
	keyed := random.IntN(3) > 0
	f.table.BatchRows, f.table.Lookback = pick(random, 1, 2, 5, 0), pick(random, "0s", "5m")
	f.src.Exec("CREATE TABLE {" + src + "} (id INTEGER" + map[bool]string{true: " PRIMARY KEY"}[keyed] + ", version INTEGER, modified TEXT)")
	if random.IntN(3) > 0 {
		f.src.Exec("CREATE INDEX " + src + "_by_date ON " + src + " (modified)")
	}
	used := append(slices.Repeat([]spelling{usual}, 3), each(make([]int, random.IntN(3)), func(int) spelling { return pick(random, spellings...) })...)
	now, version, newest := time.Date(2024, time.Month(1+random.IntN(12)), 20, 0, 0, 0, 0, time.UTC), 0, time.Time{}
	for round := range 3 {
		unreadable := false
		for range 1 + random.IntN(6) {
			now, version = now.Add(pick(random, time.Microsecond, 999900*time.Microsecond, time.Minute, 7*time.Hour, 30*time.Hour)), version+1
			s, id := pick(random, used...), 100+version
			if version == 1 {
				s = spellings[0] // A column without a single date is refused.
			}
			// Only a date can say which version of a key is the newest.
			if unreadable = unreadable || !s.readable; s.readable {
				id, newest = 1+random.IntN(8), now
			}
			f.src.Exec("INSERT OR REPLACE INTO {"+src+"} VALUES (?, ?, ?)", id, version, s.of(random, now))
		}
		run := f.load()
		f.same("SELECT id, MAX(version) FROM {"+src+"} GROUP BY id", "SELECT id, version FROM {"+dst+"}")
		f.isAt(fmt.Sprint("the watermark after round ", round), run.After, newest)
		if unreadable {
			f.mentions(run.Warnings, "no ISO date")
		}
	}
}
