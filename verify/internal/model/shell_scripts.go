package model

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"repair/verify/internal/lang"
)

const maxScriptDepth = 4

var (
	// shellHeader has the options after the interpreter as its group.
	shellHeader = regexp.MustCompile(`^#! ?(?:/usr)?/bin/(?:env )?(?:ba|da)?sh(?: +-([eux]+))? *\n`)
	commentLine = regexp.MustCompile(`\n\s*#.*`)
)

// nestedScript returns what `sh -c SCRIPT`, `sh FILE` or a shipped script runs, with the shell for it. That is nil for any other command.
func (sh *shell) nestedScript(call *syntax.CallExpr, stmt *syntax.Stmt) (*shell, []*syntax.Stmt) {
	if call == nil || len(call.Args) == 0 || !sh.onlyDiscards(stmt) || sh.depth >= maxScriptDepth {
		return nil, nil
	}
	inner := *sh
	words := inner.words(call)
	inner.variables, inner.stopsAtFailure, inner.depth = map[string]string{}, false, sh.depth+1
	isShell := slices.Contains([]string{"sh", "bash", "dash"}, sh.program(words[0])) && len(words) > 1
	if isShell && words[1] == "-c" && len(words) == 3 {
		return &inner, inner.parse(words[2])
	}
	if isShell {
		words = words[1:]
	}
	text := sh.shippedProgram(words[0])
	if text == "" {
		return nil, nil
	}
	// Where it has no model, the paths that it names still count.
	sh.current.scripts = append(sh.current.scripts, commentLine.ReplaceAllString(text, ""))
	header := shellHeader.FindStringSubmatch(text)
	if header == nil && !isShell {
		return nil, nil
	}
	inner.stopsAtFailure = !isShell && strings.Contains(header[1], "e")
	for i, word := range words {
		inner.variables[strconv.Itoa(i)] = word
	}
	return &inner, inner.parse(text)
}

// adopt takes over what a nested shell has found.
func (sh *shell) adopt(inner *shell) { sh.problem, sh.failed = inner.problem, inner.failed }

// shippedProgram is the text of a program that the catalog or one of its packages ships, or "".
func (sh *shell) shippedProgram(word string) string {
	if name := sh.program(word); commands[name] != nil || tests[name] != nil || isTool(name) {
		return ""
	}
	candidates := []string{absolute(sh.cwd, word)}
	if !strings.Contains(word, "/") {
		candidates = nil
		for _, dir := range sh.path {
			candidates = append(candidates, path.Join(dir, word))
		}
	}
	for _, name := range slices.DeleteFunc(candidates, func(name string) bool { return !path.IsAbs(name) }) {
		if file := sh.byName[[2]string{"File", path.Clean(name)}]; file != nil {
			return knownText(file)
		}
		if text := sh.software.programs[canonical(name)]; text != "" {
			return text
		}
	}
	return ""
}

// knownText is what a file resource keeps in its file, or "" where that is not known.
func knownText(file *Resource) string {
	if file == nil || file.Content == nil || file.Content.Unknown != "" || file.Content.Sensitive || !file.Flag("replace", true) {
		return ""
	}
	return string(file.Content.Bytes)
}

