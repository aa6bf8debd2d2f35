package guess

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/value"
)

// Reading is what a template's variable has to hold, or to gain, for the template to print some line.
type Reading struct {
	Variable string
	Value    any
	// Element is set where the template loops over the variable, and Value is one more item of it.
	Element bool
}

var (
	tags       = regexp.MustCompile(`<%.*?%>`)
	variable   = regexp.MustCompile(`(?:@|\$(?:\w+::)*)(\w+)`)
	local      = regexp.MustCompile(`^\W*([a-z_]\w*)`)
	quotedKey  = regexp.MustCompile(`\[\s*['"](\w+)['"]\s*\]`)
	blockStart = regexp.MustCompile(`(?:@|\$(?:\w+::)*)(\w+)[^|]*\|([\w\s,$]+)\|`)
)

// Read matches a line against each line of a template's source, and returns what each match asks of the variables.
func Read(template, line string) (matches [][]Reading) {
	source := strings.Split(strings.ToValidUTF8(template, ""), "\n")
	for at, text := range source {
		literals, pattern := tags.Split(text, -1), ""
		if key := strings.Fields(literals[0]); len(literals) < 2 || len(key) == 0 || !strings.Contains(line, key[0]) {
			continue
		}
		var printing []string
		for i, tag := range append(tags.FindAllString(text, -1), "") {
			pattern += blanks.ReplaceAllString(regexp.QuoteMeta(literals[i]), `\s+`)
			if code, prints := strings.CutPrefix(tag, "<%="); prints {
				pattern, printing = pattern+`(.*?)`, append(printing, code)
			}
		}
		found := regexp.MustCompile(`^\s*` + strings.TrimPrefix(pattern, `\s+`) + `\s*$`).FindStringSubmatch(line)
		var readings []Reading
		for i := 1; i < len(found); i++ {
			if printed := strings.TrimSpace(found[i]); printed != "" {
				readings = addReading(readings, printing[i-1], Natural(printed), source[max(0, at-loopReach):at+1])
			}
		}
		if readings != nil {
			matches = append(matches, readings)
		}
	}
	return matches
}

var blanks = regexp.MustCompile(`\s+`)

// loopReach is how many lines above a tag the loop that names its variable is looked for.
const loopReach = 12

func addReading(readings []Reading, code string, printed any, above []string) []Reading {
	r, name := Reading{Value: printed}, local.FindStringSubmatch(code)
	if named := variable.FindStringSubmatch(code); named != nil {
		name, r.Variable = named, named[1]
	}
	for _, text := range above {
		if loop := blockStart.FindStringSubmatch(text); loop != nil && name != nil && slices.Contains(plainValue.FindAllString(loop[2], -1), name[1]) {
			r.Variable, r.Element = loop[1], true
		}
	}
	key := quotedKey.FindStringSubmatch(code)
	if key != nil {
		r.Value = value.Hash{{Key: key[1], Value: printed}}
	}
	at := slices.IndexFunc(readings, func(other Reading) bool { return other.Variable == r.Variable })
	if at < 0 {
		return append(readings, r)
	}
	if hash, ok := readings[at].Value.(value.Hash); ok && key != nil {
		readings[at].Value = hash.With(key[1], printed)
	} else if r.Element {
		// Two of the loop's variables are a key and its value.
		readings[at] = Reading{Variable: r.Variable, Value: value.Hash{{Key: value.Text(readings[at].Value), Value: printed}}}
	}
	return readings
}

// Applied is the variable's value with the reading in it.
func (r Reading) Applied(old any) any {
	entries, isHash := r.Value.(value.Hash)
	switch hash, _ := old.(value.Hash); {
	case r.Element:
		items, _ := old.([]any)
		return append(slices.Clone(items), r.Value)
	case isHash:
		for _, entry := range entries {
			hash = hash.With(entry.Key, entry.Value)
		}
		return hash
	}
	return r.Value
}
