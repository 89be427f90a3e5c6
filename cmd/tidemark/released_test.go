//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The tests in this file see the program only from outside, as a user's script does, so the same
// code can describe a released binary and compare this build with it. To record a release:
//
//	go test ./cmd/tidemark -run Released -record-release /absolute/path/to/tidemark
var releasedBinary = flag.String("record-release", "", "rewrite testdata/released from the `binary` at this absolute path")

// surface is what scripts may rely on. It holds named facts about each command or call.
type surface map[string]map[string]string

// keepsReleased fails for each recorded fact that is gone or has changed, and allows new ones.
func keepsReleased(t *testing.T, file string, describe func(t *testing.T, program string) surface) {
	t.Parallel()
	path := filepath.Join("testdata", "released", file)
	if *releasedBinary != "" {
		data, err := json.MarshalIndent(describe(t, *releasedBinary), "", "  ")
		succeed(t, err)
		succeed(t, os.WriteFile(path, append(data, '\n'), 0o666))
	}
	data, err := os.ReadFile(path)
	succeed(t, err)
	var released surface
	succeed(t, json.Unmarshal(data, &released))
	if len(released) == 0 {
		t.Fatalf("%s records nothing", path)
	}
	current := describe(t, "tidemark")
	for _, subject := range slices.Sorted(maps.Keys(released)) {
		if current[subject] == nil {
			t.Errorf("`%s` was released, and is gone", subject)
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(released[subject])) {
			want := released[subject][name]
			if got, found := current[subject][name]; !found {
				t.Errorf("`%s`: %s was released, and is gone", subject, name)
			} else if got != want {
				t.Errorf("`%s`: %s was released as %q, and is now %q", subject, name, want, got)
			}
		}
	}
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	keepsReleased(t, "flags.json", describeFlags)
}

func TestReleasedJSONFieldsAndExitCodesRemain(t *testing.T) {
	keepsReleased(t, "reports.json", func(t *testing.T, program string) surface {
		reports := describeCalls(t, program)
		maps.Copy(reports, describeBlockedRuns(t, program))
		return reports
	})
}

