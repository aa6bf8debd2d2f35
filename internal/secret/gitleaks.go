package secret

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// tokenRule is one of gitleaks' rules for the tokens of a service.
type tokenRule struct {
	ID, Regex, Path string
	Keywords        []string
	Entropy         float64
	SecretGroup     int

	pattern func() *regexp.Regexp
}

// tokenRules are read only once a text may hold a token, and each is compiled only once its keyword is seen.
var tokenRules = sync.OnceValue(func() (rules []tokenRule) {
	var config struct{ Rules []tokenRule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(err)
	}
	for _, rule := range config.Rules {
		// Settings and commands are judged here, by rules that keep the harmless part.
		if rule.Regex != "" && rule.Path == "" && rule.ID != "generic-api-key" && !strings.HasPrefix(rule.ID, "curl-") {
			rule.pattern = lazy(rule.Regex)
			rules = append(rules, rule)
		}
	}
	return rules
})

func findTokens(text, lower string) (spans []span) {
	at := 0
	for line := range strings.Lines(text) {
		if mayHoldToken(line) {
			for _, rule := range tokenRules() {
				if hasAny(lower[at:at+len(line)], rule.Keywords) {
					spans = append(spans, rule.find(line, at)...)
				}
			}
		}
		at += len(line)
	}
	return spans
}

// minTokenLength is that of the shortest run of letters and digits in the tokens that the rules know.
const minTokenLength = 10

func mayHoldToken(line string) bool {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r > 0x7f || !isWordByte(byte(r)) }) {
		if len(word) >= minTokenLength && classChanges(word) >= 2 || len(word) >= 2*minTokenLength {
			return true
		}
	}
	return false
}

func (r tokenRule) find(line string, offset int) (spans []span) {
	for _, groups := range r.pattern().FindAllStringSubmatchIndex(line, -1) {
		group := r.SecretGroup
		for n := 1; group == 0 && 2*n < len(groups); n++ {
			if groups[2*n+1] > groups[2*n] {
				group = n
			}
		}
		if start, end := groups[2*group], groups[2*group+1]; start >= 0 && entropy(line[start:end]) > r.Entropy {
			spans = append(spans, span{offset + start, offset + end})
		}
	}
	return spans
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) (bits float64) {
	var counts [256]float64
	for _, b := range []byte(text) {
		counts[b]++
	}
	for _, count := range counts {
		if share := count / float64(len(text)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
