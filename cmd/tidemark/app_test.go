package main

import (
	"context"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestACrashIsAFailure(t *testing.T) {
	var trace strings.Builder
	a := newApp()
	a.stderr.Writer = &trace
	err := a.action(func(context.Context, []string) error { panic("oops") })(new(cobra.Command), nil)
	if f := newFailure(err); f.exitCode() != exitFailed || !strings.Contains(f.Message, "oops") || !strings.Contains(trace.String(), t.Name()) {
		t.Errorf("got %+v, with the trace %s", f, &trace)
	}
}
