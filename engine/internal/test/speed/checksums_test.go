//go:build unix

package speed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// The jobs follow so many deletes, or repair so many rows, scattered over the table.
const scattered = 100

// servers are two PostgreSQL databases, with relays that count what passes to and from each.
type servers struct {
	project
	relays [2]*testdb.Relay
	rows   int
}

func BenchmarkChecksums(b *testing.B) {
	need(b, "psql")
	binary := build(b)
	for _, millions := range []int{1, 10} {
		b.Run(fmt.Sprint(millions, "M"), func(b *testing.B) {
			source, target := testdb.NewDurable(b, engine.Postgres), testdb.NewDurable(b, engine.Postgres)
			s := servers{relays: [2]*testdb.Relay{source.Relay(), target.Relay()}, rows: millions * 1_000_000}
			fillSource(source, s.rows)
			relayed := *source
			relayed.Connection = s.relays[0].Connection
			s.project = newProject(b, binary, &relayed, target, s.relays[1].Connection.URL)
			s.call(new(series), "run", counts{Inserted: s.rows})
			fmt.Println()
			s.measure()
		})
	}
}

// job is the timings of a command, and the most bytes that it moved.
type job struct {
	series
	bytes int64
}

// outcome is the fields of a command's JSON that these benchmarks check.
type outcome struct {
	Updated, Deleted int
	Repair           struct{ Updated int }
}

// do times a command on the table, with more keys in its configuration.
func (s servers) do(j *job, keys string, want outcome, args ...string) {
	s.b.Helper()
	text, err := os.ReadFile(s.config)
	config := s.config + ".more.yaml"
	if err != nil || os.WriteFile(config, []byte(strings.Replace(string(text), "key: id,", "key: id, "+keys, 1)), 0o600) != nil {
		s.b.Fatal("cannot write the configuration")
	}
	moved := func() int64 { return s.relays[0].Bytes() + s.relays[1].Bytes() }
	before := moved()
	output := j.time(s.b, exec.Command(s.binary, append(args, "t", "--json", "--config", config)...))
	j.bytes = max(j.bytes, moved()-before)
	var reply struct{ Tables []outcome }
	if err := json.Unmarshal(output, &reply); err != nil || reply.Tables[0] != want {
		s.b.Fatalf("%s: got %s, want %+v", args, output, want)
	}
}

// sum times one grouped query on each side, run at once.
func (s servers) sum(baseline *series, expr string) {
	query := "SELECT id % 4096, COUNT(*), SUM(" + expr + ") FROM {%s} AS r GROUP BY 1"
	on := func(db *testdb.DB, table string) string { return db.Expand(strings.Replace(query, "%s", table, 1)) }
	baseline.time(s.b, exec.Command("sh", "-c", `psql -XAt -c "$1" "$2" & psql -XAt -c "$3" "$4" && wait $!`, "sh",
		on(s.source, "src"), s.source.URL(), on(s.target, "dst"), s.relays[1].Connection.URL))
}

func (s servers) settle() {
	s.source.Exec("VACUUM ANALYZE {src}")
	s.target.Exec("VACUUM ANALYZE {dst}")
	s.source.Exec("CHECKPOINT")
}

func (s servers) measure() {
	const missing, compare, rowHash = "deletes: {missing: true},", "mode: compare,", "hashtextextended(r::text, 0)"
	var verify, deletes, repair, idle, everyRow job
	var rowSums, keySums series
	repeats := rounds
	if s.rows > 1_000_000 {
		repeats = 3
	}
	// The newest rows are left alone, since they are within the look-back.
	some := func(round int) string { return fmt.Sprintf(" WHERE id %% %d = %d", s.rows/scattered, 1+round) }
	for round := range repeats {
		s.source.Exec("DELETE FROM {src}" + some(round))
		s.settle()
		s.sum(&keySums, "id")
		s.do(&deletes, missing, outcome{Deleted: scattered}, "run")
		s.settle()
		s.sum(&rowSums, rowHash)
		s.do(&verify, "", outcome{}, "verify")
		s.target.Exec("UPDATE {dst} SET total = -1" + some(repeats+round))
		repaired := outcome{}
		repaired.Repair.Updated = scattered
		s.do(&repair, "", repaired, "verify", "--repair", "--yes")
	}
	s.settle()
	for range repeats {
		s.do(&idle, compare, outcome{}, "run")
	}
	s.target.Exec("UPDATE {dst} SET total = -1")
	s.do(&everyRow, compare, outcome{Updated: s.rows - repeats*scattered}, "run")
	arrived(s.b, s.source, s.target, "dst")

	// The table's bytes are those of its binary COPY.
	table := float64(s.source.Int("SELECT SUM(2 + 4 * 4 + 8 + octet_length(customer) + octet_length(numeric_send(total)) + 8) FROM {src}"))
	line := func(name string, j *job, baseline *series) {
		report(fmt.Sprintf("%-22s %7.2f%%", name, 100*float64(j.bytes)/table), &j.series, baseline)
	}
	line("verify", &verify, &rowSums)
	line("idle compare run", &idle, &rowSums)
	line("run with 100 deletes", &deletes, &keySums)
	line("repair of 100 rows", &repair, nil)
	line("every row differs", &everyRow, nil)
}
