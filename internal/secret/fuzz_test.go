package secret

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

var fragments = []string{
	"password", "token", "api_key", " = ", ": ", "=", " ", "\n", "\r\n", "  ", `"`, "'", `\"`, "|", ">", "<", "#", "hunter42", "é", "\xff",
	"mysql -p", "https://bob:", "@", "-----BEGIN PRIVATE KEY-----", "<redacted:1>", "<redacted", "/g", "(", ",",
}

func TestASecretIsHiddenWhateverSurroundsIt(t *testing.T) {
	const planted = "Zq7xK2mW9vLp"
	for _, text := range generate.Examples(1000, func(t *rapid.T) string {
		form := generate.Pick(t, "password = %s", "db_password: %s", `"token": "%s"`, "url https://bob:%s@db", "<password>%s</password>")
		return generate.Chain(t, 6, fragments...) + "\n" + fmt.Sprintf(form, planted) + "\n" + generate.Chain(t, 6, fragments...)
	}) {
		var r Redactor
		if redacted := r.Text(text); strings.Contains(redacted+Mask(text), planted) || !Holds(text) {
			t.Errorf("%q becomes %q", text, redacted)
		}
	}
}

func FuzzRedactor(f *testing.F) {
	generate.Seed(f, 200, 10, fragments...)
	f.Fuzz(func(t *testing.T, text string) {
		if masked := Mask(text); strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q is masked as %q, with other lines", text, masked)
		}
		if Withhold("/etc/shadow", []byte(text)) == "" || Withhold(text, []byte(text+"\n-----BEGIN PRIVATE KEY-----")) == "" {
			t.Errorf("%q keeps a secret file from being withheld", text)
		}
		var r Redactor
		redacted := r.Command(text)
		var restore []string
		for secret, number := range r.numbers {
			restore = append(restore, Placeholder(number), secret)
		}
		// A text that has placeholders of its own cannot be told from its redaction.
		if got := strings.NewReplacer(restore...).Replace(redacted); got != text && !Numbered.MatchString(text) {
			t.Errorf("%q becomes %q, in which more than its secrets has changed", text, redacted)
		}
	})
}
