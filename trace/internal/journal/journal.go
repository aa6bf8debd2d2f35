// Package journal keeps a session on disk so that it survives a crash: a log of records and a pack of file contents.
package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// reserveSize is set aside at the start and given up when the disk fills.
	reserveSize = 1 << 20
	flushAt     = 1 << 20
	// maxPending bounds the contents that wait in memory while the disk is full.
	maxPending = 64 << 20
	headerSize = 8
)

// ErrInUse reports a journal that a running process holds.
var ErrInUse = errors.New("the session is still running")

// ErrOtherVersion reports a record that is intact and yet cannot be read. Such a journal is left as it is.
var ErrOtherVersion = errors.New("it was written by another version of repair")

// Blob is the place of one content in the pack.
type Blob struct{ Offset, Length int64 }

// Journal is an open, locked session directory whose log holds records of type R. It is not safe for concurrent use.
// What cannot be written waits in memory, and each Commit tries again.
type Journal[R any] struct {
	Dir       string
	log, pack appender
}

// appender is a file that only ever holds whole writes.
type appender struct {
	file    *os.File
	size    int64
	pending []byte
	dirty   bool
}

// Create starts a journal in a new directory below parent.
func Create[R any](parent, prefix string) (*Journal[R], error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	// It gets its name only once it is locked, so that nobody takes it for a crashed session.
	hidden, err := os.MkdirTemp(parent, "."+prefix)
	if err != nil {
		return nil, err
	}
	j, err := open[R](hidden, os.O_CREATE)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(hidden))
	}
	named := filepath.Join(parent, filepath.Base(hidden)[1:])
	if err := os.Rename(hidden, named); err != nil {
		return nil, errors.Join(err, j.Remove())
	}
	j.Dir = named
	if reserve, err := os.OpenFile(filepath.Join(named, "reserve"), os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_ = syscall.Fallocate(int(reserve.Fd()), 0, 0, reserveSize) // It works without a reserve, too.
		_ = reserve.Close()
	}
	return j, errors.Join(syncDir(named), syncDir(parent))
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	_ = dir.Sync() // Not every file system can.
	return dir.Close()
}

// Open takes over the journal of a session that has ended, and passes each intact record to visit. A torn end is cut off.
func Open[R any](dir string, visit func(R) (more bool)) (*Journal[R], error) {
	j, err := open[R](dir, 0)
	if err != nil {
		return nil, err
	}
	in, left := bufio.NewReader(j.log.file), j.log.size
	for {
		var header [headerSize]byte
		_, err := io.ReadFull(in, header[:])
		length := int64(binary.BigEndian.Uint32(header[:]))
		if err != nil || length == 0 || length > left-headerSize {
			break
		}
		body := make([]byte, length)
		var record R
		if _, err := io.ReadFull(in, body); err != nil || crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(header[4:]) {
			break
		}
		if gob.NewDecoder(bytes.NewReader(body)).Decode(&record) != nil {
			j.Close()
			return nil, fmt.Errorf("%s: %w", dir, ErrOtherVersion)
		}
		left -= headerSize + length
		if !visit(record) {
			return j, nil
		}
	}
	j.log.size -= left
	return j, j.log.file.Truncate(j.log.size)
}

func open[R any](dir string, flag int) (*Journal[R], error) {
	j := &Journal[R]{Dir: dir}
	for name, part := range map[string]*appender{"log": &j.log, "pack": &j.pack} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|flag, 0o600)
		if err != nil {
			j.Close()
			return nil, err
		}
		part.file = file
	}
	if err := syscall.Flock(int(j.log.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		j.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrInUse
		}
		return nil, err
	}
	for _, part := range []*appender{&j.log, &j.pack} {
		info, err := part.file.Stat()
		if err != nil {
			j.Close()
			return nil, err
		}
		part.size = info.Size()
	}
	return j, nil
}

// Append adds a record. It is durable after the next Commit that succeeds.
func (j *Journal[R]) Append(record R) {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(record); err != nil {
		panic(err) // Only a type that gob cannot encode gets here.
	}
	j.log.pending = binary.BigEndian.AppendUint32(j.log.pending, uint32(body.Len()))
	j.log.pending = binary.BigEndian.AppendUint32(j.log.pending, crc32.ChecksumIEEE(body.Bytes()))
	j.log.pending = append(j.log.pending, body.Bytes()...)
	if len(j.log.pending) >= 4*flushAt {
		_ = j.Commit() // The caller's own Commit reports it.
	}
}

// Put stores a content. It fails only when the disk is full and too much is waiting.
func (j *Journal[R]) Put(data []byte) (Blob, bool) {
	if len(j.pack.pending) >= flushAt {
		err := j.flush(&j.pack)
		if err != nil && len(j.pack.pending) >= maxPending {
			return Blob{}, false
		}
	}
	blob := Blob{j.pack.size + int64(len(j.pack.pending)), int64(len(data))}
	j.pack.pending = append(j.pack.pending, data...)
	return blob, true
}

// Get returns a stored content.
func (j *Journal[R]) Get(blob Blob) ([]byte, error) {
	if end := j.pack.size + int64(len(j.pack.pending)); blob.Offset < 0 || blob.Length < 0 || blob.Offset > end-blob.Length {
		return nil, errors.New("it lies outside the journal")
	}
	data := make([]byte, blob.Length)
	if waiting := blob.Offset - j.pack.size; waiting >= 0 && waiting+blob.Length <= int64(len(j.pack.pending)) {
		copy(data, j.pack.pending[waiting:])
		return data, nil
	}
	_, err := j.pack.file.ReadAt(data, blob.Offset)
	return data, err
}

// Commit makes all that was added durable: contents first, so that no record names one that is missing.
func (j *Journal[R]) Commit() error {
	for _, part := range []*appender{&j.pack, &j.log} {
		if err := j.flush(part); err != nil {
			return err
		}
		if part.dirty {
			if err := syscall.Fdatasync(int(part.file.Fd())); err != nil {
				return err
			}
			part.dirty = false
		}
	}
	return nil
}

func (j *Journal[R]) flush(part *appender) error {
	if len(part.pending) == 0 {
		return nil
	}
	if _, err := part.file.WriteAt(part.pending, part.size); err != nil {
		_ = part.file.Truncate(part.size)
		if j.ReleaseReserve() {
			return j.flush(part)
		}
		return err
	}
	part.size += int64(len(part.pending))
	part.pending = part.pending[:0]
	part.dirty = true
	return nil
}

// ReleaseReserve frees the space that was set aside, and reports whether there was any.
func (j *Journal[R]) ReleaseReserve() bool { return os.Remove(filepath.Join(j.Dir, "reserve")) == nil }

// Close releases the journal and leaves it on disk.
func (j *Journal[R]) Close() {
	_ = j.log.file.Close()
	_ = j.pack.file.Close()
}

// Remove deletes the journal.
func (j *Journal[R]) Remove() error {
	defer j.Close()
	return os.RemoveAll(j.Dir)
}
