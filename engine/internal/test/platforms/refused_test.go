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
	"tidemark/engine/internal/test/forms"
)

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
		for name, script := range everything(t, platform) {
			forms.Check(t, string(platform), name, script)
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
