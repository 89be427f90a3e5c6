// Package demo writes a small SQLite project on which to try Tidemark, with no server and no set-up.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tidemark/engine"
)

const (
	configFile = "tidemark.yaml"
	devFile    = "demo.db"
	prodFile   = "demo-prod.db"
)

// DefaultDir is the demo's folder when the user names none.
func DefaultDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", &engine.Error{Message: "no folder for the demo: " + err.Error(), Hint: "name one with --dir", Err: engine.ErrConfig}
	}
	return filepath.Join(cache, "tidemark", "demo"), nil
}

// Create writes the demo into dir and returns the path of its configuration. A demo that is
// already there is kept as it is, and nothing that belongs to another project is overwritten.
func Create(ctx context.Context, dir string) (configPath string, err error) {
	dir, err = filepath.Abs(dir)
	if err == nil {
		err = create(ctx, dir)
	}
	var explained *engine.Error
	switch {
	case err == nil:
		return filepath.Join(dir, configFile), nil
	case errors.As(err, &explained):
		return "", err
	}
	return "", &engine.Error{
		Message: fmt.Sprintf("cannot write the demo in %s: %v", dir, err),
		Hint:    "name a folder that you can write to with --dir",
		Err:     errors.Join(err, ctx.Err()),
	}
}

func create(ctx context.Context, dir string) error {
	missing, err := missingFiles(ctx, dir)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Built aside and then moved, so that an interrupted demo is never taken for a whole one.
	scratch, err := os.MkdirTemp(dir, ".demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := generate(ctx, scratch); err != nil {
		return err
	}
	for _, name := range missing {
		path := filepath.Join(dir, name)
		// SQLite would replay the log of a deleted database into its successor.
		if err := os.Remove(path + "-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(filepath.Join(scratch, name), path); err != nil {
			return err
		}
	}
	return nil
}

// missingFiles lists the demo's files that dir lacks, and fails if one is somebody else's.
func missingFiles(ctx context.Context, dir string) ([]string, error) {
	var missing []string
	for _, name := range []string{devFile, prodFile, configFile} {
		path := filepath.Join(dir, name)
		_, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, name)
		case err != nil:
			return nil, err
		case name == configFile && isDemoConfig(path), name != configFile && Is(ctx, path):
		case ctx.Err() != nil:
			return nil, ctx.Err()
		default:
			return nil, &engine.Error{
				Message: path + " belongs to another project",
				Hint:    "name an empty folder with --dir",
				Err:     engine.ErrConfig,
			}
		}
	}
	return missing, nil
}

func isDemoConfig(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && bytes.Contains(text, []byte(configMark))
}
