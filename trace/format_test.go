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
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/value"
	"repair/trace/internal/filled"
)

const (
	sampleV1 = "testdata/format-1.rec"
	sampleV2 = "testdata/format-2.rec"
)

func TestFormat2GetsItsLinesBackFromTheCode(t *testing.T) {
	r, err := Open(sampleV2)
	must(t, err)
	const text = "# Managed by Puppet\nlisten = 80\nworkers = 2\n"
	if after := string(r.Meaningful()[0].After.Content); strings.Contains(after, "listen") || bytes.Contains(r.Catalog, []byte("listen")) {
		t.Errorf("the untouched line is in clear: %s", after)
	}
	file := &catalog.Resource{
		Type: "File", Title: "/etc/app.conf", Name: "/etc/app.conf", Native: true,
		Params: value.Hash{{Key: "content", Value: text}}, Content: &catalog.Content{Bytes: []byte(text)},
	}
	restored, _ := r.Restored(Code{Catalog: &catalog.Catalog{Resources: []*catalog.Resource{file}}, Dir: t.TempDir()})
	recorded{t, restored}.edits("/etc/app.conf", text, strings.Replace(text, "= 2", "= 8", 1))
	contains(t, string(restored.Catalog), "listen = 80")
}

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
	password := "password = " + secret.Placeholder(1) + "\n"
	if string(edit.Before.Content) != "workers = 2\n"+password || string(edit.After.Content) != "workers = 8\n"+password {
		t.Errorf("got %q and %q", edit.Before.Content, edit.After.Content)
	}
	role, _ := r.Node.Facts.Get("role")
	if r.Node.Certname != "web1.example.com" || role != "web" || len(r.Commands) != 1 || r.Catalog == nil {
		t.Errorf("got %+v", r)
	}
}

// A field that is renamed would be read as empty, with no error. The first release wrote the last sample, with every field set.
func TestNoFormatLosesAField(t *testing.T) {
	for _, sample := range []string{sampleV2, sampleV1, "testdata/format-1-node.rec", "testdata/format-1-filled.rec"} {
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
		want[indexMember] = bytes.Replace(want[indexMember], []byte(`"version": 1`), []byte(`"version": 2`), 1)
		for name, member := range want {
			if !bytes.Equal(got[name], member) {
				t.Errorf("%s: %s is now\n%s\nand was\n%s", sample, name, got[name], member)
			}
		}
	}
}

