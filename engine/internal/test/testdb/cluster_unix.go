//go:build unix

package testdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// janitorScript waits for its input to close, which happens however the test binary ends.
const janitorScript = `read _; "$1" stop --mode=immediate --wait; rm -rf "$2"`

type system struct {
	attributes *syscall.SysProcAttr
	janitor    *exec.Cmd
	lifeline   io.Closer
}

func newCluster(bin, dir string) (*cluster, error) {
	// In a group of its own, the janitor outlives a Ctrl-C.
	c := &cluster{bin: bin, dir: dir, system: system{attributes: &syscall.SysProcAttr{Setpgid: true}}}
	var err error
	if os.Geteuid() == 0 {
		if c.attributes.Credential, err = handToNobody(dir); err != nil {
			return nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
		}
	}
	c.janitor = c.command("/bin/sh", "-c", janitorScript, "janitor", filepath.Join(bin, "pg_ctl"), dir)
	if c.lifeline, err = c.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	return c, c.janitor.Start()
}

func handToNobody(dir string) (*syscall.Credential, error) {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

func (c *cluster) remove() {
	c.lifeline.Close()
	_ = c.janitor.Wait()
}
