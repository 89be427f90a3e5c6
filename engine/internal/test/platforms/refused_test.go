package platforms

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

var (
	synapse = []engine.Driver{engine.Synapse}
	fabric  = []engine.Driver{engine.Fabric}
)

// column matches up to the type of a column in a CREATE TABLE or an ALTER TABLE.
const column = `(?m)(^ *|ADD )\[[^\]]+\] `

// refusals come from Microsoft's reference pages. Each example proves that its pattern can match.
var refusals = []struct {
	on                       []engine.Driver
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
	{fabric, "a time has six digits at most, and must say so", column + `(datetime2|time)( |\(7\))`, "[a] datetime2 NULL"},
	{fabric, "a table has one of two collations", column + `\S+ COLLATE (SQL_|\w+_CI_AS |\w+_CI_AS_SC_UTF8)`, "[a] varchar(5) COLLATE Latin1_General_CI_AS NULL"},
}

// everyType copies a column of each type from a remote SQL Server into a new target and its staging.
func everyType(d sqlgen.Dialect) load.Job {
	l := delta(d, "dw")
	add := func(origin schema.Type) {
		f := field(d, fmt.Sprint("c", len(l.Fields)), origin)
		if _, mapped := d.Map(origin); mapped {
			f.Origin, f.Type = origin, d.Landing(f.Type)
			l.Fields = append(l.Fields, f)
		}
	}
	for base := range strings.FieldsSeq(`bit tinyint smallint int bigint decimal money smallmoney real float xml json binary varbinary image
		uniqueidentifier rowversion date time smalldatetime datetime datetime2 datetimeoffset hierarchyid geometry geography sql_variant`) {
		add(tsql.TypeOf(base, 10, 18, 7, ""))
	}
	for base := range strings.FieldsSeq("char varchar nchar nvarchar text ntext") {
		add(tsql.TypeOf(base, 10, 0, 0, "Latin1_General_CI_AS"))
		add(tsql.TypeOf(base, 10, 0, 0, "Latin1_General_100_CI_AS_SC_UTF8"))
	}
	l.Remote, l.UniqueKey, l.TargetTable.Exists = true, false, false
	l.Staging = &schema.Table{Name: schema.Name{Schema: "stg", Table: "dst"}, SchemaMissing: true}
	return l
}

// everything lists, by name, scripts that between them hold each statement of a platform.
func everything(t *testing.T, platform engine.Driver) map[string]string {
	d := dialectOf(platform)
	scripts := map[string]string{
		"the first load":  example(t).script(engine.LoadOptions{Dialect: platform}),
		"the procedure":   exampleProcedure(t, platform),
		"the inspections": show(d, inspections(delta(d, "dw"))...),
	}
	for _, v := range append(variants(d), variant{"every type", program(everyType(d), load.Staged{})}) {
		var statements []string
		for _, step := range steps(v.program) {
			statements = append(statements, step.Statements...)
		}
		scripts[v.name] = show(d, statements...)
	}
	return scripts
}

var (
	comment  = regexp.MustCompile(`(?m)^ *--.*\n`)
	literal  = regexp.MustCompile(`N'([^']|'')*'`)
	declared = regexp.MustCompile(`DECLARE (@\w+)`)
)

func TestNoStatementUsesAFormThatItsPlatformRefuses(t *testing.T) {
	for _, platform := range microsoft {
		scripts := everything(t, platform)
		for _, rule := range refusals {
			pattern := regexp.MustCompile(rule.pattern)
			if !pattern.MatchString(rule.example) {
				t.Errorf("%s does not match its own example", rule.pattern)
			}
			for name, script := range scripts {
				if found := pattern.FindString(comment.ReplaceAllString(script, "")); found != "" && slices.Contains(rule.on, platform) {
					t.Errorf("%s, %s: %q, but %s", platform, name, found, rule.reason)
				}
			}
		}
	}
}

func TestNoScriptDeclaresAVariableTwice(t *testing.T) {
	for _, platform := range microsoft {
		for name, script := range everything(t, platform) {
			names := declared.FindAllString(literal.ReplaceAllString(comment.ReplaceAllString(script, ""), "''"), -1)
			if slices.Sort(names); len(slices.Compact(slices.Clone(names))) != len(names) {
				t.Errorf("%s, %s: %v", platform, name, names)
			}
		}
	}
}

func TestSynapseMergesOnlyWhereAMergeMayInsert(t *testing.T) {
	scripts := everything(t, engine.Synapse)
	for name, merges := range map[string]bool{"a delta": true, "an identity column in the target": false, "a target that is not distributed by hash": false} {
		if strings.Contains(scripts[name], "MERGE INTO") != merges {
			t.Errorf("%s: want MERGE %v in\n%s", name, merges, scripts[name])
		}
	}
}

func TestSynapseNeverUpdatesTheDistributionColumn(t *testing.T) {
	p := newProject(t, engine.SQLite, "id TEXT PRIMARY KEY, customer TEXT, modified TIMESTAMP")
	procedure := p.export(engine.Synapse)
	if !strings.Contains(procedure, "HASH([id])") || !strings.Contains(procedure, "UPDATE SET [customer] =") {
		t.Errorf("got\n%s", procedure)
	}
}

// A batch with parameters runs as a procedure, which may leave no transaction open, and whose
// temporary tables and SET options end with it.
func TestWhatMustOutlastAStepTakesNoParameters(t *testing.T) {
	for _, platform := range microsoft {
		d := dialectOf(platform)
		for _, v := range variants(d) {
			for _, step := range steps(v.program) {
				batch := must(values.Statement(d, sqlgen.Terminated(step.Statements)))
				has := func(words string) bool { return strings.Contains(batch.SQL, words) }
				lasts := has(d.Begin()) != has(d.Commit()) || has("ROLLBACK") || has("CREATE TABLE #") || has("SET XACT_ABORT")
				if lasts && len(batch.Args) > 0 {
					t.Errorf("%s, %s: %s", platform, v.name, batch.SQL)
				}
			}
		}
	}
}
