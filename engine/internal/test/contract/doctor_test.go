package contract

import (
	"net/url"
	"regexp"
	"slices"
	"testing"

	"tidemark/engine"
)

// lookbackIn matches a duration of an hour or more, as the configuration spells it.
var lookbackIn = regexp.MustCompile(`\b([1-9]h(\d+m)?|([6-9]\d|\d{3})m)\b`)

func (f *fixture) finding(words ...string) (engine.Finding, bool) {
	f.Helper()
	findings := f.doctor()
	for _, finding := range findings {
		f.expect(finding.Code != "" && finding.Message != "" && finding.Hint != "", "%+v does not say what is wrong and what to do", finding)
	}
	i := slices.IndexFunc(findings, func(x engine.Finding) bool { return hasWords(x.Message+" "+x.Hint, words...) })
	if i < 0 {
		return engine.Finding{}, false
	}
	return findings[i], true
}

func (f *fixture) finds(words ...string) engine.Finding {
	f.Helper()
	finding, found := f.finding(words...)
	if !found {
		f.Fatalf("no finding mentions %q: %+v", words, f.doctor())
	}
	return finding
}

func (f *fixture) healthy() {
	f.Helper()
	for _, finding := range f.doctor() {
		f.expect(finding.Severity == engine.SeverityInfo, "a sound table has the finding %+v", finding)
	}
}

func TestDoctorPassesASoundTable(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Timezone = "UTC"
		f.src.SkipOnBabelfish("it does not list open transactions, which is a finding")
		f.seed(5)
		f.healthy()
		f.load()
		f.healthy()
	})
}

func TestDoctorGivesTheStatementsThatAddMissingIndexes(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.indexed = false
		f.target(sales)
		f.loaded(5)
		f.src.Exec(f.finds("index", "modified").SQL)
		f.dst.Exec(f.finds("index", "dst").SQL)
		finding, found := f.finding("index")
		f.expect(!found, "with both indexes in place: %+v", finding)
	})
}

func TestDoctorFindsFaultsInTheData(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.keyed, f.table.BatchRows = false, 100
		f.seed(3)
		f.src.Exec("INSERT INTO {src} SELECT n + 100, 'tie', 1, ? FROM "+f.src.Series(2000), day(4))
		f.addAt(10, 26, nil)
		f.addAt(30, 42, farFuture)
		f.add(sale(1, day(2)), row{nil, "nobody", 1, day(2)})
		f.writesNothing(func() {
			f.finds("NULL", "modified", "17")
			f.finds("future", "13")
			f.finds("share", "modified")
			f.finds("unique")
			equal(f, "the severity of a NULL key", f.finds("NULL", "key").Severity, engine.SeverityError)
		})
	})
}

func TestDoctorFindsKeysThatCollide(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.codes()
		f.add(row{"xyz", day(1)}, row{"XYZ", day(2)})
		f.finds("key", "code")
	})
}

func TestDoctorFindsTextDatesInMixedFormats(t *testing.T) {
	where(t, from(engine.SQLite), func(f *fixture) {
		f.seed(2)
		f.add(sale(3, "2025-01-03T10:00:00Z"))
		f.finds("modified", "spell")
	})
}

func TestDoctorFindsNarrowing(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.seed(2)
		f.target("id {:bigint} PRIMARY KEY, customer varchar(10), total {:decimal}, modified {:timestamp}")
		f.finds("customer", "10")
	})
}

func TestDoctorFindsDrift(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.gainColumn()
		f.finds("region")
		f.src.Exec("ALTER TABLE {src} DROP COLUMN total")
		equal(f, "the severity of a dropped column", f.finds("total").Severity, engine.SeverityError)
	})
}

func TestDoctorFindsMissingPermissions(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		viewer := f.reader()
		f.seed(2)
		viewer.finds("CREATE")
		f.load()
		equal(f, "the severity", viewer.finds("INSERT", "dst").Severity, engine.SeverityError)
	})
}

func TestDoctorSaysWhatToGrantToALoginThatCannotReadTheState(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		viewer := f.reader()
		f.loaded(2)
		address, err := url.Parse(viewer.profile.Connection.URL)
		f.ok(err)
		login := address.User.Username()
		f.dst.Exec("REVOKE pg_read_all_data FROM " + login + "; GRANT USAGE ON SCHEMA dw TO " + login + "; GRANT SELECT ON {src}, {dst} TO " + login)
		viewer.finds("permission denied for table tidemark_", "tidemark grants sales")
	})
}

func TestDoctorQuestionsANumberThatIsNoCounter(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Watermark = "quantity"
		f.source("id {:bigint}, quantity {:bigint}")
		f.finds("quantity", "ordinary number")
	})
}

func TestDoctorSaysWhenOnlyTheLookBackGuardsAgainstLateCommits(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		viewer := f.reader()
		f.seed(2)
		viewer.finds("transactions", "look")
	})
}
