//go:build !unix

package testdb

import (
	"os"
	"syscall"
)

type system struct {
	attributes *syscall.SysProcAttr
}

func newCluster(bin, dir string) (*cluster, error) {
	return &cluster{bin: bin, dir: dir}, nil
}

func (c *cluster) remove() {
	_ = c.run("pg_ctl", "stop", "--mode=immediate", "--wait")
	_ = os.RemoveAll(c.dir)
}
