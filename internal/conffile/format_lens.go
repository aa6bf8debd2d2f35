package conffile

import (
	"slices"
	"strconv"
	"strings"
)

// Lenses reads files with Augeas. It is safe for concurrent use.
type Lenses interface {
	// Parse reads a text with the lens for a path. ok is false if there is none, or it refuses the text.
	Parse(name, text string) (tree []LensNode, ok bool)
}

// LensNode is a node of Augeas's tree. Start and End are its bytes in the text.
type LensNode struct {
	Label, Value string
	Start, End   int
	Children     []LensNode
}

var commentLabels = []string{"#comment", "#mcomment", "#scomment"}

func lensParser(lenses Lenses, name string) parser {
	return func(text string) (d document, ok bool) {
		// Many lenses want a newline at the end.
		text = strings.TrimSuffix(text, "\n") + "\n"
		tree, ok := lenses.Parse(name, text)
		d.statements = d.readLens(tree, text)
		return d, ok
	}
}

func (d *document) readLens(nodes []LensNode, text string) (statements []*statement) {
	for _, node := range nodes {
		if slices.Contains(commentLabels, node.Label) {
			d.comments = append(d.comments, node.Value)
			continue
		}
		s := &statement{}
		if _, err := strconv.Atoi(node.Label); err == nil {
			// A numbered node is a row of a table or an element of a list, whose order counts.
			node.Label = ""
		} else if line := wholeLine(node, text); line != "" {
			s = settingOn(line)
		}
		s.text = node.Label + "=" + node.Value
		s.children = d.readLens(node.Children, text)
		statements = append(statements, s)
	}
	return statements
}

// wholeLine returns the line of a node that has exactly one to itself, or "".
func wholeLine(node LensNode, text string) string {
	if node.Start < 0 || node.End < node.Start || node.End > len(text) {
		return ""
	}
	spanned := text[node.Start:node.End]
	body := strings.TrimSpace(spanned)
	start := node.Start + strings.Index(spanned, body)
	line, _, _ := strings.Cut(text[strings.LastIndex(text[:start], "\n")+1:], "\n")
	if strings.TrimSpace(line) != body {
		return ""
	}
	return line
}
