package tsql

import (
	"strings"
	"testing"
)

func TestCommonTablesBecomeDerivedOnes(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT 'WITH (' AS a /* ) /* ' */ */ FROM [t)]":                                                      "SELECT 'WITH (' AS a /* ) /* ' */ */ FROM [t)]",
		";WITH a AS (SELECT 1 AS a) SELECT a FROM a":                                                          "SELECT a FROM (SELECT 1 AS a) AS a",
		"with [A] (n) as (select 1) select * from a x, dbo.a, a AS y where 1=1":                               "select * from (select 1) AS x (n), dbo.a, (select 1) AS y (n) where 1=1",
		"WITH a AS (SELECT 1 n), b AS (SELECT * FROM a) SELECT * FROM (t JOIN b ON 1=1) ORDER BY n, a":        "SELECT * FROM (t JOIN (SELECT * FROM (SELECT 1 n) AS a) AS b ON 1=1) ORDER BY n, a",
		"WITH a AS (SELECT 1 n) SELECT TRIM('x' FROM a), (SELECT n FROM a) FROM t WHERE b IS DISTINCT FROM a": "SELECT TRIM('x' FROM a), (SELECT n FROM (SELECT 1 n) AS a) FROM t WHERE b IS DISTINCT FROM a",
		"WITH t AS (SELECT * FROM dbo.t -- (\n) SELECT * FROM t LEFT JOIN a.t u ON f(1, t) = 1":               "SELECT * FROM (SELECT * FROM dbo.t -- (\n) AS t LEFT JOIN a.t u ON f(1, t) = 1",
	} {
		if got, err := (dialect{}).Nestable(query); err != nil || strings.TrimSpace(got) != want {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", query, got, err, want)
		}
	}
}

func TestWhatCannotBeNestedIsRefused(t *testing.T) {
	for query, want := range map[string]string{
		"WITH r AS (SELECT 1 n UNION ALL SELECT n + 1 FROM r) SELECT * FROM r": "recursive",
		"SELECT 1 n) a DELETE FROM t SELECT * FROM (SELECT 1 n":                "parentheses",
		"SELECT 'open":           "quote",
		"WITH a SELECT 1 FROM a": "not followed by AS",
	} {
		if got, err := (dialect{}).Nestable(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and %v, want an error with %q", query, got, err, want)
		}
	}
}
