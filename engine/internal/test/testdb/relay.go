package testdb

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"tidemark/engine"
)

// Relay stands between clients and a server, as a network does.
type Relay struct {
	Connection engine.Connection

	bytes            atomic.Int64
	mu               sync.Mutex
	clients, servers []net.Conn
}

// Relay starts one on loopback, in front of the database's server.
func (db *DB) Relay() *Relay {
	db.t.Helper()
	address, err := url.Parse(db.Connection.URL)
	check(db.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(db.t, err)
	upstream := address.Host
	address.Host = listener.Addr().String()
	r := &Relay{Connection: engine.Connection{Driver: db.Driver, URL: address.String()}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.join(client, upstream)
		}
	}()
	db.t.Cleanup(func() {
		listener.Close()
		r.closeAll(&r.clients)
		r.closeAll(&r.servers)
	})
	return r
}

func (r *Relay) join(client net.Conn, upstream string) {
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		client.Close()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clients, r.servers = append(r.clients, client), append(r.servers, server)
	// Copying ends when either side does, and the test sees that in its own way.
	go func() { _, _ = io.Copy(server, io.TeeReader(client, counter{&r.bytes})) }()
	go func() { _, _ = io.Copy(client, io.TeeReader(server, counter{&r.bytes})) }()
}

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return len(p), nil
}

// Bytes counts what has passed, in both directions.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// DropClients ends the connections for their clients, while the server sees nothing of it.
func (r *Relay) DropClients() { r.closeAll(&r.clients) }

func (r *Relay) closeAll(connections *[]net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range *connections {
		c.Close()
	}
}
