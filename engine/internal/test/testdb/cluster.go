package testdb

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// postgresPrograms finds the folder that holds initdb: on PATH, or else the newest installed version.
func postgresPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/[1-9][0-9]/bin/initdb",
		"/usr/pgsql-[1-9][0-9]/bin/initdb",
		"/opt/homebrew/opt/postgresql*/bin/initdb",
		"/usr/local/opt/postgresql*/bin/initdb",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin/initdb",
		`C:\Program Files\PostgreSQL\[1-9][0-9]\bin\initdb.exe`,
	} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return filepath.Dir(slices.Max(found)), nil
		}
	}
	return "", errNoPostgres
}

// cluster is a server's folder, and the programs that work on it.
type cluster struct {
	bin, dir string
	system
}

func (c *cluster) data() string { return filepath.Join(c.dir, "data") }

func (c *cluster) log() string { return filepath.Join(c.dir, "server.log") }

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), "PGDATA="+c.data(), "LC_ALL=C")
	cmd.SysProcAttr = c.attributes
	return cmd
}

// run collects output in a file, since a server that inherited a pipe would keep it open.
func (c *cluster) run(program string, args ...string) error {
	output, err := os.Create(filepath.Join(c.dir, program+".out"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := c.command(filepath.Join(c.bin, program), args...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(output.Name())
		logged, _ := os.ReadFile(c.log())
		return fmt.Errorf("%s: %w\n%s%s", program, err, said, logged)
	}
	return nil
}