var (
	helpCommandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
	helpFlagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( [^\s\[]+)?  `)
)

// describeFlags reads the help of every command, since that lists the inherited flags too.
func describeFlags(t *testing.T, program string) surface {
	commands, dir := surface{}, t.TempDir()
	for pending := []string{"tidemark"}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		help, err := command(t, dir, program, append(strings.Fields(name)[1:], "--help")...).Output()
		succeed(t, err)
		_, afterExamples, _ := strings.Cut(string(help), "\nExamples:\n")
		_, lists, _ := strings.Cut(afterExamples, "\n\n")
		for _, match := range helpCommandLine.FindAllStringSubmatch(lists, -1) {
			pending = append(pending, name+" "+match[1])
		}
		commands[name] = map[string]string{}
		for _, match := range helpFlagLine.FindAllStringSubmatch(lists, -1) {
			shorthand, long, placeholder := match[1], match[2], match[3]
			commands[name][long] = "takes no value"
			if placeholder != "" {
				commands[name][long] = "takes a value"
			}
			if shorthand != "" {
				commands[name][shorthand] = "short for " + long
			}
		}
	}
	return commands
}

// releasedCalls run in order on one project, and between them fill in every field of every report.
// A call's sql runs first. The record knows a call by its arguments, so no two may be the same.
var releasedCalls = []struct{ sql, args string }{
	{args: ""},
	{args: "--version"},
	{args: "help run"},
	{args: "completion bash"},
	{args: "nonsense"},
	{args: "run --nonsense"},
	{args: "run nowhere"},
	{args: "status --config missing.yaml"},
	{args: "demo --dir play --no-ui"},

	{args: "status"},
	{args: "plan sales"},
	{args: "run sales --profile viewer"},
	{args: "run sales --reason nightly"},
	{sql: `UPDATE src SET total = 25, modified = '2025-02-01 10:00:00' WHERE id = 2;
		INSERT INTO src VALUES (4, NULL, 40, '2025-02-02 10:00:00')`, args: "status sales"},
	{args: "status sales --max-lag 1h"},
	{args: "preview sales"},
	{args: "why sales 2"},
	{args: "why sales 4"},
	{args: "why sales 99"},
	{args: "plan sales --explain"},
	{args: "plan sales --from 2025-01-01 --to 2025-01-02"},
	{args: "export sales --as procedure --dialect sqlserver"},
	{args: "run --all --parallel 2"},
	{args: "run sales --from 2025-01-01 --to 2025-01-02"},
	{args: "reset sales --to 2025-01-02 --dry-run"},
	{args: "reset sales --to 2025-01-02"},
	{args: "reset sales --to 2025-01-02 --yes"},
	{args: "reset sales --undo --yes"},

	{args: "verify --all"},
	{sql: "DELETE FROM dst WHERE id = 1; UPDATE dst SET total = 0 WHERE id = 2; INSERT INTO dst (id) VALUES (9)", args: "verify sales"},
	{args: "verify sales --repair --dry-run"},
	{args: "verify sales --repair --yes"},
	{args: "verify sales --repair --delete-extra --yes"},
	{sql: "DROP INDEX src_modified", args: "doctor"},
	{args: "doctor sales --strict"},
	{sql: "ALTER TABLE src ADD note TEXT", args: "run sales --quiet"},
	{sql: `CREATE TRIGGER refuse BEFORE INSERT ON dst BEGIN SELECT RAISE(ABORT, 'refused'); END;
		INSERT INTO src VALUES (5, 'Rui', 50, '2025-03-01 10:00:00', NULL)`, args: "run sales"},
	{args: "status sales --light"},
	{args: "history"},
	{args: "history sales --limit 1"},

	{args: "profile list"},
	{args: "profile add spare --path spare.db"},
	{args: "profile edit spare --source erp --path dw.db"},
	{args: "profile test spare"},
	{args: "table add remote --from erp --source src --target copy --profiles spare --profile spare --yes"},
	{args: "table list"},
	{args: "table remove remote"},
	{args: "profile remove spare"},
	{args: "table add typo --offline --source src --target copy --key id --watermark nothing"},
	{args: "run typo"},
	{sql: `CREATE TABLE stock (item INTEGER); CREATE TABLE control (name TEXT PRIMARY KEY, mark TEXT);
		INSERT INTO control VALUES ('stock', '2025-01-01 00:00:00')`,
		args: "profile edit dev --control-table control --control-name-column name --control-watermark-column mark"},
	{args: "table list --available"},
}

func describeCalls(t *testing.T, program string) surface {
	reports, dir := surface{}, salesProject(t)
	for _, call := range releasedCalls {
		if call.sql != "" {
			succeed(t, runSQL(filepath.Join(dir, "dw.db"), call.sql))
		}
		name := strings.TrimSpace("tidemark " + call.args)
		if reports[name] != nil {
			t.Fatalf("`%s` is called twice", name)
		}
		cmd := startForJSON(t, dir, program, call.args)
		_ = cmd.Wait() // The exit code is part of the description.
		reports[name] = describeReport(t, cmd)
	}
	return reports
}

// describeBlockedRuns starts two runs while the database is locked. One of them takes the table and
// waits, so the other is busy. The one that waits is then interrupted.
func describeBlockedRuns(t *testing.T, program string) surface {
	dir := salesProject(t)
	defer lock(t, dir)()
	runs := []*exec.Cmd{startForJSON(t, dir, program, "run sales"), startForJSON(t, dir, program, "run sales")}
	ended := make(chan int, len(runs))
	for i, cmd := range runs {
		go func() {
			_ = cmd.Wait() // The exit code is part of the description.
			ended <- i
		}()
	}
	first := <-ended
	busy, waiting := runs[first], runs[1-first]
	succeed(t, waiting.Process.Signal(os.Interrupt))
	<-ended
	interrupted := describeReport(t, waiting)
	// The signal may arrive between two steps, and then the error names none.
	delete(interrupted, "$.tables[].error.step")
	return surface{"tidemark run sales, beside another run": describeReport(t, busy), "tidemark run sales, interrupted": interrupted}
}

func startForJSON(t *testing.T, dir, program, args string) *exec.Cmd {
	cmd := command(t, dir, program, append(strings.Fields(args), "--json")...)
	cmd.Stdout = new(strings.Builder)
	succeed(t, cmd.Start())
	return cmd
}

// describeReport gives the exit code of a process that has ended, and the types at each path of its report.
func describeReport(t *testing.T, cmd *exec.Cmd) map[string]string {
	var object any
	if err := json.Unmarshal([]byte(fmt.Sprint(cmd.Stdout)), &object); err != nil {
		t.Fatalf("%s: %v in\n%s", cmd.Args, err, cmd.Stdout)
	}
	types := map[string][]string{}
	collectJSONTypes(types, "$", object)
	facts := map[string]string{"exit code": strconv.Itoa(cmd.ProcessState.ExitCode())}
	for path, found := range types {
		slices.Sort(found)
		facts[path] = strings.Join(slices.Compact(found), " or ")
	}
	return facts
}

// collectJSONTypes gives all the items of a list one path, so that their number and order do not matter.
func collectJSONTypes(types map[string][]string, path string, value any) {
	kind := "null"
	switch value := value.(type) {
	case bool:
		kind = "boolean"
	case float64:
		kind = "number"
	case string:
		kind = "string"
	case []any:
		kind = "array"
		for _, item := range value {
			collectJSONTypes(types, path+"[]", item)
		}
	case map[string]any:
		kind = "object"
		for name, field := range value {
			collectJSONTypes(types, path+"."+name, field)
		}
	}
	types[path] = append(types[path], kind)
}
