// Package contract holds the tests that every database must pass, through the engine's public API.
//
// A test runs on each kind of database and, where it concerns reading the source, from each kind
// into each other. TestFaultNN covers one way in which watermark loads lose data, and TestMeaning
// one question of semantics. Package testdb says where the databases come from.
package contract
