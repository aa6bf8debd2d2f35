package reason

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func inspectModule(t *testing.T, visit func(ast.Node, token.Position)) {
	files := token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		for node := range ast.Preorder(file) {
			visit(node, files.Position(node.Pos()))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

var verb = regexp.MustCompile(`%(?:%|[^a-zA-Z\[]*(?:\[(\d+)\])?[a-zA-Z])`)

func detailsOf(sentence ast.Expr) (count int) {
	next := 0
	for node := range ast.Preorder(sentence) {
		if literal, ok := node.(*ast.BasicLit); ok {
			for _, found := range verb.FindAllStringSubmatch(literal.Value, -1) {
				if index, err := strconv.Atoi(found[1]); err == nil {
					next = index
				} else if found[0] != "%%" {
					next++
				}
				count = max(count, next)
			}
		}
	}
	return count
}

// go vet cannot see that a Code is a format.
func TestEachReasonIsUsedAndGetsItsDetails(t *testing.T) {
	details, sentences := map[string]int{}, map[string]string{}
	inspectModule(t, func(node ast.Node, at token.Position) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || filepath.Base(filepath.Dir(at.Filename)) != "reason" {
			return
		}
		if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "Code" {
			details[spec.Names[0].Name] = detailsOf(spec.Values[0])
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
				if other, taken := sentences[literal.Value]; taken {
					t.Errorf("%s cannot be told from %s", spec.Names[0].Name, other)
				}
				sentences[literal.Value] = spec.Names[0].Name
			}
		}
	})
	codeIn := func(node ast.Node) string {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if from, ok := selector.X.(*ast.Ident); ok && from.Name == "reason" {
				return selector.Sel.Name
			}
		}
		return ""
	}
	used := map[string]bool{"Quoted": true}
	inspectModule(t, func(node ast.Node, at token.Position) {
		used[codeIn(node)] = true
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return
		}
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "With" && codeIn(method.X) != "" &&
			len(call.Args) != details[codeIn(method.X)] {
			t.Errorf("%s: %s takes %d details", at, codeIn(method.X), details[codeIn(method.X)])
		}
	})
	for name := range details {
		if !used[name] {
			t.Errorf("nothing gives the reason %s", name)
		}
	}
}

func TestListsAreShortened(t *testing.T) {
	if got := Quoted.With(strings.Fields("a b c d e f")).String(); got != "a, b, c, d and 2 more" {
		t.Errorf("got %q", got)
	}
}