func TestTheFileKeepsEveryFieldOfTheWorkingTypes(t *testing.T) {
	choices := filled.Choices{reflect.TypeFor[diffmodel.Kind](): {diffmodel.File, diffmodel.Directory, diffmodel.Link}}
	for seed := range uint64(50) {
		want := filled.Value[*Recording](seed, choices)
		want.Node.Certname = "web1"
		want.Node.Environment = "production"
		// These belong to one compile, or to several recordings.
		want.Node.Exports, want.Node.Answers, want.Conflicts = nil, nil, nil
		for i := range want.Packages {
			want.Packages[i].Programs = nil // They are large, and the archive has them.
		}
		for i := range want.Changes {
			want.Changes[i].Order = 0 // Restored derives it from the commands
		}
		var data bytes.Buffer
		must(t, want.write(&data))
		got, err := Read(&data)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the file forgets %q", seed, filled.Missing(got, want))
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
			change := diffmodel.Change{Kind: diffmodel.File, Name: "/" + raw.Draw(t, "path"), Before: state(), After: state()}
			saved.Changes = append(saved.Changes, change)
		}
		var data bytes.Buffer
		if err := saved.write(&data); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(&data); err != nil || !reflect.DeepEqual(got, saved) {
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
		{"a newer format", index(`{"version":3}`), "newer repair"},
		{"no index", archive(tar.Header{Name: catalogMember}, "{}"), "no valid recording.json"},
		{"a member outside", archive(tar.Header{Name: "../x"}, ""), "unexpected member"},
		{"a link", archive(tar.Header{Name: "blobs/1", Typeflag: tar.TypeSymlink, Linkname: "x"}, ""), "unexpected member"},
		{"a huge member", archive(tar.Header{Name: "blobs/1", Size: 1 << 40}, ""), "more than 512 MB"},
		{"deep nesting", index(`{"version":1,"node":{"facts":` + strings.Repeat(`{"a":`, 50_000)), "no valid recording.json"},
		{"a path that climbs", change(`{"kind":"file","name":"/etc/../x","after":{}}`), "not absolute and plain"},
		{"a relative path", change(`{"kind":"rename","name":"/x","from":"x","after":{}}`), "not absolute and plain"},
		{"a certname that climbs", index(`{"version":1,"node":{"certname":"../x"}}`), "the certname"},
		{"an unknown kind", change(`{"kind":"spell","name":"x","after":{}}`), "no such kind"},
		{"no final state", change(`{"kind":"user","name":"x"}`), "no final state"},
		{"an endless path", change(`{"kind":"file","name":"` + strings.Repeat("/a", maxPath) + `","after":{}}`), "too long"},
		{"a flood of changes", change(strings.Repeat("0,", maxItems) + "0"), "lists more than"},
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

func TestOneBlobCannotStandForEndlessContent(t *testing.T) {
	changes := strings.Repeat(`{"kind":"file","name":"/a","after":{},"after_blob":"blobs/1"},`, 600)
	index := `{"version":1,"changes":[` + strings.TrimSuffix(changes, ",") + `]}`
	_, err := decode(map[string][]byte{indexMember: []byte(index), "blobs/1": make([]byte, 1<<20)})
	if err == nil || !strings.Contains(err.Error(), "512 MB of content") {
		t.Errorf("got %v", err)
	}
}

// checkAccepted demands that a recording which was accepted can be used, and saved again.
func checkAccepted(t *testing.T, r *Recording) {
	if len(r.Meaningful()) > len(r.Changes) {
		t.Error("changes were invented")
	}
	for _, p := range r.Packages {
		if slices.ContainsFunc(p.Depends, func(alternatives []string) bool { return len(alternatives) == 0 }) {
			t.Errorf("%+v has a requirement that names nothing", p)
		}
	}
	var contents blobs
	index := storeRecording(r, &contents)
	members := map[string][]byte{}
	for _, m := range contents.members {
		members[m.name] = m.data
	}
	again := index.load(members)
	if err := validate(again); err != nil || !reflect.DeepEqual(again.Commands, r.Commands) || len(again.Changes) != len(r.Changes) {
		t.Errorf("%+v is stored as %+v: %v", r, again, err)
	}
}

func samples(t testing.TB) (files [][]byte) {
	for _, name := range []string{"format-1", "format-1-node", "format-1-filled"} {
		data, err := os.ReadFile("testdata/" + name + ".rec")
		must(t, err)
		files = append(files, data)
	}
	return files
}

func TestAnIndexWithAWrongValueIsRefusedOrUsable(t *testing.T) {
	field := regexp.MustCompile(`(?m)"[^"]*",?$|\d+,?$`)
	accepted := 0
	for _, sample := range samples(t) {
		members, err := unpack(bytes.NewReader(sample))
		must(t, err)
		index := string(members[indexMember])
		for _, at := range field.FindAllStringIndex(index, -1) {
			end := len(strings.TrimSuffix(index[:at[1]], ","))
			for _, wrong := range []string{`null`, `""`, `-1`, `[]`, `[[]]`, `{}`, `"/../a"`, `"blobs/9"`} {
				members[indexMember] = []byte(index[:at[0]] + wrong + index[end:])
				if r, err := decode(members); err == nil {
					accepted++
					checkAccepted(t, r)
				}
			}
		}
	}
	if accepted == 0 {
		t.Error("no index was accepted")
	}
}

func FuzzArchive(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := Read(bytes.NewReader(data)); err == nil {
			checkAccepted(t, r)
		}
	})
}

// FuzzIndex gets past the archive's checksum, which FuzzArchive rarely does.
func FuzzIndex(f *testing.F) {
	for _, sample := range samples(f) {
		members, err := unpack(bytes.NewReader(sample))
		must(f, err)
		f.Add(members[indexMember])
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		if r, err := decode(map[string][]byte{indexMember: index, "blobs/1": {'a'}, "blobs/2": {'b'}}); err == nil {
			checkAccepted(t, r)
		}
	})
}
