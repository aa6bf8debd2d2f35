package cache

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const (
	maxBytes = 512 << 20
	maxAge   = 24 * time.Hour
)

// sealed is a store on disk. The key of Uses comes from the subject, and that of Contents also from the state of the used files.
// So answers that are stale or damaged cannot be read, and neither can any by someone who has only the cache.
type sealed struct{ Uses, Contents []byte }

type contents struct {
	Salt    string
	Answers map[digest]Answer
}

func (s *Store) read() error {
	info, err := os.Stat(s.file)
	if err != nil {
		return err
	} else if time.Since(info.ModTime()) > maxAge {
		return errors.New("too old")
	}
	data, err := os.ReadFile(s.file)
	if err != nil {
		return err
	}
	var stored sealed
	var uses []use
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return err
	}
	if err := s.unseal(stored.Uses, nil, &uses); err != nil {
		return err
	}
	s.files = files{}
	for _, u := range uses {
		s.files.note(u)
	}
	var held contents
	err = s.unseal(stored.Contents, s.files.states(), &held)
	s.salt, s.earlier = held.Salt, held.Answers
	return err
}

func (s *Store) write(answers map[digest]Answer) error {
	uses, usesErr := s.seal(s.files.sorted(), nil)
	held, heldErr := s.seal(contents{s.salt, answers}, s.files.states())
	var data bytes.Buffer
	err := errors.Join(usesErr, heldErr, gob.NewEncoder(&data).Encode(sealed{uses, held}), os.MkdirAll(filepath.Dir(s.file), 0o700))
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.file, data.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(s.file)))
}

func (s *Store) cipher(more []byte) (cipher.AEAD, error) {
	key := sha256.Sum256(slices.Concat([]byte("key"), s.secret[:], more))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s *Store) seal(v any, more []byte) ([]byte, error) {
	var plain bytes.Buffer
	box, err := s.cipher(more)
	if err := errors.Join(err, gob.NewEncoder(&plain).Encode(v)); err != nil {
		return nil, err
	}
	return box.Seal(nil, nil, plain.Bytes(), nil), nil
}

func (s *Store) unseal(data, more []byte, v any) error {
	box, err := s.cipher(more)
	if err != nil {
		return err
	}
	plain, err := box.Open(nil, nil, data, nil)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(plain)).Decode(v)
}

// trim removes the stores that are too old, and the oldest of the rest until they fit.
func trim(dir string) {
	entries, _ := os.ReadDir(dir)
	var stores []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			stores = append(stores, info)
		}
	}
	slices.SortFunc(stores, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, store := range stores {
		size += store.Size()
		if size > maxBytes || time.Since(store.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(dir, store.Name()))
		}
	}
}
