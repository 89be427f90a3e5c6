package testdb

import "syscall"

// memoryFolder finds a folder whose files stay in memory. It wants room for the servers of several
// packages at once, which the 64 MB that a container gets by default do not give.
func memoryFolder() (folder string, found bool) {
	const shared, room, writable = "/dev/shm", 2 << 30, 0o2
	var fs syscall.Statfs_t
	if syscall.Statfs(shared, &fs) != nil || syscall.Access(shared, writable) != nil {
		return "", false
	}
	return shared, fs.Bavail*uint64(fs.Bsize) >= room
}
