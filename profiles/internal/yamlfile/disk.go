package yamlfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ReadFile stops just past MaxSize, which is enough for Parse to refuse the file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Update replaces a file, or creates it, with what change makes of its content. As in Git, the new
// content goes to a lock file that is then renamed, so rival edits take turns and none is half written.
func Update(path string, change func(old []byte) ([]byte, error)) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock, err := createLock(path + ".lock")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			lock.Close()
			os.Remove(lock.Name())
		}
	}()
	old, err := readForUpdate(path, lock)
	if err != nil {
		return err
	}
	data, err := change(old)
	if err != nil {
		return err
	}
	if _, err := lock.Write(data); err != nil {
		return err
	}
	if err := errors.Join(lock.Sync(), lock.Close()); err != nil {
		return err
	}
	return os.Rename(lock.Name(), path)
}

func readForUpdate(path string, lock *os.File) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0:
		return nil, Problemf(0, "the file is read-only").Advise("Make it writable, or edit it by hand.")
	}
	if err := lock.Chmod(info.Mode().Perm()); err != nil {
		return nil, err
	}
	return ReadFile(path)
}

func createLock(path string) (*os.File, error) {
	const patience = 3 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		lock, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
	}
	return nil, Problemf(0, "another edit of the file is under way").Advise("Try again. If none is, remove %s.", path)
}
