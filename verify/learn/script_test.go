package learn

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/smt"
	"repair/internal/testutil/generate"
	"repair/internal/value"
	"repair/verify"
)

// The guard compares with the quoted text, and the command writes the same text in plain single quotes.
func TestTheVerifierReadsAQuotedTextAsItWas(t *testing.T) {
	solver, err := smt.NewZ3(smt.Options{Jobs: 1})
	must(t, err)
	defer solver.Close()
	verifier := verify.New(verify.Options{Solver: solver})
	for _, text := range generate.Examples(200, generate.Text) {
		text = strings.ReplaceAll(text, "\r", "") // A model does not spell out a text with one.
		command := "printf %s '" + strings.ReplaceAll(text, "'", `'\''`) + "' >/srv/a"
		params := value.Hash{{Key: "command", Value: command}, {Key: "unless", Value: textTest("/srv/a", text)}}
		cat := &catalog.Catalog{Resources: []*catalog.Resource{{Type: "Exec", Title: "it", Native: true, Params: params}}}
		if report, err := verifier.Analyze(t.Context(), cat); err != nil || report.Idempotent != verify.Yes {
			t.Errorf("%q is quoted as %s: %+v, %v", text, quote(text), report, err)
		}
	}
}

func TestQuotingHidesNoSecret(t *testing.T) {
	for text, want := range map[string]bool{"user: bob\npassword: opensesame\n": true, "user: bob\nport: 80\n": false} {
		if script := literal(text) + " >/srv/a"; holdsSecret(script) != want {
			t.Errorf("%s: want %v", script, want)
		}
	}
}

func FuzzStoredModel(f *testing.F) {
	sample, err := os.ReadFile("testdata/cache-v1/sample.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	for _, text := range generate.Examples(50, generate.Text) {
		data, _ := encodeModel(&model{Script: literal(text), Guard: text, Touched: map[string]string{text: text}})
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := decodeModel([]byte(text))
		if m == nil {
			return
		}
		if data, err := encodeModel(m); err != nil || m.Script == "" || !reflect.DeepEqual(decodeModel(data), m) {
			t.Errorf("%+v is written as %s, %v", m, data, err)
		}
	})
}
