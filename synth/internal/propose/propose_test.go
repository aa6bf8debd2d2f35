package propose

import (
	"regexp"
	"testing"
)

func TestMatchingALineThatIsNotUTF8(t *testing.T) {
	if _, err := regexp.Compile(matching("caf\xe9 = 1\n", "caf\xe9 = 1", "caf\xe9 = 2")); err != nil {
		t.Error(err)
	}
}
