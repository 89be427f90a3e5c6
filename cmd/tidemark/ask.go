package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"tidemark/engine"
	"tidemark/engine/human"
)

var errDeclined = &engine.Error{Message: "not confirmed", Hint: "Nothing was changed.", Err: context.Canceled}

func (a *app) canAsk() bool { return !a.yes && isTerminal(os.Stdin) && a.stderr.Width > 0 }

// ask returns suggestion for an empty answer.
func (a *app) ask(ctx context.Context, question, suggestion string) (string, error) {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	fmt.Fprint(a.stderr, human.Escape(question), ": ")
	answer, err := unlessCancelled(ctx, func() (string, error) { return a.stdin.ReadString('\n') })
	if err != nil {
		fmt.Fprintln(a.stderr)
		return "", errDeclined
	}
	return cmp.Or(strings.TrimSpace(answer), suggestion), nil
}

// askPassword reads a line without echo from a terminal, or else from whatever standard input is.
func (a *app) askPassword(ctx context.Context) (string, error) {
	read := func() (string, error) { return a.stdin.ReadString('\n') }
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		fmt.Fprint(a.stderr, "Password: ")
		defer func() {
			// A signal leaves ReadPassword waiting, with the echo off.
			_ = term.Restore(fd, state)
			fmt.Fprintln(a.stderr)
		}()
		read = func() (string, error) {
			typed, err := term.ReadPassword(fd)
			return string(typed), err
		}
	}
	password, err := unlessCancelled(ctx, read)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	// PowerShell puts a byte-order mark before what it pipes.
	if password = strings.TrimRight(strings.TrimPrefix(password, "\ufeff"), "\r\n"); password == "" {
		return "", misuse("no password was given", "Type it, or pipe it to standard input.")
	}
	return password, nil
}

func (a *app) goAhead(ctx context.Context) error {
	answer, err := a.ask(ctx, "Go ahead? (y/N)", "")
	if err != nil || !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return nil
}
