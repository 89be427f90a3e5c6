// Package ui is Tidemark's terminal workbench.
package ui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/term"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/app"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/workspace"
)

// Options say what the workbench opens.
type Options struct {
	// ConfigPath is the configuration file. Empty means the usual search.
	ConfigPath string
	// Profile is selected at the start. Empty means the default profile.
	Profile string
}

// Run shows the workbench until the user quits. If ctx ends or a signal arrives first, it cancels
// the runs under way, restores the terminal and returns an error that matches context.Canceled.
func Run(ctx context.Context, o Options) error {
	if !term.IsTerminal(os.Stdin.Fd()) || !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return &engine.Error{
			Message: "the workbench needs a terminal",
			Hint:    "from a script, use `tidemark status`, `tidemark preview TABLE` or `tidemark run --all`; `tidemark --help` lists the commands",
			Err:     engine.ErrConfig,
		}
	}
	config, err := profiles.LoadOrNew(o.ConfigPath)
	if err != nil {
		return err
	}
	if o.Profile != "" {
		if _, err := config.Profile(o.Profile); err != nil {
			return err
		}
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	ws := workspace.New(task.NewLoop(ctx), config, os.Stdout)
	defer ws.Shutdown()

	// Bubble Tea restores the terminal after a panic, in the model or in its background work.
	program := tea.NewProgram(app.New(ws, o.Profile), tea.WithAltScreen(), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, program.Quit)()
	_, err = program.Run()
	if ctx.Err() != nil {
		return &engine.Error{Message: "the workbench was interrupted", Err: errors.Join(context.Canceled, ctx.Err())}
	}
	return err
}
