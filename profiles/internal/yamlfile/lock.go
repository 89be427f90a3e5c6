package yamlfile

import (
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockTimeout = 3 * time.Second
	lockRetry   = 10 * time.Millisecond
)

// lock waits for the operating system's lock on a file beside path. The system releases it when
// its process dies, so a lock file that a killed edit left behind holds nobody up.
func lock(path string) (*flock.Flock, error) {
	// NFS grants the lock only on a file that is open for writing.
	file := flock.New(path+".lock", flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	var err error
	// An error is tried again too, because the file cannot be opened while another user's edit
	// holds it, or while Windows is removing it.
	for start := time.Now(); time.Since(start) < lockTimeout; time.Sleep(lockRetry) {
		var locked bool
		if locked, err = file.TryLock(); locked && stillInPlace(file) {
			return file, nil
		}
		_ = file.Unlock()
	}
	if err != nil {
		return nil, err
	}
	return nil, Problemf(0, "another edit of the file is under way").Advise("Try again when it has ended.")
}

// stillInPlace is false if the previous holder removed the file after this process had opened it.
// A lock on that file keeps nobody out, since the next edit creates another.
func stillInPlace(file *flock.Flock) bool {
	held, heldErr := file.Stat()
	current, err := os.Stat(file.Path())
	return heldErr == nil && err == nil && os.SameFile(held, current)
}

// unlock also removes the lock file, so that it does not end up in the user's repository. Its
// errors are ignored, because the edit is over and a file that stays does no harm.
func unlock(file *flock.Flock) {
	if runtime.GOOS == "windows" {
		// Windows removes no file that is open, so this cannot take it from the next holder.
		_ = file.Unlock()
		_ = os.Remove(file.Path())
		return
	}
	// Elsewhere the file has to go while it is locked, or it might already be the next holder's.
	_ = os.Remove(file.Path())
	_ = file.Unlock()
}
