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
	"regexp"

	"repair/internal/source"
)

// A recording is untrusted: it is read into memory within these limits, and never unpacked to disk.
const (
	maxUnpacked = 512 << 20
	maxMember   = 256 << 20
	maxMembers  = 500_000
	// A value in the index costs far more memory than its two bytes, and a change, a command or a package more still.
	maxContainers = 5_000_000
	maxValues     = 20_000_000
	maxItems      = 1_000_000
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
	recording, err := Read(file)
	switch {
	case errors.Is(err, errNewer):
		return nil, fault("cannot read the recording: "+err.Error(), "Upgrade repair on this machine.")
	case err != nil:
		return nil, fault("the recording is damaged, or is not a recording: "+err.Error(),
			"Copy it again from the server, in binary mode, or make a new one there with `repair capture`.")
	}
	return recording, nil
}

// Read is Open for a stream.
func Read(in io.Reader) (*Recording, error) {
	members, err := unpack(in)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, errors.New("it ends too early")
	} else if err != nil {
		return nil, err
	}
	return decode(members)
}

func decode(members map[string][]byte) (*Recording, error) {
	text := members[indexMember]
	if err := checkVersionAndSize(text); err != nil {
		return nil, err
	}
	var index storedRecording
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", indexMember, err)
	}
	if err := checkBlobs(index.Changes, members); err != nil {
		return nil, err
	}
	recording := index.load(members)
	if err := validate(recording); err != nil {
		return nil, err
	}
	return recording, nil
}

// checkVersionAndSize looks at the index without keeping any of its lists.
func checkVersionAndSize(text []byte) error {
	containers := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("["))
	if containers > maxContainers || bytes.Count(text, []byte(",")) > maxValues {
		return fmt.Errorf("%s holds too many values", indexMember)
	}
	var head struct {
		Version                     int
		Changes, Commands, Packages itemCount
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil || head.Version < 1:
		return fmt.Errorf("it has no valid %s", indexMember)
	case head.Version > formatVersion:
		return fmt.Errorf("%w (format %d; this one reads up to %d)", errNewer, head.Version, formatVersion)
	case max(head.Changes, head.Commands, head.Packages) > maxItems:
		return fmt.Errorf("it lists more than %d changes, commands or packages", maxItems)
	}
	return nil
}

// itemCount counts the items of a JSON array, also where its key is given twice.
type itemCount int

func (n *itemCount) UnmarshalJSON(data []byte) error {
	var items []struct{}
	_ = json.Unmarshal(data, &items) // The full reading reports a wrong type.
	*n += itemCount(len(items))
	return nil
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
