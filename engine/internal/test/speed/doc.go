// Package speed holds the benchmarks that time the tidemark binary beside hand-written SQL.
// docs/performance.md has the method and the figures.
package speed
