package model

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// removers may name a path and leave nothing there.
var removers = []string{"rm", "rmdir", "unlink", "shred"}

// leavesWhatItCreates is the evidence that a command without a model makes the very path of its `creates`.
func (sh *shell) leavesWhatItCreates(r *Resource, command string) bool {
	creates := r.Texts("creates")
	if len(creates) != 1 {
		return false
	}
	name := canonical(creates[0])
	if namesPath(command, name) {
		return sh.leavesBehind(command, name, false)
	}
	return slices.ContainsFunc(r.scripts, func(text string) bool {
		header := shellHeader.FindStringSubmatch(text)
		return namesPath(text, name) && (header == nil || sh.leavesBehind(text, name, strings.Contains(header[1], "e")))
	})
}

func namesPath(text, name string) bool { return slices.Contains(pathsIn(text), name) }

// leavesBehind is whether a script succeeds only if the last command to name a path does, and that may be the path's maker.
func (sh *shell) leavesBehind(script, name string, stopsAtFailure bool) bool {
	file, err := sh.parser.Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	var last *syntax.Stmt
	mayBeSkipped, hasExited := false, false
	syntax.Walk(file, func(node syntax.Node) bool {
		stmt, isStatement := node.(*syntax.Stmt)
		if !isStatement || !isSimple(stmt) {
			return true
		}
		status, isExit := exitStatus(stmt)
		hasExited = hasExited || isExit && status == "0"
		if namesPath(script[stmt.Pos().Offset():stmt.End().Offset()], name) {
			last = stmt
			mayBeSkipped = hasExited
		}
		return false
	})
	if last == nil || mayBeSkipped {
		return false
	}
	// A variable hides which command gets the path.
	if call, _ := last.Cmd.(*syntax.CallExpr); call != nil && len(call.Args) == 0 && len(call.Assigns) > 0 {
		return true
	}
	return slices.Contains(mustSucceed(file.Stmts, stopsAtFailure), last) && sh.mayMake(last, name)
}

func isSimple(stmt *syntax.Stmt) bool {
	_, isCall := stmt.Cmd.(*syntax.CallExpr)
	return isCall || stmt.Cmd == nil
}

// mustSucceed lists the simple commands whose failure is that of the whole list.
func mustSucceed(stmts []*syntax.Stmt, stopsAtFailure bool) (needed []*syntax.Stmt) {
	for i, stmt := range stmts {
		isLast := i == len(stmts)-1
		stopsAtFailure = stopsAtFailure || isSetE(stmt)
		if stmt.Negated || stmt.Background || !isLast && (!stopsAtFailure || escapesSetE(stmt)) {
			continue
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			if cmd.Op == syntax.AndStmt {
				needed = append(needed, mustSucceed([]*syntax.Stmt{cmd.X}, false)...)
			}
			if cmd.Op != syntax.OrStmt {
				needed = append(needed, mustSucceed([]*syntax.Stmt{cmd.Y}, false)...)
			}
		case *syntax.Block:
			needed = append(needed, mustSucceed(cmd.Stmts, stopsAtFailure)...)
		case *syntax.Subshell:
			needed = append(needed, mustSucceed(cmd.Stmts, stopsAtFailure)...)
		default:
			needed = append(needed, stmt)
		}
	}
	return needed
}

// mayMake is false for a simple command that is known to do without a path which it names, or to take it away.
func (sh *shell) mayMake(stmt *syntax.Stmt, name string) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return true
	}
	program := sh.program(call.Args[0].Lit())
	if program == "mv" {
		return canonical(call.Args[len(call.Args)-1].Lit()) == name
	}
	isRedirected := slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return canonical(r.Word.Lit()) == name })
	return isRedirected || !slices.Contains(removers, program) && program != "test" && program != "["
}
