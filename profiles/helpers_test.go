package profiles

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"tidemark/engine"
)

// isolate moves to an empty folder, away from the files and the keyring of whoever runs the tests.
func isolate(t *testing.T) (dir string) {
	t.Helper()
	keyring.MockInit()
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("TIDEMARK_CONFIG", "")
	dir = t.TempDir()
	t.Chdir(dir)
	return dir
}

func write(t *testing.T, path, content string) {
	t.Helper()
	succeed(t, os.MkdirAll(filepath.Dir(path), 0o777))
	succeed(t, os.WriteFile(path, []byte(content), 0o666))
}

func writeUserFile(t *testing.T, content string) (path string) {
	t.Helper()
	dir, err := os.UserConfigDir()
	succeed(t, err)
	path = filepath.Join(dir, "tidemark", "profiles.yaml")
	write(t, path, content)
	return path
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	succeed(t, err)
	return string(data)
}

// loaded writes tidemark.yaml in the current folder, and loads it.
func loaded(t *testing.T, content string) *Config {
	t.Helper()
	write(t, projectFileName, content)
	c, err := Load("")
	succeed(t, err)
	return c
}

func resolved(t *testing.T, c *Config, name string) engine.Profile {
	t.Helper()
	p, err := c.Resolve(name)
	succeed(t, err)
	return p
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got\n%+v\nwant\n%+v", got, want)
	}
}

// refused checks that err is a configuration error with a hint, and that the two say each of wants.
func refused(t *testing.T, err error, wants ...string) engine.Error {
	t.Helper()
	e, ok := errors.AsType[*engine.Error](err)
	if !ok || !errors.Is(err, engine.ErrConfig) || e.Hint == "" {
		t.Fatalf("got %#v, want a configuration error with a hint", err)
	}
	for _, want := range wants {
		if said := e.Message + " / " + e.Hint; !strings.Contains(said, want) {
			t.Errorf("%q does not say %q", said, want)
		}
	}
	return *e
}

// edited replaces pairs of text, each of which must be there.
func edited(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("%q is not in the text", pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return text
}
