package platforms

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
)

// The window stays open, so the engine could not load after a failure that left the lock held.
func TestAPastedScriptThatFailsIsLoggedAndLeavesNothingBehind(t *testing.T) {
	p := onServer(t, sales)
	p.db.Exec("CREATE TABLE {dst} (" + sales + ", CONSTRAINT small CHECK (total < 100))")
	p.sell(1)
	p.load()
	p.db.Insert("src", []any{2, "Rui", 500, day(2)})
	window := p.connect()
	p.fails(window.send(p.script(engine.LoadOptions{})), "small")
	p.loggedFailure("small")
	if actor, login := p.history()[0].Actor, p.db.Text("SELECT SUSER_SNAME()"); actor != login {
		t.Errorf("the run is credited to %s, and not to %s", actor, login)
	}

	p.db.Exec("UPDATE {src} SET total = 2 WHERE id = 2")
	p.load()
	p.sell(3)
	script := p.script(engine.LoadOptions{})
	p.ok(window.send(script))
	p.fails(window.send(script), "changed after this plan was made")
	p.logged(changes{insert: 1})
	p.load()
	p.mirrors(all)
}

func TestAScriptSetsTheBookkeepingApart(t *testing.T) {
	p := example(t)
	for _, driver := range engine.Drivers() {
		sections := regexp.MustCompile(`-- =+ (Bookkeeping|The load) =+`).Split(p.script(engine.LoadOptions{Dialect: driver}), -1)
		if len(sections) != 4 || !strings.Contains(sections[2], "INSERT") || strings.Contains(sections[2], "tidemark_state") {
			t.Errorf("%s: the load is not between two sections of bookkeeping: %q", driver, sections)
		}
	}
}

func TestTheComparisonTakesOneShortLineForEachColumn(t *testing.T) {

	for _, platform := range microsoft {
		j := everyType(dialectOf(platform))
		fields := j.FieldsThat(mapping.Field.Updatable)
		for i, line := range compare.New(j.Mapping, j.Changes.Extract).Differences() {
			// A value that has to be converted first names its type and its collation twice.
			readable := 190
			if f := fields[i]; j.Converted(f) != j.Staged(f) {
				readable = 310
			}
			if len(line) > readable || strings.Contains(line, "\n") {
				t.Errorf("%s: %d characters: %s", platform, len(line), line)
			}
		}
	}
}

func TestTiesAreBrokenWithinTheWidthOfAnOrderBy(t *testing.T) {
	d := dialectOf(engine.SQLServer)
	for columns, abridged := range map[int]bool{2: false, 3: true, 500: true} {
		types := slices.Repeat([]schema.Type{sqlgen.Varchar(d, 1000)}, columns)
		order := strings.Join(d.(sqlgen.NarrowSort).Abridged(slices.Repeat([]string{"c"}, columns), types), ", ")
		width := 256*strings.Count(order, "SUBSTRING") + 4*strings.Count(order, "CHECKSUM")
		if (order != "") != abridged || abridged && (width > 6000 || strings.Count(order, "CHECKSUM") != columns) {
			t.Errorf("%d columns are sorted in %d bytes: %.200s", columns, width, order)
		}
	}
}

var firstUse = regexp.MustCompile(`(?m)^(?:UPDATE|INSERT INTO) \[dw\]\.\[(\w+)\]|^DECLARE @(fault)_(?:stale|overtaken)`)

// Synapse locks whole tables, never gives up waiting, and by default reads what is not committed.
func TestSynapseLocksInOneOrderAndBeforeItReadsTheState(t *testing.T) {
	d := dialectOf(engine.Synapse)
	j := delta(d, "dw")
	control := schema.Table{Name: schema.Name{Schema: "dw", Table: "control"}, Exists: true, Columns: []schema.Column{{Name: "name"}, {Name: "mark", Type: j.Watermark.Type}}}
	profile := config.Profile{Control: &config.Control{NameColumn: "name", WatermarkColumn: "mark"}}
	j.Store.Tables = must(state.NewTables(d, profile, []schema.Table{j.Store.Version, j.Store.State, j.Store.Runs, j.Store.Pauses, control}))
	transactions := 0
	for _, step := range slices.Concat(program(j, load.Staged{}).Steps(), load.ResetSteps(j.Store).Steps()) {
		var order []string
		for _, use := range firstUse.FindAllStringSubmatch(sqlgen.Terminated(step.Statements), -1) {
			if name := use[1] + use[2]; !slices.Contains(order, name) {
				order = append(order, name)
			}
		}
		if order == nil {
			continue
		}
		if transactions++; !slices.Equal(order, []string{config.StateTable, "control", "fault", config.RunsTable}) {
			t.Errorf("%s goes through %q", step.Title, order)
		}
	}
	if transactions != 4 {
		t.Errorf("%d steps write the state, want 4", transactions)
	}
}
