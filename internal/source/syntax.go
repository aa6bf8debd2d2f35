package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"repair/internal/value"
)

// Outline is what Puppet's lexer and parser say about a manifest.
type Outline struct {
	Tokens []Token      `json:"tokens"` // in the lexer's order, without whole strings
	Nodes  []SyntaxNode `json:"nodes"`  // parents first
}

// Token is a token of Puppet's lexer.
type Token struct {
	Kind   string `json:"kind"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	Text   string `json:"text"` // of a part of an interpolated string
}

// SyntaxNode is a node of Puppet's syntax tree. Its offset and length are exact for leaves only.
type SyntaxNode struct {
	Kind   string     `json:"kind"`
	Role   string     `json:"role"`   // the attribute of the parent that holds it
	Parent int        `json:"parent"` // an index; -1 at the top
	Offset int        `json:"offset"`
	Length int        `json:"length"`
	Value  value.JSON `json:"value"` // a literal's value, or a name
}

// DataNode is a node of a data file, as Psych parsed it. Its span is in bytes and includes its anchor and tag.
type DataNode struct {
	Kind   string     `json:"kind"`
	Parent int        `json:"parent"` // an index; -1 for the root
	Start  int        `json:"start"`
	End    int        `json:"end"`
	Anchor string     `json:"anchor"` // of an alias, the one that it names
	Value  value.JSON `json:"value"`  // of a scalar; a symbol's name
	Symbol bool       `json:"symbol"`
	Merge  bool       `json:"merge"` // as a key, it merges hashes into its mapping
}

// The limits of a data file. The Ruby worker is given them too.
const (
	MaxDataBytes = 4 << 20
	// MaxDataDepth and MaxDataValues hold with aliases expanded.
	MaxDataDepth  = 100
	MaxDataValues = 500_000
)

const saveAsUTF8 = "Save it as UTF-8 without a byte order mark."

var byteOrderMark = []byte("\ufeff")

func isText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

// CheckManifest refuses a manifest that is not plain UTF-8.
func CheckManifest(text []byte) error {
	switch {
	case bytes.HasPrefix(text, byteOrderMark):
		return &Diagnostic{Summary: "the manifest starts with a byte order mark (BOM), which Puppet refuses", Remedy: saveAsUTF8}
	case !isText(text):
		return &Diagnostic{Summary: "the manifest is not UTF-8 text", Remedy: saveAsUTF8}
	}
	return nil
}

// CheckData refuses a data file that is too large or is not UTF-8 text.
func CheckData(text []byte) error {
	switch {
	case len(text) > MaxDataBytes:
		return &Diagnostic{Summary: fmt.Sprintf("the data file is larger than the limit of %d MiB", MaxDataBytes>>20), Remedy: "Split it."}
	case bytes.HasPrefix(text, []byte("\xff\xfe")), bytes.HasPrefix(text, []byte("\xfe\xff")):
		return &Diagnostic{Summary: "the data file starts with the byte order mark (BOM) of UTF-16", Remedy: saveAsUTF8}
	case !isText(text):
		return &Diagnostic{Summary: "the data file is not UTF-8 text", Remedy: saveAsUTF8}
	case bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")):
		return &Diagnostic{Summary: "the data file ends lines with CR alone", Remedy: "Save it with LF or CRLF line ends."}
	case bytes.HasPrefix(text, byteOrderMark) && IsJSON(text[len(byteOrderMark):]):
		return &Diagnostic{Summary: "the data file starts with a byte order mark (BOM), which JSON does not allow", Remedy: saveAsUTF8}
	}
	return nil
}

// IsJSON reports whether text is a JSON object or array. That is YAML too, but has to stay JSON when it is edited.
func IsJSON(text []byte) bool {
	return bytes.IndexAny(bytes.TrimSpace(text), "{[") == 0 && json.Valid(text)
}
