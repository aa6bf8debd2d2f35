package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"repair/internal/catalog"
	"repair/verify/internal/lang"
)

const maxScript = 16 << 10

// wildcard is a path with * or ? in its last component only. Such a word is passed on behind wildcardMark.
var wildcard = regexp.MustCompile(`^(/?[\w.@+-]+/)*/?[\w.@+-]*[*?][\w.@+*?-]*$`)

const wildcardMark = "\x00"

// unsupported says which part of a command has no model.
type unsupported string

func (u unsupported) Error() string { return string(u) }

// shell translates commands that are simple file operations.
type shell struct {
	*builder
	user string
	cwd  string
	path []string
	by   creator
	// variables have the values that a script was given, or has assigned so far.
	variables map[string]string
	// stopsAtFailure is `set -e`.
	stopsAtFailure bool
	// depth counts the scripts around the command.
	depth int
	// failed is the cell for the exit status of the last command. It holds Nothing between programs.
	failed *lang.Expr
	// problem is the first thing that could not be translated.
	problem error
}

// An action is a translated command: either a test, which is true where it exits with 0, or steps.
type action struct {
	test  *lang.Expr
	steps []step
}

// step is one operation of a command. Where it cannot be done it is skipped, and the command's status is a failure.
type step struct {
	needs  *lang.Stmt
	effect *lang.Stmt
}

func (sh *shell) refuse(why string) {
	if sh.problem == nil {
		sh.problem = unsupported(why)
	}
}

func (sh *shell) parse(line string) []*syntax.Stmt {
	if len(line) > maxScript || strings.HasPrefix(line, catalog.SensitivePrefix) || strings.HasPrefix(line, catalog.DeferredPrefix) {
		sh.refuse("the command is withheld or very long")
		return nil
	}
	file, err := sh.parser.Parse(strings.NewReader(line), "")
	if err != nil {
		sh.refuse("the command does not parse as shell")
		return nil
	}
	return file.Stmts
}

// check translates a command that only looks.
func (sh *shell) check(line string) (*lang.Expr, error) {
	local := *sh
	test := local.testOf(local.parse(line))
	if test == nil {
		local.refuse("the command does more than look")
	}
	return test, local.problem
}

// run translates a command. Unless it is tolerated, a failure of the command is one of the resource.
func (sh *shell) run(line string, tolerant bool) (*lang.Stmt, error) {
	local := *sh
	effect := local.script(local.parse(line), !tolerant)
	if local.failed != nil {
		effect = lang.Do(effect, lang.Set(local.failed, nothing))
	}
	return effect, local.problem
}

// list runs statements in turn. Here and below, fatal means that a failure ends the whole script with that status.
func (sh *shell) list(stmts []*syntax.Stmt, fatal bool) *lang.Stmt {
	steps := make([]*lang.Stmt, len(stmts))
	for i, stmt := range stmts {
		if i < len(stmts)-1 {
			steps[i] = sh.midway(stmt, fatal)
		} else {
			steps[i] = sh.statement(stmt, fatal)
		}
	}
	return lang.Do(steps...)
}

func (sh *shell) status() *lang.Expr {
	sh.failed = sh.runCell("exit status", sh.current.Ref(), nothing)
	return sh.failed
}

// branch runs a list for its status, and then one of two continuations.
func (sh *shell) branch(condition []*syntax.Stmt, onSuccess, onFailure func() *lang.Stmt) *lang.Stmt {
	probe := *sh
	if test := probe.testOf(condition); test != nil {
		*sh = probe
		return sh.either(test, onSuccess, onFailure)
	}
	stops := sh.stopsAtFailure
	sh.stopsAtFailure = false
	tried := sh.list(condition, false)
	sh.stopsAtFailure = stops
	return lang.Do(tried, sh.either(lang.Has(sh.status()), onFailure, onSuccess))
}

// either starts both continuations in one directory. If they end in two, it is not known from then on.
func (sh *shell) either(condition *lang.Expr, then, otherwise func() *lang.Stmt) *lang.Stmt {
	before := sh.cwd
	one := then()
	afterOne := sh.cwd
	sh.cwd = before
	other := otherwise()
	if sh.cwd != afterOne {
		sh.cwd = ""
	}
	return lang.IfElse(condition, one, other)
}

// subshell runs a list whose cd does not outlast it.
func (sh *shell) subshell(stmts []*syntax.Stmt, fatal bool) *lang.Stmt {
	defer func(cwd string) { sh.cwd = cwd }(sh.cwd)
	return sh.list(stmts, fatal)
}

func (sh *shell) exit(succeeds *lang.Expr, fatal bool) *lang.Stmt {
	if fatal {
		return lang.Need(succeeds, "the command", "ends with a failure")
	}
	return lang.Set(sh.status(), lang.Flag(lang.Not(succeeds)))
}

