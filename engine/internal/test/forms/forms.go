// Package forms knows the forms of T-SQL that a platform refuses, for the tests of everything that writes it.
package forms

import (
	"regexp"
	"slices"
	"testing"
)

var (
	synapse    = []string{"synapse"}
	fabric     = []string{"fabric"}
	warehouses = []string{"synapse", "fabric"}
	microsoft  = []string{"sqlserver", "synapse", "fabric"}
)

// column matches up to the type of a column in a CREATE TABLE or an ALTER TABLE.
const column = `(?m)(^ *|ADD )\[[^\]]+\] `

// refusals come from Microsoft's reference pages, and a few from reports of what happened. Each example proves that its pattern can match.
var refusals = []struct {
	on                       []string
	reason, pattern, example string
}{
	{microsoft, "it came in SQL Server 2022", `DISTINCT FROM|\b(GREATEST|LEAST|DATETRUNC)\(`, "a IS DISTINCT FROM b"},
	{microsoft, "SQL Server 2016 as released lacks it", `CREATE OR ALTER|\b(STRING_AGG|CONCAT_WS|TRIM)\(`, "CREATE OR ALTER PROCEDURE p"},
	{microsoft, "it is not T-SQL", `\bLIMIT \d|\|\||\b(TRUE|FALSE)\b`, "SELECT 1 LIMIT 1"},
	{microsoft, "OUTPUT fails under a trigger, and a warehouse has none", `\bOUTPUT\b`, "OUTPUT $action"},
	{microsoft, "a trigger adds to it, and it is not listed for warehouses", `@@ROWCOUNT`, "SET @n = @@ROWCOUNT"},
	{microsoft, "RAISERROR does not obey XACT_ABORT", `RAISERROR`, "RAISERROR('x', 16, 1)"},
	{microsoft, "an aggregate takes no subquery", `\b(SUM|MIN|MAX|COUNT|COUNT_BIG)\((CASE WHEN )?(EXISTS )?\(\s*SELECT`, "MAX((SELECT 1))"},
	{warehouses, "there are no table or query hints", `HOLDLOCK|NOLOCK|OPTION \(RECOMPILE`, "MERGE t WITH (HOLDLOCK)"},
	{warehouses, "there are no application locks", `applock`, "EXEC sp_getapplock"},
	{warehouses, "a key is not enforced, and misleads the optimizer", `PRIMARY KEY|\bUNIQUE\b`, "PRIMARY KEY (id)"},
	{warehouses, "there are no row indexes on temporary tables", `CREATE \w* ?INDEX`, "CREATE CLUSTERED INDEX i"},
	{warehouses, "there are no savepoints or isolation levels", `SAVE TRAN|ISOLATION LEVEL`, "SAVE TRANSACTION s"},
	{warehouses, "there are no table variables or global temporary tables", `DECLARE @\w+ TABLE|##`, "DECLARE @t TABLE (n int)"},
	{warehouses, "there is no table value constructor", `\(VALUES\b|VALUES \([^;]*\),\s*\(`, "INSERT t VALUES (1), (2)"},
	{warehouses, "OFFSET is not listed", `\bOFFSET \d`, "OFFSET 5 ROWS"},
	{warehouses, "DATEDIFF_BIG is not listed", `DATEDIFF_BIG`, "DATEDIFF_BIG(day, a, b)"},
	{warehouses, "the FROM of an UPDATE begins with the table", `(?m)^ *UPDATE [^;]*?\n *FROM \(`, "UPDATE t\nSET a = 1\nFROM (SELECT 1 AS n) AS c"},
	{warehouses, "a temporary table needs a distribution", `CREATE TABLE #[^;]*\n *\);`, "CREATE TABLE #t (\n  [n] int\n);"},
	{warehouses, "no table has this type", column + `(xml|json|n?text|image|sql_variant|rowversion|hierarchyid|geometry|geography)\b`, "[a] xml NULL"},
	{warehouses, "these options are not listed", `DEADLOCK_PRIORITY|NOEXEC`, "SET DEADLOCK_PRIORITY LOW"},
	{synapse, "LIKE takes no ESCAPE", `\bESCAPE\b`, "a LIKE b ESCAPE '!'"},
	{synapse, "a transaction takes no DDL", `BEGIN TRANSACTION;(\s*(DECLARE|SET|IF @|UPDATE|INSERT|MERGE|DELETE|--)[^;]*;)*\s*(IF OBJECT_ID\S+ IS NULL\s+)?(CREATE|ALTER|TRUNCATE|DROP) `,
		"BEGIN TRANSACTION;\nUPDATE t SET a = 1;\nTRUNCATE TABLE t;"},
	{synapse, "SELECT assigns no variable, and DECLARE takes no subquery", `SELECT @\w+ =|DECLARE [^;]*= \(`, "SELECT @n = 1"},
	{synapse, "THROW follows a semicolon", `[^;\s]\s+THROW\b`, "IF 1 = 1 THROW 50000, 'x', 1"},
	{synapse, "a columnstore takes no max type", `CREATE TABLE [^;]*\(max\)[^;]*COLUMNSTORE`, "CREATE TABLE t (a varchar(max)) WITH (CLUSTERED COLUMNSTORE INDEX)"},
	{synapse, "there are no UTF-8 collations", `_UTF8`, "COLLATE Latin1_General_100_BIN2_UTF8"},
	{fabric, "XACT_ABORT is refused", `XACT_ABORT`, "SET XACT_ABORT ON"},
	{fabric, "DELETE takes no FROM clause", `DELETE \w+\s+FROM`, "DELETE t FROM a AS t"},
	{fabric, "a permanent table takes no distribution", `CREATE TABLE \[[^;]*DISTRIBUTION`, "CREATE TABLE [t] (n int) WITH (DISTRIBUTION = ROUND_ROBIN)"},
	{fabric, "no table has this type", column + `(tinyint|(small)?money|(small)?datetime|datetimeoffset|n(var)?char|binary)\b`, "[a] nvarchar(5) NULL"},
	{fabric, "text in a temporary table gets a collation that is not UTF-8", `CREATE TABLE #[^;]*char\(\w+\) (NULL|COLLATE DATABASE_DEFAULT)`, "CREATE TABLE #t ([a] varchar(5) NULL)"},
	{fabric, "a time has six digits at most, and must say so", column + `(datetime2|time)( |\(7\))`, "[a] datetime2 NULL"},
	{fabric, "a table has one of two collations", column + `\S+ COLLATE (SQL_|\w+_CI_AS |\w+_CI_AS_SC_UTF8)`, "[a] varchar(5) COLLATE Latin1_General_CI_AS NULL"},
}

var warehouseOnly = regexp.MustCompile(`\n *WITH \(DISTRIBUTION = [^;]*|_UTF8`)

// Ordinary makes a warehouse's SQL fit for an ordinary T-SQL server. It strips the distribution
// clauses, and the suffix of the UTF-8 collation.
func Ordinary(sql string) string { return warehouseOnly.ReplaceAllString(sql, "") }

var comment = regexp.MustCompile(`(?m)^ *--.*\n`)

// Check fails the test for each form in some SQL that the platform refuses.
func Check(t testing.TB, platform, what, sql string) {
	t.Helper()
	sql = comment.ReplaceAllString(sql, "")
	for _, rule := range refusals {
		if !slices.Contains(rule.on, platform) {
			continue
		}
		if found := regexp.MustCompile(rule.pattern).FindString(sql); found != "" {
			t.Errorf("%s, %s: %q, but %s", platform, what, found, rule.reason)
		}
	}
}
