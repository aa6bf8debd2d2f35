package report

import (
	"slices"
	"strings"
	"testing"

	"repair/internal/diff"

	"pgregory.net/rapid"
)

func marked(line diff.Line) string {
	text := line.Text
	for _, mark := range slices.Backward(line.Marks) {
		text = text[:mark.Start] + "[" + text[mark.Start:mark.End] + "]" + text[mark.End:]
	}
	return string(rune(line.Op)) + text
}

func TestEmphasis(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"one value", "workers: 768\n", "workers: 4096\n", "-workers: [768]|+workers: [4096]"},
		{"an added argument", "account { 'alice': }\n", "account { 'alice': tabstop => 4 }\n",
			"-account { 'alice': }|+account { 'alice':[ tabstop => 4] }"},
		{"unrelated lines", "listen 80\n", "# nothing alike here\n", "-listen 80|+# nothing alike here"},
		{"a line before its partner", "port = 80\n", "# why\nport = 81\n", "-port = [80]|+# why|+port = [81]"},
		{"a line's end", "a = 1\n", "a = 1\r\n", "-a = 1|+a = 1[\r]"},
		{"not ASCII", "name: café x\n", "name: thé x\n", "-name: [café] x|+name: [thé] x"},
	} {
		var got []string
		for _, line := range CompareFile("f", []byte(c.before), []byte(c.after), nil).Hunks[0] {
			got = append(got, marked(line))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestAChangedSecretShowsAsAChangedLine(t *testing.T) {
	mask := strings.NewReplacer("hunter2", "***", "letmein", "***").Replace
	got := CompareFile("f", []byte("user a\npass hunter2\n"), []byte("user a\npass letmein\n"), mask).String()
	if want := "@@ -1,2 +1,2 @@\n user a\n-pass ***\n+pass ***\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestBinaryContentIsOnlyNoted(t *testing.T) {
	if file := CompareFile("f", nil, []byte("a\x00b"), nil); !file.Created || file.Hunks != nil || !strings.Contains(file.Note, "binary") {
		t.Errorf("got %+v", file)
	}
}

func TestAlignHoldsBothTexts(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("ab \r\n\né")))
	rapid.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		var old, next strings.Builder
		for _, line := range diff.Align(before, after) {
			whole := line.Text
			if !line.NoNewline {
				whole += "\n"
			}
			if line.Old > 0 {
				old.WriteString(whole)
			}
			if line.New > 0 {
				next.WriteString(whole)
			}
		}
		if old.String() != before || next.String() != after {
			t.Fatalf("got %q and %q", old.String(), next.String())
		}
		for _, line := range slices.Concat(CompareFile("f", []byte(before), []byte(after), nil).Hunks...) {
			marked(line) // Panics on a mark outside its line.
		}
	})
}

func TestCodeThatNamesASecretIsShownWhole(t *testing.T) {
	const code = "'token' => Deferred('strip', [$pepper]),\npassword => Sensitive(lookup('db::password')),\n'secret' => $secret.unwrap,\n"
	file := NewMasker().Diff("site/app/manifests/init.pp", []byte(""), []byte(code))
	var shown string
	for _, line := range slices.Concat(file.Hunks...) {
		shown += line.Text + "\n"
	}
	if shown != code {
		t.Errorf("got\n%s", shown)
	}
}
