package trace

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestEntriesOfEachVersionOpen(t *testing.T) {
	file := filepath.Join(t.TempDir(), "entry.json")
	read := func(text string) (Entry, error) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return readEntry(file)
	}
	got, err := read(`{"version":1,"path":"/home/ana/fix.rec","ssh":"web1","left_out":["/etc/motd:3"],"released":true,"closed":true}`)
	want := Entry{Version: 1, Path: "/home/ana/fix.rec", SSH: "web1", LeftOut: []string{"/etc/motd:3"}, Released: true, Closed: true}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := read(`{"version":2}`); err == nil || !strings.Contains(err.Error(), "Upgrade") {
		t.Errorf("got %v", err)
	}
}
