package learn

import (
	"reflect"
	"testing"

	"repair/internal/catalog"
)

func TestAStoredModelOfTheFirstFormatOpensWhole(t *testing.T) {
	learner := New(Options{Cache: "testdata/cache-v1"})
	defer learner.Close()
	if m := learner.recall(&site{cat: &catalog.Catalog{}, root: t.TempDir()}, "sample"); m != nil {
		t.Errorf("it was taken on a machine that lacks its input: %+v", m)
	}
	want := []*model{{
		Script: "cat '/srv/app/conf' >'/srv/app/copy'", Guard: "test -s '/srv/app/conf'", Runs: 4, Checked: 2,
		Touched: map[string]string{"/srv/app/conf": "5f1c0de2a7b94c3e8d60417a2b9e35f0"},
	}}
	if got := learner.known["sample"]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheCacheFollowsTheEnvironment(t *testing.T) {
	t.Setenv("REPAIR_CACHE", "/var/cache/ci")
	if got := DefaultCache(); got != "/var/cache/ci/learned" {
		t.Error(got)
	}
}
