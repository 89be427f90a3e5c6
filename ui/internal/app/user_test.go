package app_test

import (
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/zalando/go-keyring"

	"tidemark/engine/demo"
	"tidemark/profiles"
	"tidemark/ui/internal/app"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/workspace"
)

// hangTimeout only turns a hang into a failure. A passing test never waits for it.
const hangTimeout = 2 * time.Minute

var home string

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "tidemark-ui-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "AppData", "LocalAppData"} {
		os.Setenv(name, home)
	}
	os.Setenv("TIDEMARK_ACTOR", "tester")
	keyring.MockInit()
	lipgloss.SetColorProfile(termenv.ANSI)
	m.Run()
}

var pristineDemo = sync.OnceValues(func() (string, error) {
	return demo.Create(context.Background(), filepath.Join(home, "pristine"))
})

// project is a folder with a configuration, and usually demo.db.
type project struct {
	tb  testing.TB
	dir string
}

func demoProject(tb testing.TB) project {
	p := project{tb, tb.TempDir()}
	config, err := pristineDemo()
	if err == nil {
		err = os.CopyFS(p.dir, os.DirFS(filepath.Dir(config)))
	}
	must(tb, err)
	return p
}

// newProject has one profile, dev, with the given tables.
func newProject(tb testing.TB, schema, tables string) project {
	p := project{tb, tb.TempDir()}
	p.exec(schema)
	p.write("version: 1\nprofiles:\n  dev:\n    driver: sqlite\n    path: demo.db\n" + tables)
	return p
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) write(config string) {
	must(p.tb, os.WriteFile(p.path("tidemark.yaml"), []byte(config), 0o600))
}

func (p project) read(name string) string {
	p.tb.Helper()
	content, err := os.ReadFile(p.path(name))
	must(p.tb, err)
	return string(content)
}

func (p project) open() *sql.DB {
	db, err := driver.Open(p.path("demo.db"))
	must(p.tb, err)
	return db
}

func (p project) exec(script string) {
	p.tb.Helper()
	db := p.open()
	defer db.Close()
	_, err := db.Exec(script)
	must(p.tb, err)
}

func (p project) value(query string) (value string) {
	p.tb.Helper()
	db := p.open()
	defer db.Close()
	must(p.tb, db.QueryRow(query).Scan(&value))
	return value
}

func (p project) expect(query, want string) {
	p.tb.Helper()
	if got := p.value(query); got != want {
		p.tb.Fatalf("%s gives %s, want %s", query, got, want)
	}
}

// user drives the workbench as Bubble Tea would, but knows when it is idle.
type user struct {
	tb        testing.TB
	model     *app.Model
	workspace *workspace.Workspace
	messages  chan tea.Msg
	underway  int
	timers    map[time.Duration][]task.Reply
	terminal  strings.Builder
	quit      bool
}

// launch opens the workbench without waiting for it.
func (p project) launch(width, height int) *user {
	config, err := profiles.LoadOrNew(p.path("tidemark.yaml"))
	must(p.tb, err)
	u := &user{tb: p.tb, messages: make(chan tea.Msg, 4096), timers: map[time.Duration][]task.Reply{}}
	loop := task.NewLoop(context.Background())
	loop.Timer = func(d time.Duration, reply task.Reply) tea.Cmd {
		u.timers[d] = append(u.timers[d], reply)
		return nil
	}
	u.workspace = workspace.New(loop, config, &u.terminal)
	p.tb.Cleanup(u.workspace.Shutdown)
	u.model = app.New(u.workspace, "")
	u.start(u.model.Init())
	u.resize(width, height)
	return u
}

func (p project) workbench(width, height int) *user { return p.launch(width, height).idle() }

func (u *user) start(cmd tea.Cmd) {
	// A blinking cursor would never let the screen come to rest.
	if cmd == nil || strings.Contains(runtime.FuncForPC(reflect.ValueOf(cmd).Pointer()).Name(), "Blink") {
		return
	}
	u.underway++
	go func() { u.messages <- cmd() }()
}

