package value_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
	"repair/internal/value"
)

func readsBack(t *testing.T, v any) {
	t.Helper()
	data, err := json.Marshal(value.JSON{Value: v})
	if err != nil {
		t.Fatal(err)
	}
	if read, err := value.FromJSON(data); err != nil || !value.Equal(read, v) {
		t.Errorf("%#v is written as %s, and read as %#v, %v", v, data, read, err)
	}
}

func TestValuesReadBackFromJSON(t *testing.T) {
	for _, v := range generate.Examples(500, func(t *rapid.T) any { return generate.Value(t, 3) }) {
		readsBack(t, v)
	}
}

func TestEndlessNestingIsRefused(t *testing.T) {
	if _, err := value.FromJSON(bytes.Repeat([]byte("["), 20<<20)); err == nil {
		t.Error("it was read")
	}
}

func FuzzFromJSON(f *testing.F) {
	generate.Seed(f, 200, 6, "{", "}", "[", "]", `"a"`, `"a":`, ",", "1", "2.0", "-0.0", "1e400", "99999999999999999999", "null", "[]", " ")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := value.FromJSON([]byte(text))
		var reference any
		if want := json.Unmarshal([]byte(text), &reference); (err == nil) != (want == nil) {
			t.Fatalf("%q gives %v, but encoding/json gives %v", text, err, want)
		}
		if err == nil {
			readsBack(t, v)
		}
	})
}
