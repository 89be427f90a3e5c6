//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

func salesProject(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	succeed(t, writeSales(dir))
	return dir
}

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	// The terminal libraries ask nothing where CI is set.
	cmd.Env = append(append(os.Environ(), isolatedEnv(dir)...), "TERM=xterm-256color", "CI=")
	return cmd
}

func expectExit(t *testing.T, cmd *exec.Cmd, output string, code exitCode, says ...string) {
	t.Helper()
	if got := cmd.ProcessState.ExitCode(); got != int(code) {
		t.Errorf("%s: exit code %d, want %d, after\n%s", cmd.Args, got, code, output)
	}
	for _, want := range says {
		if !strings.Contains(output, want) {
			t.Errorf("%s does not say %q in\n%s", cmd.Args, want, output)
		}
	}
}

func tidemark(t *testing.T, dir, args string, code exitCode, says ...string) {
	t.Helper()
	cmd := command(t, dir, "tidemark", strings.Fields(args)...)
	output, _ := cmd.CombinedOutput()
	expectExit(t, cmd, string(output), code, says...)
}

// screen is tidemark on a terminal that answers no query.
type screen struct {
	t        *testing.T
	cmd      *exec.Cmd
	terminal *os.File
	shown    []byte
}

func onTerminal(t *testing.T, dir, args string) *screen {
	t.Helper()
	cmd := command(t, dir, "tidemark", strings.Fields(args)...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	succeed(t, err)
	t.Cleanup(func() { terminal.Close() })
	return &screen{t: t, cmd: cmd, terminal: terminal}
}

func (s *screen) answer(question, keys string) *screen {
	s.t.Helper()
	for start, next := len(s.shown), make([]byte, 1); !bytes.Contains(s.shown[start:], []byte(question)); s.shown = append(s.shown, next...) {
		if _, err := s.terminal.Read(next); err != nil {
			s.t.Fatalf("%q was not asked in\n%s", question, s.shown)
		}
	}
	_, err := s.terminal.WriteString(keys)
	succeed(s.t, err)
	return s
}

func (s *screen) ends(code exitCode, says ...string) string {
	s.t.Helper()
	rest, _ := io.ReadAll(s.terminal)
	_ = s.cmd.Wait()
	output := string(append(s.shown, rest...))
	expectExit(s.t, s.cmd, output, code, says...)
	return output
}

func TestStartUpAsksTheTerminalNothing(t *testing.T) {
	if output := onTerminal(t, t.TempDir(), "--version").ends(exitOK, "tidemark "); strings.Contains(output, "\x1b") {
		t.Errorf("got %q, which would wait for the terminal's answer", output)
	}
}

func TestTheWorkbenchGetsTheTerminalBack(t *testing.T) {
	onTerminal(t, salesProject(t), "").answer("sales", "q").ends(exitOK, "\x1b[?1049h", "\x1b[?1049l")
}

func TestATerminalGetsABar(t *testing.T) {
	if output := onTerminal(t, salesProject(t), "run sales").ends(exitOK, "\rsales  ", "░", "3 inserted"); strings.Contains(output, "started") {
		t.Errorf("got log lines in %q", output)
	}
}

func TestResetAsksFirst(t *testing.T) {
	dir := salesProject(t)
	tidemark(t, dir, "run sales", exitOK)
	const reset = "reset sales --to 2025-01-02"
	for _, keys := range []string{"\n", "n\n", "\x04"} {
		onTerminal(t, dir, reset).answer("(y/N): ", keys).ends(exitCancelled, "2025-01-03 10:00:00 → 2025-01-02", "Nothing was changed")
	}
	// A typed Ctrl-C also makes the terminal discard its output, which could include the reply.
	interrupted := onTerminal(t, dir, reset).answer("(y/N): ", "")
	succeed(t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.ends(exitCancelled, "Nothing was changed")
	onTerminal(t, dir, reset).answer("(y/N): ", "\x03").ends(exitCancelled)
	onTerminal(t, dir, reset+" --profile prod").answer("name to go ahead: ", "y\n").ends(exitCancelled, "PRODUCTION")
	tidemark(t, dir, "status", exitOK, "2025-01-03 10:00:00")

	onTerminal(t, dir, reset+" --profile prod").answer("name to go ahead: ", "sales\n").ends(exitOK)
	tidemark(t, dir, "status", exitOK, "2025-01-02")
	onTerminal(t, dir, "reset sales --undo").answer("(y/N): ", "y\n").ends(exitOK)
	tidemark(t, dir, "status", exitOK, "2025-01-03 10:00:00")
}

func TestRepairAsksFirst(t *testing.T) {
	dir := salesProject(t)
	tidemark(t, dir, "run sales", exitOK)
	succeed(t, runSQL(filepath.Join(dir, "dw.db"), "DELETE FROM dst WHERE id = 1"))
	onTerminal(t, dir, "verify sales --repair").answer("(y/N): ", "\n").ends(exitCancelled, "1 missing")
	onTerminal(t, dir, "verify sales --repair").answer("(y/N): ", "y\n").ends(exitOK, "1 missing", "in step")
}

func TestASetAsksOnce(t *testing.T) {
	dir := salesProject(t)
	tidemark(t, dir, "table add copy --source src --key id --watermark modified", exitOK)
	tidemark(t, dir, "run --all", exitOK)
	onTerminal(t, dir, "run --all --from 2025-01").answer("(y/N): ", "n\n").ends(exitCancelled, "About to backfill 2 tables", "3 rows to read")
	onTerminal(t, dir, "reset --all --full --profile prod").answer("profile's name to go ahead: ", "sales\n").ends(exitCancelled)
	onTerminal(t, dir, "reset --all --full --profile prod").answer("profile's name to go ahead: ", "prod\n").ends(exitOK, "2 tables: 2 ok")
}

func TestTableAddOffersTheControlTablesRows(t *testing.T) {
	dir := salesProject(t)
	succeed(t, runSQL(filepath.Join(dir, "dw.db"), `CREATE TABLE control (name TEXT PRIMARY KEY, mark TEXT);
		INSERT INTO control VALUES ('sales', '1900-01-01'), ('stock', '2025-01-01 00:00:00');
		CREATE TABLE stock (shop TEXT, item INTEGER, updated_at DATETIME, PRIMARY KEY (shop, item))`))
	tidemark(t, dir, "profile edit dev --control-table control --control-name-column name --control-watermark-column mark", exitOK)
	tidemark(t, dir, "table add", exitUsage, "not registered: stock.")
	onTerminal(t, dir, "table add").answer("Name [stock]: ", "\n").answer("Source [stock]: ", "\n").answer("Target [dw_stock]: ", "\n").
		answer("Key [shop, item]: ", "\n").answer("Watermark [updated_at]: ", "\n").ends(exitOK, "Added table stock")
	tidemark(t, dir, "status stock", exitOK, "2025-01-01")
}

// lock makes a run wait, until the function returned is called.
func lock(t *testing.T, dir string) (unlock func()) {
	t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(dir, "dw.db")+"?_txlock=immediate")
	succeed(t, err)
	tx, err := db.Begin()
	succeed(t, err)
	return func() {
		succeed(t, tx.Rollback())
		succeed(t, db.Close())
	}
}

func TestARunThatWaits(t *testing.T) {
	dir := salesProject(t)
	unlock := lock(t, dir)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		var report strings.Builder
		cmd := command(t, dir, "tidemark", "run", "sales", "--json")
		cmd.Stdout = &report
		log, err := cmd.StderrPipe()
		succeed(t, err)
		succeed(t, cmd.Start())
		_, err = bufio.NewReader(log).ReadString('\n')
		succeed(t, err)
		succeed(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		expectExit(t, cmd, report.String(), exitCancelled, `"status": "cancelled"`)
	}
	tidemark(t, dir, "run sales --timeout 200ms --json", exitFailed, `"status": "failed"`, "--timeout of 200ms")
	unlock()
	tidemark(t, dir, "run sales", exitOK, "3 inserted")
}

func TestOfTwoRunsOneIsBusy(t *testing.T) {
	dir := salesProject(t)
	unlock := lock(t, dir)
	ended := make(chan *exec.Cmd)
	for range 2 {
		cmd := command(t, dir, "tidemark", "run", "sales", "--json")
		cmd.Stdout = new(strings.Builder)
		go func() {
			_ = cmd.Run()
			ended <- cmd
		}()
	}
	first := <-ended
	unlock()
	second := <-ended
	expectExit(t, first, fmt.Sprint(first.Stdout), exitBusy, `"status": "busy"`)
	expectExit(t, second, fmt.Sprint(second.Stdout), exitOK, `"inserted": 3`)
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	dir := salesProject(t)
	readOnly, err := os.Open(filepath.Join(dir, "tidemark.yaml"))
	succeed(t, err)
	defer readOnly.Close()
	var said strings.Builder
	cmd := command(t, dir, "tidemark", "plan", "sales")
	cmd.Stdout, cmd.Stderr = readOnly, &said
	_ = cmd.Run()
	expectExit(t, cmd, said.String(), exitFailed, "the output is incomplete")
}
