package snapshot

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"time"
	"unique"

	"golang.org/x/sys/unix"

	"repair/internal/reason"
)

// MaxStored is the size of the largest file whose content is kept.
const MaxStored = 4 << 20

// Most files get one of these before they are read, so each is worded only once.
var (
	tooLarge   = reason.WithheldTooLarge.With()
	overBudget = reason.WithheldOverBudget.With()
)

// coarseClock is how long two writes can share one ctime, with a margin.
const coarseClock = 2 * time.Second

// Budget bounds the work of one walk, and is used up by it.
type Budget struct {
	// Entries is how many more paths may be covered, and Bytes how much more may be read.
	Entries int
	Bytes   int64
	// Largest is the size of the largest file that is read.
	Largest int64
	// Deadline, if set, ends the walk.
	Deadline time.Time
}

func (b *Budget) late() bool { return !b.Deadline.IsZero() && time.Now().After(b.Deadline) }

// Sum is the keyed digest of data.
func (t *Tree) Sum(data []byte) Digest {
	t.mac.Reset()
	t.mac.Write(data)
	return Digest(t.mac.Sum(nil))
}

// complete adds attributes and content to a fresh Stat.
func (t *Tree) complete(path string, e *Entry, budget *Budget) {
	t.readAttributes(path, e)
	if e.Kind != File {
		return
	}
	e.racy = time.Since(time.Unix(0, e.Ctime)) < coarseClock
	e.Withheld = overBudget
	if e.Size > MaxStored {
		e.Withheld = tooLarge
	}
	if e.Size <= min(budget.Bytes, budget.Largest) && !budget.late() {
		budget.Bytes -= e.Size
		t.read(context.Background(), path, e)
	}
}

func (t *Tree) readAttributes(path string, e *Entry) {
	if e.Kind != File && e.Kind != Dir {
		return
	}
	text, label := attributes(path)
	e.Label = unique.Make(label).Value()
	if text != "" {
		sum := t.Sum([]byte(text))
		e.Xattrs = hex.EncodeToString(sum[:])
	}
}

// read hashes a file, and stores it unless it is large or secret.
func (t *Tree) read(ctx context.Context, path string, e *Entry) {
	file, err := openRegular(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		t.buffer.Reset()
		_, err = t.buffer.ReadFrom(io.LimitReader(file, MaxStored+1))
	}
	if err != nil {
		var errno unix.Errno
		errors.As(err, &errno)
		e.Withheld = reason.WithheldUnreadable.With(errno)
		return
	}
	data := t.buffer.Bytes()
	if len(data) > MaxStored {
		e.Withheld = tooLarge
		e.Digest, e.Hashed = t.sumStream(ctx, data, file)
		return
	}
	e.Digest = t.Sum(data)
	e.Hashed = true
	e.Size = int64(len(data))
	t.store(path, e, data)
}

// sumStream hashes start and then the rest of the file, for which it reuses start's memory. It gives up when ctx ends.
func (t *Tree) sumStream(ctx context.Context, start []byte, rest io.Reader) (sum Digest, complete bool) {
	t.mac.Reset()
	t.mac.Write(start)
	for ctx.Err() == nil {
		n, err := rest.Read(start)
		t.mac.Write(start[:n])
		if errors.Is(err, io.EOF) {
			return Digest(t.mac.Sum(nil)), true
		} else if err != nil {
			break
		}
	}
	return Digest{}, false
}

// store puts what may be kept of a content into the journal, once for all files that have it.
func (t *Tree) store(path string, e *Entry, data []byte) {
	kept, why := t.options.Keep(path, data)
	e.Withheld = why
	e.Secret = why.Given()
	if e.Secret && kept == nil {
		return
	}
	key := e.Digest
	if e.Secret {
		key = t.Sum(kept)
	}
	e.Blob, e.Stored = t.blobs[key]
	if !e.Stored {
		e.Blob, e.Stored = t.options.Put(kept)
	}
	if e.Stored {
		t.blobs[key] = e.Blob
	} else if !e.Secret {
		e.Withheld = reason.WithheldDiskFull.With()
	}
}

// openRegular opens a file that may have been swapped for a link or a FIFO since it was seen.
func openRegular(path string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open(path, flags|unix.O_NOATIME, 0)
	if errors.Is(err, unix.EPERM) {
		fd, err = unix.Open(path, flags, 0)
	}
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = unix.EINVAL
	}
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Hash returns e with the digest of the large file at path, which it reads as a stream. It gives up when ctx ends.
func (t *Tree) Hash(ctx context.Context, path string, e Entry) Entry {
	if now, err := Stat(path); err == nil && now.Kind == File && now.SameContent(Entry{Size: e.Size, Mtime: e.Mtime}) {
		t.read(ctx, path, &e)
	}
	return e
}
