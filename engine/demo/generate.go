package demo

import (
	"context"
	"database/sql"
	_ "embed" // for the SQL scripts
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"

	"tidemark/engine"
)

var (
	//go:embed sql/schema.sql
	schemaSQL string
	//go:embed sql/words.sql
	wordsSQL string
	//go:embed sql/seed.sql
	seedSQL string
	//go:embed sql/waiting.sql
	waitingSQL string
	//go:embed sql/backlog.sql
	backlogSQL string
	//go:embed sql/activity.sql
	activitySQL string
)

// generate writes the whole project into an empty folder.
func generate(ctx context.Context, dir string) error {
	dev, prod := filepath.Join(dir, devFile), filepath.Join(dir, prodFile)
	stamp := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA journal_mode = WAL;", applicationID)
	if err := execute(ctx, dev, stamp, schemaSQL, wordsSQL, seedSQL); err != nil {
		return err
	}
	if err := loadOnce(ctx, dev); err != nil {
		return err
	}
	copyToProd := "VACUUM INTO '" + strings.ReplaceAll(prod, "'", "''") + "'"
	if err := execute(ctx, dev, wordsSQL, waitingSQL, copyToProd, backlogSQL); err != nil {
		return err
	}
	if err := execute(ctx, prod, stamp); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, configFile), []byte(configText()), 0o644)
}

func profile(path string) engine.Profile {
	p := engine.Profile{Name: "dev", Connection: engine.Connection{Driver: engine.SQLite, Path: path}}
	for _, example := range examples() {
		p.Tables = append(p.Tables, example.Table)
	}
	return p
}

func loadOnce(ctx context.Context, path string) (err error) {
	e, err := engine.Open(profile(path), engine.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	for _, table := range examples() {
		if _, err := e.Load(ctx, table.Name, engine.LoadOptions{Reason: "the demo's first load"}, nil); err != nil {
			return err
		}
	}
	return nil
}

// execute runs scripts on a database that is still being built, where a crash loses nothing.
func execute(ctx context.Context, path string, scripts ...string) error {
	db, err := open(path, "mode=rwc&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if _, err = db.ExecContext(ctx, script); err != nil {
			break
		}
	}
	return errors.Join(err, db.Close())
}

// open keeps to one connection, which the scripts' temporary tables need.
func open(path, options string) (*sql.DB, error) {
	location := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}
	db, err := driver.Open(location.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return db, nil
}
