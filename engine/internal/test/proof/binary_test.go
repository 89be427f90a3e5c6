//go:build unix

package proof

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// The exit codes that schedulers depend on.
const (
	exitFailed    = 1
	exitBusy      = 3
	exitCancelled = 130
	// killed is what os/exec gives for a process that a signal ended.
	killed = -1
)

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "tidemark")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "tidemark/cmd/tidemark").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
})

// local lists the routes within the databases that the tests start themselves.
func local() []Route { return []Route{{To: engine.SQLite}, {To: engine.Postgres}} }

// onPostgres lists the routes that join PostgreSQL alone.
func onPostgres() []Route { return []Route{{To: engine.Postgres}, {engine.Postgres, engine.Postgres}} }

// project is a rig's table in a configuration file, for the real program.
type project struct {
	*Rig
	program, folder string
}

// newProject also registers each of the copies, which loads the same source into a target of that name.
func newProject(r *Rig, copies ...string) *project {
	program, err := build()
	r.Check(err)
	p := &project{Rig: r, program: program, folder: r.TempDir()}
	connection := func(db *testdb.DB) string {
		return fmt.Sprintf("driver: %s, %s: %q", db.Driver, db.Pick("path", "url", "url"), db.URL())
	}
	profile := connection(r.Target)
	table := fmt.Sprintf("source: %s, key: id, watermark: modified", r.Table.Source)
	if r.Target.Schema != "" {
		profile += ", state_schema: " + r.Target.Schema
	}
	if r.Table.From != "" {
		profile += fmt.Sprintf(", sources: {%s: {%s}}", r.Table.From, connection(r.Source))
		table += ", from: " + r.Table.From
	}
	if r.Table.BatchRows != 0 {
		table += fmt.Sprint(", batch_rows: ", r.Table.BatchRows)
	}
	if r.Table.Lookback != "" {
		table += ", lookback: " + r.Table.Lookback
	}
	config := fmt.Sprintf("version: 1\nprofiles:\n  test: {%s}\ntables:\n  sales: {%s, target: %s}\n", profile, table, r.Table.Target)
	for _, name := range copies {
		config += fmt.Sprintf("  %s: {%s, target: %s}\n", name, table, r.Target.Name(name))
	}
	r.Check(os.WriteFile(filepath.Join(p.folder, "tidemark.yaml"), []byte(config), 0o600))
	return p
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// report is what a process that has ended said of its table.
type report struct {
	Status                  engine.Outcome
	Read, Inserted, Updated int64
	Watermark               string `json:"watermark_after"`
	Error                   struct{ Message string }

	exit   int
	output string
}

// command prepares a process, which is killed if it outlives the test.
func (p *project) command(args ...string) *process {
	c := &process{Cmd: exec.CommandContext(p.Context(), p.program, append(args, "--json", "--yes")...)}
	c.Dir, c.Stdout, c.Stderr = p.folder, &c.stdout, &c.stderr
	c.Env = []string{"HOME=" + p.folder, "GORACE=" + os.Getenv("GORACE")}
	return c
}

func (p *project) start(args ...string) *process {
	p.Helper()
	c := p.command(args...)
	p.Check(c.Start())
	return c
}

// wait starts the process if need be. Any goroutine may call it.
func (c *process) wait() (r report, err error) {
	if c.Process == nil {
		err = c.Run()
	} else {
		err = c.Wait()
	}
	if _, ended := errors.AsType[*exec.ExitError](err); err != nil && !ended {
		return r, err
	}
	r.exit, r.output = c.ProcessState.ExitCode(), c.stdout.String()+c.stderr.String()
	if r.exit == killed {
		return r, nil
	}
	whole := struct{ Tables []*report }{[]*report{&r}}
	if err := json.Unmarshal(c.stdout.Bytes(), &whole); err != nil {
		return r, fmt.Errorf("%w in:\n%s", err, r.output)
	}
	return r, nil
}

func (p *project) finish(c *process, exit int) report {
	p.Helper()
	r, err := c.wait()
	p.Check(err)
	if r.exit != exit {
		p.Fatalf("%v exited with %d, want %d:\n%s", c.Args[1:], r.exit, exit, r.output)
	}
	return r
}

func (p *project) load() report {
	p.Helper()
	return p.finish(p.command("run", "sales"), 0)
}

// timedLoad also says how long the process took.
func (p *project) timedLoad() time.Duration {
	start := time.Now()
	p.load()
	return time.Since(start)
}
