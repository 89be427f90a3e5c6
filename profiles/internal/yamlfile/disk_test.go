package yamlfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// stuckVariable makes the test binary start an edit of the file that it names, and never end it.
const stuckVariable = "TIDEMARK_TEST_STUCK_EDIT"

func TestMain(m *testing.M) {
	path := os.Getenv(stuckVariable)
	if path == "" {
		m.Run()
		return
	}
	_ = Update(path, func([]byte) ([]byte, error) {
		fmt.Println("editing")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return nil, io.EOF
	})
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addLine(old []byte) ([]byte, error) { return append(old, "line\n"...), nil }

// expectAlone checks that the file has so many lines, and that nothing else is in its folder.
func expectAlone(t *testing.T, path string, lines int) {
	t.Helper()
	content, err := os.ReadFile(path)
	succeed(t, err)
	if string(content) != strings.Repeat("line\n", lines) {
		t.Errorf("the file holds %q, want %d lines", content, lines)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v, want the file alone", entries)
	}
}

func TestAnEditKeepsOthersOutUntilItIsKilled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tidemark.yaml")
	succeed(t, Update(path, addLine))
	stuck := exec.CommandContext(t.Context(), os.Args[0])
	stuck.Env = append(os.Environ(), stuckVariable+"="+path)
	_, inErr := stuck.StdinPipe()
	out, outErr := stuck.StdoutPipe()
	succeed(t, errors.Join(inErr, outErr, stuck.Start()))
	_, err := bufio.NewReader(out).ReadString('\n')
	succeed(t, err)

	if err := Update(path, addLine); err == nil || !strings.Contains(err.Error(), "another edit") {
		t.Errorf("got %v, want to be told of the other edit", err)
	}
	succeed(t, stuck.Process.Kill())
	_ = stuck.Wait()
	succeed(t, Update(path, addLine))
	expectAlone(t, path, 2)
}

func TestConcurrentEditsLoseNothingAndLeaveNoOtherFile(t *testing.T) {
	const editors, editsEach = 6, 5
	path := filepath.Join(t.TempDir(), "tidemark.yaml")
	var all sync.WaitGroup
	for range editors {
		all.Go(func() {
			for range editsEach {
				if err := Update(path, addLine); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	expectAlone(t, path, editors*editsEach)
}

func TestALockOnARemovedFileDoesNotCount(t *testing.T) {
	held, err := lock(filepath.Join(t.TempDir(), "tidemark.yaml"))
	succeed(t, err)
	defer unlock(held)
	if os.Remove(held.Path()) != nil {
		t.Skip("this system removes no file that is open")
	}
	succeed(t, os.WriteFile(held.Path(), nil, 0o666))
	if stillInPlace(held) {
		t.Error("another file of the same name was taken for the locked one")
	}
}

func TestANewFileGetsTheUsualPermissions(t *testing.T) {
	dir := t.TempDir()
	path, plain := filepath.Join(dir, "project", "tidemark.yaml"), filepath.Join(dir, "plain")
	succeed(t, errors.Join(Update(path, addLine), os.WriteFile(plain, nil, 0o666)))
	got, gotErr := os.Stat(path)
	want, wantErr := os.Stat(plain)
	succeed(t, errors.Join(gotErr, wantErr))
	if got.Mode() != want.Mode() {
		t.Errorf("got %v, want %v", got.Mode(), want.Mode())
	}
}
