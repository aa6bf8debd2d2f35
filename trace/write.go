package trace

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Save writes the recording with mode 0600. The file appears whole or not at all.
func (r *Recording) Save(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a regular file", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := r.write(file); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	// The journal is removed next, so the new name has to outlast a loss of power.
	dir, err := os.Open(filepath.Dir(path))
	if err == nil {
		_ = errors.Join(dir.Sync(), dir.Close()) // Some file systems sync no directory.
	}
	return nil
}

func (r *Recording) write(out io.Writer) error {
	var contents blobs
	text, err := json.MarshalIndent(storeRecording(r, &contents), "", " ")
	if err != nil {
		return err
	}
	members := []member{{indexMember, text}}
	if r.Catalog != nil {
		members = append(members, member{catalogMember, r.Catalog})
	}
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	for _, m := range append(members, contents.members...) {
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: 0o600, Size: int64(len(m.data)), ModTime: r.Ended}); err != nil {
			return err
		}
		if _, err := archive.Write(m.data); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

type member struct {
	name string
	data []byte
}

// blobs gives each distinct content one member of the archive.
type blobs struct {
	members []member
	names   map[string]string
}

// add returns the member's name, or "" for no content.
func (b *blobs) add(content []byte) string {
	if name, known := b.names[string(content)]; known || len(content) == 0 {
		return name
	}
	if b.names == nil {
		b.names = map[string]string{}
	}
	name := fmt.Sprintf("blobs/%d", len(b.members)+1)
	b.names[string(content)] = name
	b.members = append(b.members, member{name, content})
	return name
}
