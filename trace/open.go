package trace

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"repair/diffmodel"
	"repair/internal/source"
)

// A recording is untrusted: it is read into memory within these limits, and never unpacked to disk.
const (
	maxUnpacked = 512 << 20
	maxMember   = 256 << 20
	maxMembers  = 500_000
	maxValues   = 5_000_000 // JSON objects and arrays in the index, each of which costs far more than its two bytes
)

var (
	memberName = regexp.MustCompile(`^(recording\.json|catalog\.json|blobs/\d+)$`)
	errNewer   = errors.New("it was written by a newer repair")
)

// Open reads a recording. Any fault of the file is a *source.Diagnostic.
func Open(name string) (*Recording, error) {
	fault := func(summary, remedy string) error {
		return &source.Diagnostic{Location: source.Location{File: name}, Summary: summary, Remedy: remedy}
	}
	file, err := os.Open(name)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fault("no permission to read the recording", "A recording has mode 0600: read it as its owner, or chown it.")
	case err != nil:
		return nil, fault("cannot open the recording: "+errors.Unwrap(err).Error(), "Make one with `repair --record`.")
	}
	defer func() { _ = file.Close() }()
	recording, err := read(file)
	switch {
	case errors.Is(err, errNewer):
		return nil, fault("cannot read the recording: "+err.Error(), "Upgrade repair on this machine.")
	case err != nil:
		return nil, fault("the recording is damaged, or is not a recording: "+err.Error(),
			"Copy it again from the server, in binary mode, or make a new one there with `repair capture`.")
	}
	return recording, nil
}

func read(in io.Reader) (*Recording, error) {
	members, err := unpack(in)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, errors.New("it ends too early")
	} else if err != nil {
		return nil, err
	}
	text := members[indexMember]
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > maxValues {
		return nil, fmt.Errorf("%s holds more than %d values", indexMember, maxValues)
	}
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil || head.Version < 1 {
		return nil, fmt.Errorf("it has no valid %s", indexMember)
	}
	if head.Version > formatVersion {
		return nil, fmt.Errorf("%w (format %d; this one reads up to %d)", errNewer, head.Version, formatVersion)
	}
	stored := index{Recording: &Recording{Catalog: members[catalogMember]}}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("%s: %w", indexMember, err)
	}
	recording := stored.Recording
	if name := recording.Node.Certname + recording.Node.Environment; strings.ContainsAny(name, "/\x00") || strings.Contains(name, "..") {
		return nil, fmt.Errorf("%q in %q is no certname and environment", recording.Node.Certname, recording.Node.Environment)
	}
	recording.Commands = recodeCommands(recording.Commands, unescapeBytes)
	for _, entry := range stored.Changes {
		change := recode(entry.Change, unescapeBytes)
		if err := errors.Join(validate(change), load(change.Before, entry.BeforeBlob, members), load(change.After, entry.AfterBlob, members)); err != nil {
			return nil, fmt.Errorf("%q: %w", change.String(), err)
		}
		recording.Changes = append(recording.Changes, change)
	}
	return recording, nil
}

func unpack(in io.Reader) (map[string][]byte, error) {
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: zipped, N: maxUnpacked}
	archive := tar.NewReader(limited)
	members := map[string][]byte{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum is only tested at the very end of the stream.
			_, err = io.Copy(io.Discard, limited)
			if limited.N == 0 {
				err = fmt.Errorf("it unpacks to more than %d MB", maxUnpacked>>20)
			}
			return members, err
		}
		if err != nil {
			return nil, err
		}
		_, repeated := members[header.Name]
		switch {
		case repeated || header.Typeflag != tar.TypeReg || !memberName.MatchString(header.Name):
			return nil, fmt.Errorf("it holds the unexpected member %q", header.Name)
		case header.Size > min(maxMember, limited.N) || len(members) >= maxMembers:
			return nil, fmt.Errorf("it unpacks to more than %d MB, %d MB in one member or %d members", maxUnpacked>>20, maxMember>>20, maxMembers)
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return nil, err
		}
		members[header.Name] = data
	}
}

func load(state *diffmodel.State, blob string, members map[string][]byte) error {
	data, found := members[blob]
	switch {
	case blob != "" && (!found || state == nil):
		return fmt.Errorf("its content %q is missing", blob)
	case blob != "":
		state.Content = data[:len(data):len(data)]
	case state != nil && state.Type == diffmodel.File && !state.Absent && state.Withheld == "":
		state.Content = []byte{}
	}
	return nil
}

func validate(c diffmodel.Change) error {
	var paths []string
	switch c.Kind {
	case diffmodel.File, diffmodel.Directory, diffmodel.Link:
		paths = []string{c.Name}
	case diffmodel.Rename:
		paths = []string{c.Name, c.From}
	case diffmodel.Package, diffmodel.User, diffmodel.Group, diffmodel.AuthorizedKey, diffmodel.Cron, diffmodel.Host,
		diffmodel.Mount, diffmodel.Service:
	default:
		return errors.New("no such kind of change")
	}
	if c.In != "" {
		paths = append(paths, c.In)
	}
	for _, name := range paths {
		if !path.IsAbs(name) || path.Clean(name) != name || strings.Contains(name, "\x00") {
			return errors.New("its path is not absolute and plain")
		}
	}
	if c.After == nil || c.Name == "" {
		return errors.New("it has no name or no final state")
	}
	return nil
}
