// Tidemark is a terminal workbench for incremental ELT loads. Run "tidemark help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // Windows and small containers have no zone database, and a table's timezone needs one.

	"tidemark/cmd/tidemark/internal/hush"
)

func main() {
	hush.Restore()
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup it must stay ignored.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal asks for a clean stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(int(newApp().execute(ctx, os.Args[1:])))
}
