package ospkg

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/source"
)

const (
	cacheVersion = 1
	maxBundle    = 1 << 30
)

// Cache is a folder with one file per distribution, release and package. The empty one keeps nothing.
type Cache string

// DefaultCache is $REPAIR_CACHE/packages, or else in the user's cache folder.
func DefaultCache() Cache { return Cache(config.CacheDir("packages")) }

// record is one file of the cache, and one line of a bundle.
type record struct {
	Version      int             `json:"version"`
	Distribution string          `json:"distribution"`
	Listed       time.Time       `json:"listed"`
	Package      catalog.Package `json:"package"`
}

func (r record) valid() bool {
	return r.Version == cacheVersion && validName(r.Distribution) && validName(r.Package.Name)
}

func readRecord(file string) (r record, ok bool) {
	data, err := os.ReadFile(file)
	return r, err == nil && json.Unmarshal(data, &r) == nil && r.valid()
}

func (c Cache) file(distribution, name string) string {
	return filepath.Join(string(c), distribution, name+".json")
}

// load treats a damaged file as a missing one.
func (c Cache) load(d Distribution, name string) (record, bool) {
	if c == "" || !validName(d.String()) {
		return record{}, false
	}
	return readRecord(c.file(d.String(), name))
}

func (c Cache) store(r record) error {
	if c == "" || !r.valid() {
		return fmt.Errorf("cannot keep the list of %s: no cache folder, or an odd name", r.Package.Name)
	}
	data, err := json.Marshal(r)
	file := c.file(r.Distribution, r.Package.Name)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755)); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o644)
}

// Export writes every list as one bundle, gzipped JSON lines, and returns their number.
func (c Cache) Export(w io.Writer) (int, error) {
	folders, _ := os.ReadDir(string(c))
	packed, count := gzip.NewWriter(w), 0
	for _, folder := range folders {
		files, _ := os.ReadDir(filepath.Join(string(c), folder.Name()))
		for _, file := range files {
			if r, ok := readRecord(filepath.Join(string(c), folder.Name(), file.Name())); ok {
				if err := json.NewEncoder(packed).Encode(r); err != nil {
					return count, err
				}
				count++
			}
		}
	}
	return count, packed.Close()
}

// Import adds the lists of a bundle, and returns their number. It adds none of a damaged one.
func (c Cache) Import(bundle io.Reader) (int, error) {
	records, err := readBundle(bundle)
	if err != nil {
		return 0, &source.Diagnostic{Summary: "not a bundle of package lists: " + err.Error(), Remedy: "Make one with `repair packages export FILE`."}
	}
	for i, r := range records {
		if err := c.store(r); err != nil {
			return i, err
		}
	}
	return len(records), nil
}

func readBundle(bundle io.Reader) ([]record, error) {
	packed, err := gzip.NewReader(bundle)
	if err != nil {
		return nil, err
	}
	var records []record
	for lines := json.NewDecoder(io.LimitReader(packed, maxBundle)); ; {
		var r record
		switch err := lines.Decode(&r); {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return nil, err
		case r.Version > cacheVersion:
			return nil, fmt.Errorf("it has version %d, which needs a newer repair", r.Version)
		case !r.valid():
			return nil, fmt.Errorf("list %d has no valid name", len(records)+1)
		}
		records = append(records, r)
	}
}