func (sh *shell) statement(stmt *syntax.Stmt, fatal bool) *lang.Stmt {
	succeed := func() *lang.Stmt { return sh.exit(lang.True, fatal) }
	fail := func() *lang.Stmt { return sh.exit(lang.False, fatal) }
	if stmt.Negated {
		plain := *stmt
		plain.Negated = false
		return sh.branch([]*syntax.Stmt{&plain}, fail, succeed)
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok || stmt.Cmd == nil {
		if inner, script := sh.nestedScript(call, stmt); script != nil {
			defer sh.adopt(inner)
			return inner.script(script, fatal)
		}
		return sh.perform(sh.simple(stmt, nil), fatal)
	}
	if stmt.Background || !sh.onlyDiscards(stmt) {
		sh.refuse("a redirection of several commands is not modelled")
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		right := func() *lang.Stmt { return sh.statement(cmd.Y, fatal) }
		switch {
		case cmd.Op == syntax.AndStmt && fatal:
			return lang.Do(sh.statement(cmd.X, true), right())
		case cmd.Op == syntax.AndStmt:
			return sh.branch([]*syntax.Stmt{cmd.X}, right, fail)
		case cmd.Op == syntax.OrStmt:
			return sh.branch([]*syntax.Stmt{cmd.X}, succeed, right)
		}
		return sh.perform(sh.simple(cmd.Y, cmd.X), fatal)
	case *syntax.Block:
		return sh.list(cmd.Stmts, fatal)
	case *syntax.Subshell:
		return sh.subshell(cmd.Stmts, fatal)
	case *syntax.IfClause:
		return sh.conditional(cmd, fatal)
	}
	sh.refuse("loops, functions and the like are not modelled")
	return nil
}

func (sh *shell) conditional(clause *syntax.IfClause, fatal bool) *lang.Stmt {
	switch {
	case clause == nil:
		return sh.exit(lang.True, fatal)
	case len(clause.Cond) == 0:
		return sh.list(clause.Then, fatal)
	}
	then := func() *lang.Stmt { return sh.list(clause.Then, fatal) }
	otherwise := func() *lang.Stmt { return sh.conditional(clause.Else, fatal) }
	return sh.branch(clause.Cond, then, otherwise)
}

func (sh *shell) perform(a action, fatal bool) *lang.Stmt {
	if a.test != nil {
		return sh.exit(a.test, fatal)
	}
	steps := []*lang.Stmt{sh.exit(lang.True, fatal)}
	for _, s := range a.steps {
		if fatal {
			steps = append(steps, s.needs, s.effect)
		} else {
			steps = append(steps, lang.IfElse(s.needs.OutOfSync(), sh.exit(lang.False, false), s.effect))
		}
	}
	return lang.Do(steps...)
}

// testOf is the condition under which statements exit with 0, or nil if they do more than look.
func (sh *shell) testOf(stmts []*syntax.Stmt) *lang.Expr {
	if len(stmts) != 1 || stmts[0].Background {
		return nil
	}
	stmt := stmts[0]
	var test *lang.Expr
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if inner, script := sh.nestedScript(cmd, stmt); script != nil {
			test = inner.testOf(script)
			sh.adopt(inner)
		} else {
			test = sh.simple(stmt, nil).test
		}
	case *syntax.Subshell:
		if sh.onlyDiscards(stmt) {
			test = sh.testOf(cmd.Stmts)
		}
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			test = sh.simple(cmd.Y, cmd.X).test
		} else if x, y := sh.testOf([]*syntax.Stmt{cmd.X}), sh.testOf([]*syntax.Stmt{cmd.Y}); x == nil || y == nil {
			return nil
		} else if cmd.Op == syntax.AndStmt {
			test = lang.And(x, y)
		} else {
			test = lang.Or(x, y)
		}
	}
	if test != nil && stmt.Negated {
		return lang.Not(test)
	}
	return test
}

func (sh *shell) onlyDiscards(stmt *syntax.Stmt) bool {
	return !slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return !sh.discards(r) })
}

func (sh *shell) discards(r *syntax.Redirect) bool {
	return r.Op == syntax.DplOut || r.Word.Lit() == "/dev/null" && r.Op != syntax.RdrIn
}

// program is the plain name of one of the system's own commands.
func (sh *shell) program(word string) string {
	if dir := path.Dir(canonical(word)); dir == "/usr/bin" || dir == "/usr/sbin" {
		return path.Base(word)
	}
	return word
}

func (sh *shell) words(call *syntax.CallExpr) []string {
	if call == nil {
		return []string{":"}
	}
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		if i > 0 && sh.program(words[0]) == "rm" && wildcard.MatchString(arg.Lit()) {
			words[i] = wildcardMark + arg.Lit()
		} else {
			words[i] = sh.unquote(arg)
		}
	}
	if len(words) == 0 || len(call.Assigns) > 0 {
		sh.refuse("variables are not modelled")
		return []string{":", "", ""}
	}
	return words
}

// unquote removes quotes, and expands the variables whose values are known. Anything else that the shell would expand is refused.
func (sh *shell) unquote(w *syntax.Word) string {
	plain := true
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			plain = plain && (part.Value == "[" || !strings.ContainsAny(part.Value, "*?[{~"))
		case *syntax.SglQuoted:
		case *syntax.DblQuoted:
			plain = plain && !slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool { return !sh.isKnown(inner) })
		default:
			plain = plain && sh.isKnown(part)
		}
	}
	if plain {
		known := expand.FuncEnviron(func(name string) string { return sh.variables[name] })
		if fields, err := expand.Fields(&expand.Config{Env: known}, w); err == nil && len(fields) == 1 {
			return fields[0]
		}
	}
	sh.refuse("wildcards, substitutions and variables that are not constant are not modelled")
	return ""
}

func (sh *shell) isKnown(part syntax.WordPart) bool {
	variable, isVariable := part.(*syntax.ParamExp)
	if !isVariable {
		_, isText := part.(*syntax.Lit)
		return isText
	}
	isPlain := variable.Param != nil && !variable.Excl && !variable.Length && variable.Index == nil && variable.Slice == nil &&
		variable.Repl == nil && variable.Exp == nil
	return isPlain && sh.variables[variable.Param.Value] != "" && !strings.ContainsAny(sh.variables[variable.Param.Value], "*?[")
}

func (sh *shell) place(name string) place {
	if !path.IsAbs(name) && sh.cwd == "" || name == "" {
		sh.refuse("a relative path in a directory that is not known is not modelled")
		return sh.at("/")
	}
	return sh.at(absolute(sh.cwd, name))
}
