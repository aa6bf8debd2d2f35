package ospkg

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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

// Cache is a directory with one file per distribution, release and package. The empty one keeps nothing.
type Cache string

// DefaultCache is $REPAIR_CACHE/packages, or else in the user's cache directory.
func DefaultCache() Cache { return Cache(config.CacheDir("packages")) }

// cachedList is one file of the cache, and one line of a bundle.
type cachedList struct {
	Version      int           `json:"version"`
	Distribution string        `json:"distribution"`
	Listed       time.Time     `json:"listed"`
	Package      cachedPackage `json:"package"`
	// Lacked is set where the archive has no package of that name.
	Lacked bool `json:"lacked,omitempty"`
}

// cachedPackage is a catalog.Package in version 1 of the cache. No JSON name may change.
type cachedPackage struct {
	Name        string     `json:"name"`
	Version     string     `json:"version,omitempty"`
	Files       []string   `json:"files,omitempty"`
	Directories []string   `json:"directories,omitempty"`
	Conffiles   []string   `json:"conffiles,omitempty"`
	Depends     [][]string `json:"depends,omitempty"`
	Provides    []string   `json:"provides,omitempty"`
	Conflicts   []string   `json:"conflicts,omitempty"`

	Made     *catalog.Made     `json:"made,omitempty"`
	Programs map[string]string `json:"programs,omitempty"`
}

func newCachedList(d Distribution, p catalog.Package) cachedList {
	// The conversion stops compiling when catalog.Package changes.
	return cachedList{
		Version: cacheVersion, Distribution: d.String(), Listed: time.Now().UTC().Truncate(time.Second), Package: cachedPackage(p),
	}
}

func (r cachedList) valid() bool {
	needsNothing := func(alternatives []string) bool { return len(alternatives) == 0 }
	return r.Version == cacheVersion && validName(r.Distribution) && validName(r.Package.Name) &&
		!slices.ContainsFunc(r.Package.Depends, needsNothing)
}

func readList(file string) (r cachedList, ok bool) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err == nil && r.valid()
}

func (c Cache) file(distribution, name string) string {
	return filepath.Join(string(c), distribution, name+".json")
}

// load treats a damaged file as a missing one.
func (c Cache) load(d Distribution, name string) (cachedList, bool) {
	if c == "" || !validName(d.String()) {
		return cachedList{}, false
	}
	return readList(c.file(d.String(), name))
}

func (c Cache) store(r cachedList) error {
	if c == "" || !r.valid() {
		return fmt.Errorf("cannot keep the list of %s: there is no cache directory, or the list is not valid", r.Package.Name)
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
	dirs, _ := os.ReadDir(string(c))
	packed, count := gzip.NewWriter(w), 0
	for _, dir := range dirs {
		files, _ := os.ReadDir(filepath.Join(string(c), dir.Name()))
		for _, file := range files {
			if r, ok := readList(filepath.Join(string(c), dir.Name(), file.Name())); ok {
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
	lists, err := readBundle(bundle)
	if err != nil {
		return 0, &source.Diagnostic{
			Summary: "not a bundle of package lists: " + err.Error(),
			Remedy:  "Make one with `repair packages export FILE`.",
		}
	}
	for i, r := range lists {
		if err := c.store(r); err != nil {
			return i, err
		}
	}
	return len(lists), nil
}

func readBundle(bundle io.Reader) ([]cachedList, error) {
	packed, err := gzip.NewReader(bundle)
	if err != nil {
		return nil, err
	}
	var lists []cachedList
	for lines := json.NewDecoder(io.LimitReader(packed, maxBundle)); ; {
		var r cachedList
		err := lines.Decode(&r)
		switch {
		case errors.Is(err, io.EOF):
			return lists, nil
		case err != nil:
			return nil, err
		case r.Version > cacheVersion:
			return nil, fmt.Errorf("it has version %d, which needs a newer repair", r.Version)
		case !r.valid():
			return nil, fmt.Errorf("list %d is not valid", len(lists)+1)
		}
		lists = append(lists, r)
	}
}