func (u *user) deliver(msg tea.Msg) {
	// Batches and sequences are both slices of commands.
	if v := reflect.ValueOf(msg); v.Kind() == reflect.Slice {
		for _, cmd := range v.Convert(reflect.TypeFor[[]tea.Cmd]()).Interface().([]tea.Cmd) {
			u.start(cmd)
		}
		return
	}
	if _, quit := msg.(tea.QuitMsg); quit {
		u.quit = true
	}
	if msg != nil {
		_, cmd := u.model.Update(msg)
		u.start(cmd)
		u.model.View()
	}
}

func (u *user) until(what string, done func() bool) *user {
	u.tb.Helper()
	deadline := time.After(hangTimeout)
	for !done() {
		select {
		case msg := <-u.messages:
			u.underway--
			u.deliver(msg)
		case <-time.After(2 * time.Millisecond): // progress shows without a message
		case <-deadline:
			u.tb.Fatalf("waited in vain for %s:\n%s", what, u.screen())
		}
	}
	return u
}

func (u *user) idle() *user {
	u.tb.Helper()
	return u.until("the work to end", func() bool { return u.underway == 0 })
}

func (u *user) watchFor(want string) *user {
	u.tb.Helper()
	return u.until(want, func() bool { return strings.Contains(u.screen(), want) })
}

// elapse fires the timers that were set for d.
func (u *user) elapse(d time.Duration) *user {
	due := u.timers[d]
	u.timers[d] = nil
	for _, reply := range due {
		u.deliver(reply)
	}
	return u.idle()
}

func (u *user) resize(width, height int) { u.deliver(tea.WindowSizeMsg{Width: width, Height: height}) }

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "shift+tab": tea.KeyShiftTab, "space": tea.KeySpace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
	"pgdown": tea.KeyPgDown, "ctrl+c": tea.KeyCtrlC, "ctrl+u": tea.KeyCtrlU,
}

func keyMsg(key string) tea.KeyMsg {
	if named, ok := namedKeys[key]; ok {
		return tea.KeyMsg{Type: named}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)}
}

// tap sends a key, or types a text, without waiting for what it starts.
func (u *user) tap(key string) *user {
	u.deliver(keyMsg(key))
	return u
}

// press taps each key, and waits for the workbench to be idle after each.
func (u *user) press(keys ...string) *user {
	u.tb.Helper()
	for _, key := range keys {
		u.tap(key).idle()
	}
	return u
}

func (u *user) selectTable(name string) *user {
	u.tb.Helper()
	return u.press("/", name, "enter", "esc")
}

func (u *user) screen() string { return ansi.Strip(u.model.View()) }

// prose is the screen without its borders, and with each run of spaces as one.
func (u *user) prose() string {
	return strings.Join(strings.FieldsFunc(u.screen(), func(r rune) bool { return strings.ContainsRune(" \n│┃", r) }), " ")
}

func (u *user) sees(texts ...string) *user {
	u.tb.Helper()
	for _, want := range texts {
		if !strings.Contains(u.prose(), want) {
			u.tb.Fatalf("the screen lacks %q:\n%s", want, u.screen())
		}
	}
	return u
}

func (u *user) misses(unwanted string) *user {
	u.tb.Helper()
	if strings.Contains(u.prose(), unwanted) {
		u.tb.Fatalf("the screen shows %q:\n%s", unwanted, u.screen())
	}
	return u
}

func (u *user) clipboard() string {
	u.tb.Helper()
	sent := u.terminal.String()
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(sent[strings.LastIndex(sent, ";")+1:], "\a"))
	must(u.tb, err)
	return string(decoded)
}

func manyTables(n int) string {
	var b strings.Builder
	b.WriteString("tables:\n")
	for i := range n {
		fmt.Fprintf(&b, "  t%04d: {source: s, target: t%04d, key: id, watermark: id}\n", i, i)
	}
	return b.String()
}
