//go:build unix

package speed

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/testdb"
)

func BenchmarkTSQL(b *testing.B) {
	const rows = 1_000_000
	db := testdb.NewDurable(b, engine.SQLServer)
	binary := build(b)
	fillSource(db, rows)
	p := newProject(b, binary, db, db, db.URL())
	p.startOver()
	p.call(&series{}, "run", counts{Inserted: rows})
	create(db, "by_hand")
	db.Exec("INSERT INTO {by_hand} SELECT * FROM {src}")
	prepareRecipe(db)

	var delta, script, idle, idleScript series
	for round := range rounds {
		change(db, rows, round)
		script.timeBatch(b, db, recipe(db))
		p.call(&delta, "run", counts{Inserted: deltaRows, Updated: deltaRows})
		idleScript.timeBatch(b, db, recipe(db))
		p.call(&idle, "run", counts{})
	}
	arrived(b, db, db, "by_hand")
	arrived(b, db, db, "dst")
	fmt.Println()
	report("delta", &delta, &script)
	report("idle run", &idle, &idleScript)

	through, trips := countTrips(b, db.URL())
	newProject(b, binary, db, db, through).call(&series{}, "run", counts{})
	fmt.Printf("    an idle run makes %d round trips, with the handshake and the login\n", trips.Load())
}

// timeBatch includes connecting, as the time of a process does.
func (s *series) timeBatch(b *testing.B, db *testdb.DB, batch string) {
	b.Helper()
	start := time.Now()
	fresh, err := sql.Open("sqlserver", db.URL())
	if err == nil {
		defer fresh.Close()
		_, err = fresh.Exec(batch)
	}
	if err != nil {
		b.Fatal(err)
	}
	s.times = append(s.times, time.Since(start))
}

// countTrips relays to the server from a port on loopback, and counts how often the server answers.
func countTrips(b *testing.B, serverURL string) (relayURL string, trips *atomic.Int64) {
	b.Helper()
	parsed, err := url.Parse(serverURL)
	if err != nil {
		b.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	address := parsed.Host
	if parsed.Port() == "" {
		address += ":1433"
	}
	trips = new(atomic.Int64)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, address, trips)
		}
	}()
	parsed.Host = listener.Addr().String()
	return parsed.String(), trips
}

func relay(client net.Conn, address string, trips *atomic.Int64) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var asked atomic.Bool
	go func() {
		_, _ = io.Copy(client, io.TeeReader(server, onWrite(func() {
			if asked.Swap(false) {
				trips.Add(1)
			}
		})))
	}()
	_, _ = io.Copy(server, io.TeeReader(client, onWrite(func() { asked.Store(true) })))
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
