// Package ui is Tidemark's terminal workbench.
package ui

import (
	"context"
	"errors"
)

// Options say what the workbench opens.
type Options struct {
	// ConfigPath is the configuration file. Empty means the usual search.
	ConfigPath string
	// Profile is selected at the start. Empty means the default profile.
	Profile string
}

// Run shows the workbench until the user quits or ctx ends.
func Run(_ context.Context, _ Options) error {
	return errors.New("the workbench is not built yet")
}
