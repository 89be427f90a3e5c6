package demo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"tidemark/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, path string) *engine.Engine {
	e, err := engine.Open(profile(path), engine.Options{})
	must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func TestTheDemoHasWorkWaitingAndOneFaultyTable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's a 100% #1 demo")
	_, err := Create(t.Context(), dir)
	must(t, err)
	path := filepath.Join(dir, devFile)
	e := connect(t, path)

	for _, table := range examples() {
		preview, err := e.Preview(t.Context(), table.Name, engine.PreviewOptions{})
		must(t, err)
		v, err := e.Verify(t.Context(), table.Name, 1)
		must(t, err)
		faulty := table.Name == "produtos"
		if preview.Watermark == "" == table.Incremental() || preview.Pending() == 0 != (table.DependsOn != nil) || (v.InStep() || v.LoadMends) == faulty || len(preview.Warnings) > 0 != (faulty || table.Checks != nil) {
			t.Errorf("%s: %+v\n%+v", table.Name, preview, v)
		}
	}

	_, err = e.Load(t.Context(), "vendas", engine.LoadOptions{}, nil)
	must(t, err)
	must(t, Simulate(t.Context(), path))
	_, err = Create(t.Context(), dir)
	must(t, err)
	run, err := e.Load(t.Context(), "vendas", engine.LoadOptions{}, nil)
	must(t, err)
	if run.ID != 3 || run.Inserted == 0 || run.Updated == 0 || run.Deleted != 1 {
		t.Errorf("after simulating, and creating the demo again: %+v", run)
	}
}

func TestAnotherProjectIsLeftAlone(t *testing.T) {
	for _, name := range []string{configFile, devFile, prodFile} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		if name == configFile {
			must(t, os.WriteFile(path, []byte("version: 1\n"), 0o600))
		} else {
			must(t, execute(t.Context(), path, schemaSQL))
		}
		before, err := os.ReadFile(path)
		must(t, err)

		if _, err := Create(t.Context(), dir); !errors.Is(err, engine.ErrConfig) {
			t.Errorf("Create beside %s: %v", name, err)
		}
		if err := Simulate(t.Context(), path); !errors.Is(err, engine.ErrConfig) {
			t.Errorf("Simulate on %s: %v", name, err)
		}
		after, err := os.ReadFile(path)
		must(t, err)
		if files, _ := os.ReadDir(dir); len(files) != 1 || !bytes.Equal(before, after) {
			t.Errorf("the folder with %s changed: %v", name, files)
		}
	}
}

func TestACancelledDemoLeavesNoFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	if _, err := Create(ctx, dir); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("left %v", files)
	}
}
