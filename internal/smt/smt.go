// Package smt asks Z3, run as a child process, questions in SMT-LIB 2.
package smt

import (
	"context"
	"strconv"
	"strings"
)

// Solver decides queries. It is safe for concurrent use.
type Solver interface {
	// Check returns an error only if the solver is missing, broken or cancelled. A query that runs out of time is Unknown.
	Check(ctx context.Context, query Query) (Result, error)
}

// Query is one question, independent of all others.
type Query struct {
	// Script holds declarations and assertions, soft ones included, but no check-sat.
	Script string
	// Values are terms to evaluate if the script is satisfiable.
	Values []string
	// Logic, such as QF_BV, is optional. It makes small queries many times faster.
	Logic string
}

// String is the query as a file that Z3 can run.
func (q Query) String() string { return q.setLogic() + q.Script + "\n(check-sat)\n" + q.getValue() }

func (q Query) setLogic() string {
	if q.Logic == "" {
		return ""
	}
	return "(set-logic " + q.Logic + ")\n"
}

func (q Query) getValue() string {
	if len(q.Values) == 0 {
		return ""
	}
	return "(get-value (" + strings.Join(q.Values, " ") + "))\n"
}

// Status is a solver's verdict.
type Status string

// The verdicts, as SMT-LIB spells them.
const (
	Sat     Status = "sat"
	Unsat   Status = "unsat"
	Unknown Status = "unknown"
)

// Result is the answer to a Query.
type Result struct {
	Status Status
	// Values has the value of each of the query's terms, as SMT-LIB text, if Status is Sat.
	Values map[string]string
	// Reason says why Status is Unknown.
	Reason string
}

// Bool reads the value of a Boolean term.
func (r Result) Bool(term string) bool { return r.Values[term] == "true" }

// Int reads the value of an integer or bit-vector term. It reports false if the term has no such value.
func (r Result) Int(term string) (int64, bool) {
	text := strings.NewReplacer("#x", "0x", "#b", "0b", "(- ", "-", ")", "").Replace(r.Values[term])
	n, err := strconv.ParseInt(text, 0, 64)
	return n, err == nil
}
