package puppet

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"repair/internal/catalog"
)

// inspect quotes one line as Ruby's String#inspect does.
var inspect = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#{", `\#{`, "#$", `\#$`, "#@", `\#@`, "\t", `\t`)

// SensitiveToken is what stands in this run's catalogs for Sensitive(line). It tells which text of the code is a secret.
func SensitiveToken(line string) string {
	return fmt.Sprintf("%s%.8x>", catalog.SensitivePrefix, sha256.Sum256([]byte(tokenKey+`"`+inspect.Replace(line)+`"`)))
}
