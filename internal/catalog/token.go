package catalog

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"crypto/rand"
)

// TokenKey makes the tokens of secrets equal throughout one run, and useless outside it.
var TokenKey = rand.Text()

// inspect quotes one line as Ruby's String#inspect does.
var inspect = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#{", `\#{`, "#$", `\#$`, "#@", `\#@`, "\t", `\t`)

// SensitiveToken is what stands in this run's catalogs for Sensitive(line). It tells which text of the code is a secret.
func SensitiveToken(line string) string {
	return fmt.Sprintf("%s%.8x>", SensitivePrefix, sha256.Sum256([]byte(TokenKey+`"`+inspect.Replace(line)+`"`)))
}
