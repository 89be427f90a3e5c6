//go:build unix

package ui_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"tidemark/engine"
	"tidemark/ui"
)

// configVariable makes the test binary be the workbench.
const configVariable = "TIDEMARK_TEST_WORKBENCH"

func TestMain(m *testing.M) {
	if config := os.Getenv(configVariable); config != "" {
		err := ui.Run(context.Background(), ui.Options{ConfigPath: config})
		fmt.Printf("cancelled=%t failed=%t.", errors.Is(err, context.Canceled), err != nil)
		return
	}
	m.Run()
}

func TestWithoutATerminalItSaysWhatToRun(t *testing.T) {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = nothing

	var refusal *engine.Error
	err = ui.Run(t.Context(), ui.Options{})
	if !errors.Is(err, engine.ErrConfig) || !errors.As(err, &refusal) || !strings.Contains(refusal.Hint, "tidemark status") {
		t.Fatalf("got %v", err)
	}
}

func TestTheTerminalIsRestored(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			leave(t, "cancelled=true failed=true.", func(p *os.Process, _ *os.File) error { return p.Signal(signal) })
		})
	}
	t.Run("q", func(t *testing.T) {
		leave(t, "cancelled=false failed=false.", func(_ *os.Process, keyboard *os.File) error {
			_, err := keyboard.WriteString("q")
			return err
		})
	})
}

// leave opens the workbench on a terminal of its own, and ends it in the given way.
func leave(t *testing.T, want string, end func(*os.Process, *os.File) error) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, tty, err := pty.Open()
	must(err)
	defer screen.Close()
	defer tty.Close()
	must(pty.Setsize(screen, &pty.Winsize{Cols: 80, Rows: 24}))
	before, err := term.GetState(tty.Fd())
	must(err)

	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{"TERM=screen", "HOME=" + dir, configVariable + "=" + filepath.Join(dir, "tidemark.yaml")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	must(cmd.Start())
	defer time.AfterFunc(time.Minute, func() { screen.Close() }).Stop()
	var shown []byte
	await := func(text string) {
		for chunk := make([]byte, 4096); !bytes.Contains(shown, []byte(text)); {
			n, err := screen.Read(chunk)
			if err != nil {
				t.Fatalf("%q never came: %v\n%q", text, err, shown)
			}
			shown = append(shown, chunk[:n]...)
		}
	}

	await("Try the demo")
	shown = nil
	must(end(cmd.Process, screen))
	await(want)
	must(cmd.Wait())
	const mainScreen, cursorOn = "\x1b[?1049l", "\x1b[?25h"
	after, err := term.GetState(tty.Fd())
	must(err)
	if !bytes.Contains(shown, []byte(mainScreen)) || !bytes.Contains(shown, []byte(cursorOn)) || !reflect.DeepEqual(before, after) {
		t.Errorf("the terminal was left in another state: %q", shown)
	}
}
