// Package profiles reads and edits tidemark.yaml, and turns its profiles into what the engine opens.
//
// Every error is an *engine.Error that matches engine.ErrConfig. Where a file is at fault, the
// message starts with its name and the line.
package profiles
