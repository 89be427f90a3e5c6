package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tidemark/engine"
	"tidemark/profiles/internal/yamlfile"
)

// ErrNoConfig means that no configuration was found. Such an error matches engine.ErrConfig too.
var ErrNoConfig = errors.New("no configuration")

func noConfig(message, hint string) error {
	return &engine.Error{Message: message, Hint: hint, Err: errors.Join(ErrNoConfig, engine.ErrConfig)}
}

func asProblem(err error) *yamlfile.Problem {
	if problem, ok := errors.AsType[*yamlfile.Problem](err); ok {
		return problem
	}
	if e, ok := errors.AsType[*engine.Error](err); ok {
		return &yamlfile.Problem{Message: e.Message, Hint: cmp.Or(e.HintAdvice, engine.Advice{Before: e.Hint}), Key: e.Field}
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return problemf(0, "cannot %s the file: %v", e.Op, e.Err).Advise("Check the path and its permissions.")
	}
	return problemf(0, "%v", err)
}

// configError is the one way out of the package for an error. path is the file at fault, if any.
func configError(path string, err error) error {
	problem := asProblem(err)
	message := problem.Message
	switch {
	case path != "" && problem.Line > 0:
		message = fmt.Sprintf("%s:%d: %s", shortPath(path), problem.Line, message)
	case path != "":
		message = shortPath(path) + ": " + message
	}
	return &engine.Error{Message: message, Hint: problem.Hint.String(), HintAdvice: problem.Hint, Field: problem.Key, Err: engine.ErrConfig}
}

func shortPath(path string) string {
	dir, _ := os.Getwd()
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
