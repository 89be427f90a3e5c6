package engine_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "github.com/ncruces/go-sqlite3/driver"

	"tidemark/engine"
)

// This loads a table, changes its source, and looks at the delta before loading that.
func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "tidemark"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "dw.db")
	shop := must(sql.Open("sqlite3", path))
	defer shop.Close()
	must(shop.Exec(`CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL, modified TEXT);
		INSERT INTO orders VALUES (1, 10, '2025-01-01 09:00:00'), (2, 20, '2025-01-02 09:00:00')`))

	e := must(engine.Open(engine.Profile{
		Name:       "dev",
		Connection: engine.Connection{Driver: engine.SQLite, Path: path},
		Tables:     []engine.Table{{Name: "orders", Source: "orders", Target: "dw_orders", Key: []string{"id"}, Watermark: "modified"}},
	}, engine.Options{}))
	defer e.Close()
	first := must(e.Load(ctx, "orders", engine.LoadOptions{}, nil))
	fmt.Println("inserted", first.Inserted, "up to", first.After)

	must(shop.Exec(`UPDATE orders SET total = 15, modified = '2025-01-03 09:00:00' WHERE id = 1`))
	preview := must(e.Preview(ctx, "orders", engine.PreviewOptions{Page: engine.Page{Limit: 10}}))
	for _, row := range preview.Rows {
		fmt.Println(row.Change, "of", row.New[0].Text, "takes the total from", row.Old[1].Text, "to", row.New[1].Text)
	}

	plan := must(e.PlanLoad(ctx, "orders", engine.LoadOptions{}))
	run := must(e.Run(ctx, plan, nil))
	fmt.Println("updated", run.Updated, "up to", run.After)
	// Output:
	// inserted 2 up to 2025-01-02 09:00:00
	// update of 1 takes the total from 10 to 15
	// updated 1 up to 2025-01-03 09:00:00
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
