package catalog

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"crypto/rand"
)

// TokenKey makes the tokens of secrets equal throughout one search, and useless outside it.
var TokenKey = rand.Text()

// inspect quotes one line as Ruby's String#inspect does.
var inspect = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#{", `\#{`, "#$", `\#$`, "#@", `\#@`, "\t", `\t`)

// SensitiveToken is what stands in this run's catalogs for Sensitive(line). It tells which text of the code is a secret.
func SensitiveToken(line string) string {
	return fmt.Sprintf("%s%.8x>", SensitivePrefix, sha256.Sum256([]byte(TokenKey+`"`+inspect.Replace(line)+`"`)))
}

// Tokens matches what stands in a catalog for a sensitive or a deferred value.
var Tokens = regexp.MustCompile(`<(?:sensitive|deferred) [0-9a-f]+>`)

// EncryptedToken is what stands in this run's catalogs for one ENC[...] of eyaml.
func EncryptedToken(block string) string {
	return fmt.Sprintf("%s%.8x>", SensitivePrefix, sha256.Sum256([]byte(TokenKey+strings.Join(strings.Fields(block), ""))))
}

// IsPrivate is whether the code keeps a resource's text from being shown.
func (r *Resource) IsPrivate() bool {
	return r != nil && (!r.Flag("show_diff", true) || r.Content != nil && (r.Content.Sensitive || r.Content.Unknown == SensitiveContent))
}
