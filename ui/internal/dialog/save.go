package dialog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"

	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

var errExists = errors.New("the file exists")

// File is something to save.
type File struct {
	// What names the content for the user, and Name suggests the file's name.
	What, Name string
	// Extensions are the formats on offer, with their dots. The first is the default.
	Extensions []string
	// Write runs in the background, and gets the extension of the format chosen.
	Write func(ctx context.Context, w io.Writer, extension string) error
}

type saver struct {
	File
	workspace *workspace.Workspace
	input     *widget.Input
	job       task.Job[struct{}]
}

// Save asks for a path and writes the file there, whole or not at all.
func Save(ws *workspace.Workspace, f File) {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, f.Name)
	ws.Open(&saver{File: f, workspace: ws, input: widget.NewInput("File", name+f.Extensions[0], "")})
}

// SaveText is Save for content that is at hand.
func SaveText(ws *workspace.Workspace, what, name, extension, content string) {
	Save(ws, File{What: what, Name: name, Extensions: []string{extension}, Write: func(_ context.Context, w io.Writer, _ string) error {
		_, err := io.WriteString(w, content)
		return err
	}})
}

func (s *saver) Stop() { s.job.Stop() }

func (s *saver) Update(msg tea.Msg) {
	if !s.job.Loading() && s.input.Type(msg) {
		s.job.Clear()
	}
}

func (s *saver) Commands() []keys.Command {
	busy := keys.If(s.job.Loading(), "Still saving: esc cancels")
	commands := []keys.Command{
		keys.Accept.Do(func() { s.save(false) }).Unless(busy, keys.If(s.input.Trimmed() == "", "Name a file")),
		keys.Cancel.Do(s.workspace.Closer(s)),
	}
	if len(s.Extensions) > 1 {
		commands = append(commands, keys.NextFormat.Do(s.nextFormat).Unless(busy))
	}
	return commands
}

func (s *saver) format() int {
	return max(slices.Index(s.Extensions, strings.ToLower(filepath.Ext(s.input.Trimmed()))), 0)
}

func (s *saver) nextFormat() {
	path := s.input.Trimmed()
	s.input.Set(strings.TrimSuffix(path, filepath.Ext(path)) + s.Extensions[(s.format()+1)%len(s.Extensions)])
}

func (s *saver) save(replace bool) {
	path, extension := s.input.Trimmed(), s.Extensions[s.format()]
	s.job.Start(s.workspace.Loop, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, writeFile(path, replace, func(w io.Writer) error { return s.Write(ctx, w, extension) })
	}, func() {
		switch {
		case errors.Is(s.job.Err, errExists):
			s.job.Clear()
			Confirm(s.workspace, "File exists", path+" exists already.", "Replace it?", func() { s.save(true) })
		case s.job.Err == nil:
			s.workspace.Close(s)
			s.workspace.Tell("Saved " + s.What + " to " + path)
		}
	})
}

func (s *saver) View(width, _ int) widget.Panel {
	doc := widget.Doc{Width: min(width, Narrow)}
	doc.Line(s.input.View(len(s.input.Label), doc.Width, true))
	doc.Gap()
	switch {
	case s.job.Loading():
		doc.Line(s.workspace.Waiting("Saving"))
	case s.job.Err != nil:
		doc.Failure(s.job.Err)
	default:
		doc.Text(theme.Dim, "A relative path starts from the folder in which you ran tidemark.")
	}
	return widget.Panel{Title: "Save " + s.What, Lines: doc.Lines, Width: doc.Width}
}

func writeFile(path string, replace bool, write func(io.Writer) error) error {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		path = filepath.Join(home, rest)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name another", path)
	} else if err == nil && !replace {
		return errExists
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".tidemark-*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	buffered := bufio.NewWriter(draft)
	if err := errors.Join(write(buffered), buffered.Flush(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
