package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

// app is one invocation: the global flags, the standard streams and the report being built.
type app struct {
	configPath  string
	profileName string
	json        bool
	yes         bool
	trace       bool
	selection   selection

	stdin          *bufio.Reader
	stdout, stderr display.Stream
	written        *checkedWriter
	log            *display.Log

	// started tells a command's failure from cobra's complaints about its usage.
	started bool
	report  report
}

func newApp() *app {
	a := &app{stdin: bufio.NewReader(os.Stdin), written: &checkedWriter{to: os.Stdout}}
	a.stdout = display.Stream{Writer: a.written, Width: terminalWidth(os.Stdout)}
	a.stderr = display.Stream{Writer: os.Stderr, Width: terminalWidth(os.Stderr)}
	a.log = display.NewLog(a.stderr)
	return a
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func terminalWidth(f *os.File) int {
	if !isTerminal(f) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

func (a *app) hasScreen() bool { return !a.json && isTerminal(os.Stdin) && a.stdout.Width > 0 }

// checkedWriter remembers a failed write, so that a script cut short by a full disk is not a success.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if err != nil {
		w.err = err
	}
	return n, err
}

func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		defer a.survivePanic(&err)
		a.started = true
		if err := refuseEmpty(cmd.Flags(), "config", "profile", "from", "to", "like"); err != nil {
			return err
		}
		return do(cmd.Context(), args)
	}
}

// survivePanic makes a crash a failure, since Go's own exit code 2 would promise that nothing was written.
func (a *app) survivePanic(err *error) {
	if cause := recover(); cause != nil {
		a.log.Print(a.stderr, string(debug.Stack()))
		*err = &engine.Error{Message: fmt.Sprint("internal error: ", cause), Hint: "This is a bug in Tidemark. Report it with the trace on standard error."}
	}
}

func (a *app) execute(ctx context.Context, args []string) exitCode {
	// Help and the version are held back, as they go inside the object under --json.
	var fromCobra strings.Builder
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(&fromCobra)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if cmd.Name() == cobra.ShellCompRequestCmd {
		a.json = false
	}
	if err != nil && !a.started {
		// Parsing stops at the first bad flag, which may come before --json.
		a.json = a.json || slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
		err = usageError(cmd, err)
	}
	a.report.Error = newFailure(err)
	a.report.Text += fromCobra.String()
	a.finish()
	if a.written.err != nil {
		fmt.Fprintln(a.stderr, "error: the output is incomplete:", a.written.err)
		return worst(a.report.exitCode(), exitFailed)
	}
	return a.report.exitCode()
}

func (a *app) finish() {
	if a.json {
		a.report.writeJSON(a.stdout)
		return
	}
	if a.report.Text != "" {
		fmt.Fprint(a.stdout, a.report.Text)
	}
	if a.report.Error != nil {
		fmt.Fprintln(a.stderr, a.report.Error.text(""))
	}
}

// out is where text for people goes, which is nowhere under --json.
func (a *app) out() display.Stream {
	if a.json {
		return display.Stream{Writer: io.Discard}
	}
	return a.stdout
}

func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out(), human.Escape(fmt.Sprintf(format, args...)))
}

// emit prints a script or a definition: unchanged for a program, harmless for a terminal.
func (a *app) emit(text string) {
	if a.stdout.Width > 0 {
		text = display.Block(text)
	}
	fmt.Fprintln(a.out(), strings.TrimRight(text, "\n"))
}

// note tells something that concerns no one table.
func (a *app) note(notes ...string) {
	a.report.Notes = append(a.report.Notes, notes...)
	for _, note := range notes {
		a.say("%s", note)
	}
}