// script runs the statements of a whole script. Only there may it set constants and options, and leave early.
func (sh *shell) script(stmts []*syntax.Stmt, fatal bool) *lang.Stmt {
	if len(stmts) == 0 {
		return sh.exit(lang.True, fatal)
	}
	stmt := stmts[0]
	rest := func() *lang.Stmt { return sh.script(stmts[1:], fatal) }
	// Each side of a branch has variables of its own.
	aside := func(stmts ...*syntax.Stmt) func() *lang.Stmt {
		return func() *lang.Stmt {
			variables, stops := sh.variables, sh.stopsAtFailure
			defer func() { sh.variables, sh.stopsAtFailure = variables, stops }()
			return sh.script(stmts, fatal)
		}
	}
	if status, isExit := exitStatus(stmt); isExit {
		return sh.exit(lang.Truth(status == "0"), fatal)
	}
	if sh.declares(stmt) {
		return rest()
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if _, leaves := exitStatus(cmd.Y); leaves && isBare(stmt) && cmd.Op == syntax.AndStmt && len(stmts) > 1 {
			return sh.branch([]*syntax.Stmt{cmd.X}, aside(cmd.Y), aside(stmts[1:]...))
		} else if leaves && isBare(stmt) && cmd.Op == syntax.OrStmt {
			return sh.branch([]*syntax.Stmt{cmd.X}, aside(stmts[1:]...), aside(cmd.Y))
		}
	case *syntax.IfClause:
		if last := len(cmd.Then) - 1; last >= 0 && cmd.Else == nil && isBare(stmt) {
			if _, leaves := exitStatus(cmd.Then[last]); leaves {
				return sh.branch(cmd.Cond, aside(cmd.Then...), aside(stmts[1:]...))
			}
		}
	}
	if len(stmts) == 1 {
		return sh.statement(stmt, fatal)
	}
	return lang.Do(sh.midway(stmt, fatal), rest())
}

func isBare(stmt *syntax.Stmt) bool {
	return !stmt.Negated && !stmt.Background && len(stmt.Redirs) == 0
}

func exitStatus(stmt *syntax.Stmt) (status string, isExit bool) {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || !isBare(stmt) || len(call.Args) != 2 || call.Args[0].Lit() != "exit" {
		return "", false
	}
	number, err := strconv.ParseUint(call.Args[1].Lit(), 10, 8)
	return strconv.FormatUint(number, 10), err == nil
}

var harmlessOptions = regexp.MustCompile(`^-[eux]+$`)

func isSetE(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) < 2 || call.Args[0].Lit() != "set" {
		return false
	}
	options, turnsOn := strings.CutPrefix(call.Args[1].Lit(), "-")
	return turnsOn && strings.Contains(options, "e")
}

// declares takes in a statement that only assigns variables, or sets options.
func (sh *shell) declares(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	switch {
	case !isCall || !isBare(stmt):
		return false
	case len(call.Args) == 2 && call.Args[0].Lit() == "set" && harmlessOptions.MatchString(call.Args[1].Lit()):
		sh.stopsAtFailure = sh.stopsAtFailure || isSetE(stmt)
		return true
	case len(call.Args) > 0:
		return false
	}
	variables := map[string]string{}
	maps.Copy(variables, sh.variables)
	sh.variables = variables
	for _, assign := range call.Assigns {
		if assign.Value == nil || assign.Append || assign.Index != nil || assign.Name.Value == "IFS" || assign.Name.Value == "PATH" {
			sh.refuse("this assignment is not modelled")
			return true
		}
		variables[assign.Name.Value] = sh.unquote(assign.Value)
	}
	return true
}

// midway runs a statement that others follow. Only `set -e` lets its failure end them.
func (sh *shell) midway(stmt *syntax.Stmt, fatal bool) *lang.Stmt {
	if !sh.stopsAtFailure {
		return sh.statement(stmt, false)
	}
	both, isBinary := stmt.Cmd.(*syntax.BinaryCmd)
	switch {
	case !fatal:
		sh.refuse("set -e in a script whose failure is tolerated is not modelled")
	case isBinary && both.Op == syntax.AndStmt && isBare(stmt):
		return sh.branch([]*syntax.Stmt{both.X}, func() *lang.Stmt { return sh.midway(both.Y, true) }, func() *lang.Stmt { return nil })
	case escapesSetE(stmt):
		sh.refuse("! and && within a block under set -e are not modelled")
	}
	return sh.statement(stmt, true)
}

// escapesSetE is whether a statement may fail in a way that `set -e` lets pass.
func escapesSetE(stmt *syntax.Stmt) bool {
	endsSo := func(stmts []*syntax.Stmt) bool { return len(stmts) > 0 && escapesSetE(stmts[len(stmts)-1]) }
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return stmt.Negated || cmd.Op == syntax.AndStmt || escapesSetE(cmd.Y)
	case *syntax.Block:
		return stmt.Negated || endsSo(cmd.Stmts)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			if endsSo(cmd.Then) {
				return true
			}
		}
	}
	return stmt.Negated
}
