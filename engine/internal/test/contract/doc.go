// Package contract holds the tests that every database must pass, through the engine's public API.
//
// A test runs on each kind of database and, where it concerns reading the source, from each kind
// into each other. Its name says what it shows, and docs/guarantees.md lists the tests behind each
// promise. Package testdb says where the databases come from.
package contract
