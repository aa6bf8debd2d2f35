// Package snapshot keeps a snapshot of chosen parts of the file system, and finds how they have changed.
// Rescans are the truth; inotify only says where to look first.
package snapshot

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"repair/internal/reason"
	"repair/trace/internal/journal"
)

// Kind is what lies at a path.
type Kind uint8

// The kinds. Unknown means that nobody looked.
const (
	Unknown Kind = iota
	Absent
	File
	Dir
	Link
	Special
)

// Digest is a keyed hash, so that it cannot be matched against guesses of a secret.
type Digest [16]byte

// Entry is a path at one moment. Times are in nanoseconds.
type Entry struct {
	Size, Mtime, Ctime, Btime int64
	Dev, Ino                  uint64
	Blob                      journal.Blob
	Target                    string
	// Xattrs is a digest of the ACLs and extended attributes, but for SELinux's, which is Label.
	Xattrs, Label string
	// Withheld says why a file's content was not stored.
	Withheld       reason.Reason
	Digest         Digest
	Mode, UID, GID uint32
	Kind           Kind
	// Hashed is whether Digest is set, and Stored whether Blob is.
	Hashed, Stored bool
	// Secret is set where the content must not leave the machine. Blob then holds at most a stand-in.
	Secret bool
	// Rewritten marks a file that was written to though its size and time stayed, where no digest can tell.
	Rewritten bool
	// Listed is set for a directory all of whose entries are in the snapshot.
	Listed bool
	// Partial is set for an Absent directory that was not Listed while it existed.
	Partial bool
	// Silent is set for a directory that only leads to something covered. Its own changes are not reported.
	Silent bool

	// racy is set where a later write could leave the ctime as it is, and linked for a file with several names.
	racy, linked bool
}

// Exists reports whether something is known to be there.
func (e Entry) Exists() bool { return e.Kind > Absent }

// SameContent compares two files, by size and time where one of them was not read.
func (e Entry) SameContent(other Entry) bool {
	if e.Hashed && other.Hashed {
		return e.Digest == other.Digest
	}
	return e.Size == other.Size && e.Mtime == other.Mtime && e.Rewritten == other.Rewritten
}

// SameInode reports whether both are one object. Inode numbers are reused at once, so the birth time has to agree too.
func (e Entry) SameInode(other Entry) bool {
	return e.Dev == other.Dev && e.Ino == other.Ino && e.Btime == other.Btime
}

// Same reports whether nothing that matters differs.
func (e Entry) Same(other Entry) bool {
	if e.Kind != other.Kind || !e.Exists() {
		return e.Kind == other.Kind
	}
	return e.Mode == other.Mode && e.UID == other.UID && e.GID == other.GID && e.Target == other.Target &&
		e.Xattrs == other.Xattrs && e.Label == other.Label && (e.Kind != File || e.SameContent(other))
}

// Stat describes a path without following it, and without its content.
func Stat(path string) (Entry, error) {
	var x unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		x, err = statWithoutStatx(path)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return Entry{Kind: Absent}, nil
	} else if err != nil {
		return Entry{}, err
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	e := Entry{
		Kind: Special, Mode: uint32(x.Mode) & 0o7777, UID: x.Uid, GID: x.Gid, Size: int64(x.Size),
		Mtime: nanoseconds(x.Mtime), Ctime: nanoseconds(x.Ctime), Dev: unix.Mkdev(x.Dev_major, x.Dev_minor), Ino: x.Ino,
	}
	if x.Mask&unix.STATX_BTIME != 0 {
		e.Btime = nanoseconds(x.Btime)
	}
	switch x.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind = File
		e.linked = x.Nlink > 1
	case unix.S_IFDIR:
		e.Kind = Dir
	case unix.S_IFLNK:
		var target [unix.PathMax]byte
		n, err := unix.Readlink(path, target[:])
		if err != nil {
			return Entry{}, err
		}
		e.Kind = Link
		e.Target = string(target[:n])
	}
	return e, nil
}

//nolint:unconvert // The fields' widths vary with the architecture.
func statWithoutStatx(path string) (unix.Statx_t, error) {
	var s unix.Stat_t
	err := unix.Lstat(path, &s)
	stamp := func(t unix.Timespec) unix.StatxTimestamp {
		return unix.StatxTimestamp{Sec: int64(t.Sec), Nsec: uint32(t.Nsec)}
	}
	return unix.Statx_t{
		Mode: uint16(s.Mode), Uid: s.Uid, Gid: s.Gid, Nlink: uint32(s.Nlink), Size: uint64(s.Size), Ino: s.Ino,
		Mtime: stamp(s.Mtim), Ctime: stamp(s.Ctim), Dev_major: unix.Major(uint64(s.Dev)), Dev_minor: unix.Minor(uint64(s.Dev)),
	}, err
}

// attributes returns a path's extended attributes as one text, and its SELinux label.
func attributes(path string) (text, label string) {
	read := func(get func([]byte) (int, error)) string {
		size, err := get(nil)
		if err != nil || size == 0 {
			return ""
		}
		buffer := make([]byte, size)
		if size, err = get(buffer); err != nil {
			return ""
		}
		return string(buffer[:size])
	}
	list := read(func(buffer []byte) (int, error) { return unix.Llistxattr(path, buffer) })
	if list == "" {
		return "", ""
	}
	for _, name := range slices.Sorted(strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00")) {
		value := read(func(buffer []byte) (int, error) { return unix.Lgetxattr(path, name, buffer) })
		switch name {
		case "security.selinux":
			label = value
		case "security.ima", "security.evm": // The kernel derives these from the content.
		default:
			text += name + "\x00" + value + "\x00"
		}
	}
	return text, label
}
