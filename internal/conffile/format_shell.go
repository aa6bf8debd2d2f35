package conffile

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func parseShell(text string) (d document, ok bool) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	// A shell takes a CR for part of a word, and this parser drops it.
	if err != nil || strings.Contains(text, "\r") {
		return d, false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if comment, isComment := node.(*syntax.Comment); isComment {
			d.comments = append(d.comments, comment.Text)
		}
		return true
	})
	printer := syntax.NewPrinter(syntax.Minify(true))
	for _, command := range file.Stmts {
		var printed strings.Builder
		if printer.Print(&printed, command) != nil {
			return d, false
		}
		variable := assignedBy(command)
		d.statements = append(d.statements, &statement{
			text: printed.String(), key: variable, defines: []string{strings.ToLower(variable)}, uses: wordsOf(printed.String()),
		})
	}
	return d, true
}

// assignedBy returns the variable that a command sets, if it does nothing else.
func assignedBy(command *syntax.Stmt) string {
	var assignments []*syntax.Assign
	switch c := command.Cmd.(type) {
	case *syntax.CallExpr:
		if len(c.Args) == 0 {
			assignments = c.Assigns
		}
	case *syntax.DeclClause:
		assignments = c.Args
	}
	if len(assignments) != 1 || assignments[0].Name == nil || command.Redirs != nil || command.Background {
		return ""
	}
	variable := assignments[0].Name.Value
	syntax.Walk(assignments[0], func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			variable = ""
		case *syntax.ParamExp:
			if node.Excl || node.Exp != nil {
				variable = ""
			}
		case *syntax.Lit:
			// A tilde reads HOME without naming it.
			if strings.Contains(node.Value, "~") {
				variable = ""
			}
		}
		return true
	})
	return variable
}
