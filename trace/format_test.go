package trace

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/diffmodel"
	"repair/internal/source"
)

const sampleV1 = "testdata/format-1.rec"

func TestFormat1StaysReadable(t *testing.T) {
	r, err := Open(sampleV1)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, change := range r.Meaningful() {
		names = append(names, change.String())
	}
	if got, want := strings.Join(names, "; "), "file /etc/app/app.conf; rename /etc/app/old to /etc/app/\xffnew; user deploy"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	edit := r.Meaningful()[0]
	if string(edit.Before.Content) != "workers = 2\npassword = <redacted:1>\n" || string(edit.After.Content) != "workers = 8\npassword = <redacted:1>\n" {
		t.Errorf("got %q and %q", edit.Before.Content, edit.After.Content)
	}
	if role, _ := r.Node.Facts.Get("role"); r.Node.Certname != "web1.example.com" || role != "web" || len(r.Commands) != 1 || r.Catalog == nil {
		t.Errorf("got %+v", r)
	}
}

// A field that is renamed would be read as empty, with no error.
func TestFormat1LosesNoField(t *testing.T) {
	for _, sample := range []string{sampleV1, "testdata/format-1-node.rec"} {
		stored, err := os.ReadFile(sample)
		must(t, err)
		r, err := Open(sample)
		must(t, err)
		var again bytes.Buffer
		must(t, r.write(&again))
		want, err := unpack(bytes.NewReader(stored))
		must(t, err)
		got, err := unpack(&again)
		must(t, err)
		for name, member := range want {
			if !bytes.Equal(got[name], member) {
				t.Errorf("%s: %s is now\n%s\nand was\n%s", sample, name, got[name], member)
			}
		}
	}
}

func TestAnyBytesSurviveTheFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.rec")
	raw := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", " ", "\n", "é", "\xff", "\xc3", "\U0010FE41", "\ufffd", `"`, `\`}), 1, 6),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		state := func() *diffmodel.State {
			return &diffmodel.State{
				Type: diffmodel.File, Target: raw.Draw(t, "target"), Attrs: map[string]string{"a": raw.Draw(t, "attribute")},
				Content: append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "content")...),
			}
		}
		saved := &Recording{Commands: []Command{{Text: raw.Draw(t, "command"), Changes: []string{raw.Draw(t, "name")}}}}
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			saved.Changes = append(saved.Changes, diffmodel.Change{Kind: diffmodel.File, Name: "/" + raw.Draw(t, "path"), Before: state(), After: state()})
		}
		var data bytes.Buffer
		if err := saved.write(&data); err != nil {
			t.Fatal(err)
		}
		if got, err := read(&data); err != nil || !reflect.DeepEqual(got, saved) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})

	if err := (&Recording{Catalog: []byte("{}")}).Save(path); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command("tar", "-tzf", path).Output()
	if info, _ := os.Stat(path); err != nil || string(listing) != "recording.json\ncatalog.json\n" || info.Mode() != 0o600 {
		t.Errorf("tar lists %q (%v), and the mode is %v", listing, err, info.Mode())
	}
}

// archive makes a recording of one member, whose header may claim more than is there.
func archive(header tar.Header, content string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	writer := tar.NewWriter(zipped)
	header.Size = max(header.Size, int64(len(content)))
	_ = writer.WriteHeader(&header)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	_ = zipped.Close()
	return data.Bytes()
}

func TestDamagedRecordingsAreRefused(t *testing.T) {
	good, err := os.ReadFile(sampleV1)
	if err != nil {
		t.Fatal(err)
	}
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1
	index := func(text string) []byte { return archive(tar.Header{Name: indexMember}, text) }
	change := func(text string) []byte { return index(`{"version":1,"changes":[` + text + `]}`) }
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"empty", nil, "ends too early"},
		{"text", []byte("not a recording at all"), "is not a recording"},
		{"cut short", good[:len(good)/2], "ends too early"},
		{"a flipped bit", flipped, "checksum"},
		{"a newer format", index(`{"version":2}`), "newer repair"},
		{"no index", archive(tar.Header{Name: catalogMember}, "{}"), "no valid recording.json"},
		{"a member outside", archive(tar.Header{Name: "../x"}, ""), "unexpected member"},
		{"a link", archive(tar.Header{Name: "blobs/1", Typeflag: tar.TypeSymlink, Linkname: "x"}, ""), "unexpected member"},
		{"a huge member", archive(tar.Header{Name: "blobs/1", Size: 1 << 40}, ""), "more than 512 MB"},
		{"deep nesting", index(`{"version":1,"node":{"facts":` + strings.Repeat(`{"a":`, 50_000)), "no valid recording.json"},
		{"a path that climbs", change(`{"kind":"file","name":"/etc/../x","after":{}}`), "not absolute and plain"},
		{"a relative path", change(`{"kind":"rename","name":"/x","from":"x","after":{}}`), "not absolute and plain"},
		{"a certname that climbs", index(`{"version":1,"node":{"certname":"../x"}}`), "no certname"},
		{"an unknown kind", change(`{"kind":"spell","name":"x","after":{}}`), "no such kind"},
		{"no final state", change(`{"kind":"user","name":"x"}`), "no final state"},
		{"a missing blob", change(`{"kind":"file","name":"/x","after":{},"after_blob":"blobs/1"}`), "is missing"},
	} {
		path := filepath.Join(t.TempDir(), "a.rec")
		if err := os.WriteFile(path, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(path)
		var fault *source.Diagnostic
		if !errors.As(err, &fault) || fault.File != path || fault.Remedy == "" || !strings.Contains(fault.Summary, c.want) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
