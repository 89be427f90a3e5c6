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

func (a *app) requireAnswer(action string) error {
	if a.yes || a.canAsk() {
		return nil
	}
	return misuse(action+" asks first, and there is no terminal to ask on", "Pass --yes to go ahead, or --dry-run to see the SQL.")
}

// confirm shows what a plan will do, and asks.
func (a *app) confirm(ctx context.Context, p *project, plan *engine.Plan, summary ...string) error {
	if p.profile.ReadOnly {
		return nil // The engine refuses, and says why.
	}
	heading := fmt.Sprintf("About to %s %s on %s (%s)", plan.Kind, plan.Table, p.profile.Name, p.profile.Connection)
	if p.profile.Production {
		heading += ", which is PRODUCTION"
	}
	if !a.json || a.canAsk() {
		fmt.Fprintln(a.stderr, human.Escape(heading+":"))
		for _, line := range append(summary, mapped(plan.Hazards, func(h engine.Hazard) string { return "! " + h.Message })...) {
			fmt.Fprintln(a.stderr, "  "+human.Escape(line))
		}
	}
	if !a.canAsk() {
		return a.requireAnswer(string(plan.Kind))
	}
	if p.profile.Production {
		answer, err := a.ask(ctx, "Type the table's name to go ahead", "")
		if err != nil || answer != plan.Table {
			return errDeclined
		}
		return nil
	}
	answer, err := a.ask(ctx, "Go ahead? (y/N)", "")
	if err != nil || !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return nil
}
