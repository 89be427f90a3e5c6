//go:build !linux

package testdb

// memoryFolder finds none, since only Linux has one at a known place.
func memoryFolder() (folder string, found bool) { return "", false }
