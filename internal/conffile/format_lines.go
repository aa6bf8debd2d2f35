package conffile

import (
	"regexp"
	"slices"
	"strings"
)

var commentMarkers = []string{"#", ";", "//"}

// lineSyntax is what the text of a file shows of a format for which there is no parser.
type lineSyntax struct {
	// markers start a comment, which is always a whole line.
	markers []string
	// nestsByIndentation is set where a colon opens a block, and nestsByBrackets where a brace or a tag closes one.
	nestsByIndentation, nestsByBrackets bool
	// spacesEquals is set where the format is known to take blanks around an equals sign.
	spacesEquals bool
}

func lineSyntaxOf(managed, fixed string) (s lineSyntax) {
	for line := range strings.Lines(managed) {
		line = strings.TrimSpace(line)
		for _, marker := range commentMarkers {
			// One word after the marker may be data, such as a channel or a colour.
			isProse := strings.Trim(line, marker) == "" || strings.ContainsAny(line, " \t=")
			if hasMarker(line, marker) && isProse && !slices.Contains(s.markers, marker) {
				s.markers = append(s.markers, marker)
			}
		}
	}
	for line := range strings.Lines(managed + "\n" + fixed) {
		if line = strings.TrimSpace(line); !s.isComment(line) {
			s.nestsByIndentation = s.nestsByIndentation || opensIndentedBlock.MatchString(line)
			s.nestsByBrackets = s.nestsByBrackets || strings.HasPrefix(line, "}") || strings.HasPrefix(line, "</")
			s.spacesEquals = s.spacesEquals || spacedEquals.MatchString(line)
		}
	}
	return s
}

var (
	opensIndentedBlock = regexp.MustCompile(`:(\s+[|>][-+]?)?$`)
	spacedEquals       = regexp.MustCompile(`^[^\s=]+(\s+=|=\s)`)
	// keyAndValue matches a line without its indentation: a key, and perhaps a separator and a value.
	keyAndValue = regexp.MustCompile(`^(-{0,2}[A-Za-z_][\w.-]*)(?:(\s*=\s*|:\s+|\s+)(.*))?$`)
	blanks      = regexp.MustCompile(`"[^"]*"|'[^']*'|\s+`)
	// oneWordName is a name that a setting may give to something, for other settings to refer to.
	oneWordName = regexp.MustCompile(`^[a-z_][\w.-]*$`)
)

func hasMarker(line, marker string) bool {
	endsShellCase := slices.Contains([]string{";;", ";&", ";;&"}, line)
	return strings.HasPrefix(line, marker) && !directive.MatchString(line) && !endsShellCase
}

func (s lineSyntax) isComment(line string) bool {
	return slices.ContainsFunc(s.markers, func(marker string) bool { return hasMarker(line, marker) })
}

func (s lineSyntax) parse(text string) (d document, ok bool) {
	// A block of text may hold anything, also what looks like a comment or a setting.
	if opensText.MatchString(text) {
		return d, false
	}
	var above string
	afterBlank := false
	for line := range strings.Lines(text) {
		body := strings.TrimSpace(line)
		indentation, _, _ := strings.Cut(line, body)
		switch {
		case strings.HasSuffix(above, `\`):
			d.statements = append(d.statements, &statement{text: line})
		case body == "":
			afterBlank = true
			continue
		case s.isComment(body):
			d.comments = append(d.comments, body)
			continue
		default:
			if afterBlank && isField(above) && isField(body) && !s.nestsByIndentation {
				d.statements = append(d.statements, &statement{text: "\n"})
			}
			d.addLine(s.level(indentation), s.normalized(body), line)
		}
		above = body
		afterBlank = false
	}
	return d, true
}

// opensText matches the start of a here-document, of a YAML block scalar, or of a string in triple quotes.
var opensText = regexp.MustCompile(`(?m)^[^#;\n]*(<<[-~]?\s*['"]?\w+['"]?\s*$|:\s+[|>][-+]?\s*$|"""|''')`)

// isField reports whether a line is "Key: value". An empty line between two of those starts a new stanza.
func isField(line string) bool {
	parts := keyAndValue.FindStringSubmatch(line)
	return parts != nil && strings.HasPrefix(parts[2], ":")
}

func (d *document) addLine(level, normalized, line string) {
	added := settingOn(line)
	added.text = level + normalized
	added.level = level
	// The line above a deeper one is its heading.
	if last := len(d.statements) - 1; last >= 0 && len(d.statements[last].level) < len(level) {
		d.statements[last].key = ""
	}
	d.statements = append(d.statements, added)
}

func (s lineSyntax) level(indentation string) string {
	switch {
	case s.nestsByIndentation:
		return indentation
	case s.nestsByBrackets || indentation == "":
		return ""
	}
	return " "
}

// normalized evens out the blanks between words, but not those in quotes or in the value after an equals sign or a colon.
func (s lineSyntax) normalized(body string) string {
	parts := keyAndValue.FindStringSubmatch(body)
	switch {
	case parts == nil || strings.TrimSpace(parts[2]) == "":
		return blanks.ReplaceAllStringFunc(body, func(found string) string {
			if strings.TrimSpace(found) == "" {
				return " "
			}
			return found
		})
	case s.spacesEquals || isField(body):
		return parts[1] + strings.TrimSpace(parts[2]) + parts[3]
	}
	return body
}

var (
	// orderedKeys open a block, read another file, or are rules that are tried in turn. So are the keys that start with an orderedStem.
	orderedKeys  = strings.Fields("match host if else fi source import allow deny accept drop reject permit return exit")
	orderedStems = []string{"include", "end", "rewrite"}
	// commonValues name nothing.
	commonValues = strings.Fields("yes no on off true false none all any auto")
)

// settingOn reads a line as a setting. The result has no key if the line may be anything else.
func settingOn(line string) *statement {
	body := strings.TrimSpace(line)
	parts := keyAndValue.FindStringSubmatch(strings.TrimSuffix(body, ";"))
	if parts == nil {
		return &statement{}
	}
	key, separator, held := strings.ToLower(parts[1]), strings.TrimSpace(parts[2]), strings.ToLower(parts[3])
	mayBeHeading := parts[2] == "" && strings.HasPrefix(line, body) && !strings.HasPrefix(key, "-")
	opensBlock := strings.ContainsAny(body[len(body)-1:], `{[(:,\`) || strings.Count(body, `"`)%2 == 1
	hasStem := slices.ContainsFunc(orderedStems, func(stem string) bool { return strings.HasPrefix(key, stem) })
	if mayBeHeading || opensBlock || hasStem || slices.Contains(orderedKeys, key) {
		return &statement{}
	}
	// A setting's opposite and its variant for patterns set the same thing: nocompress, AliasMatch.
	s := &statement{key: strings.TrimSuffix(strings.TrimPrefix(key, "no"), "match"), defines: []string{key}, uses: wordsOf(held)}
	for word := range strings.FieldsSeq(held) {
		if separator == "" && oneWordName.MatchString(word) && !slices.Contains(commonValues, word) {
			s.defines = append(s.defines, word)
		}
	}
	return s
}
