package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// input is what a call reads: a text that the line spells out, a file, or else something unknown.
type input struct{ text, file string }

func (i input) textOrUnknown() string { return cmp.Or(i.text, UnknownText) }

// inputOf is what a statement's redirections give it, or else a pipe.
func (r *reader) inputOf(statement *syntax.Stmt) input {
	given := r.piped[statement]
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil:
			text, _ := expand.Document(r.config(), redirect.Hdoc)
			given = input{text: text}
		case redirect.Op == syntax.WordHdoc:
			given = input{text: strings.Join(r.expand(redirect.Word), " ")}
		case redirect.Op == syntax.RdrIn:
			given = input{file: strings.Join(r.expand(redirect.Word), " ")}
		}
	}
	return given
}

// outputOf is what a statement prints, if it is a plain echo or cat.
func (r *reader) outputOf(statement *syntax.Stmt) input {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return input{}
	}
	switch program := call.Args[0].Lit(); {
	case program == "echo":
		return input{text: strings.Join(slices.DeleteFunc(r.expand(call.Args[1:]...), isAmong("-n -e")), " ")}
	case program == "cat" && len(call.Args) == 1:
		return r.inputOf(statement)
	case program == "cat" && len(call.Args) == 2:
		return input{file: strings.Join(r.expand(call.Args[1]), " ")}
	}
	return input{}
}

// noteKernelWrites adds the effects of a statement whose output goes to the kernel's files.
func (r *reader) noteKernelWrites(statement *syntax.Stmt) {
	for _, redirect := range statement.Redirs {
		if redirect.Op != syntax.RdrOut && redirect.Op != syntax.AppOut && redirect.Op != syntax.RdrClob {
			continue
		}
		for _, word := range r.expand(redirect.Word) {
			r.addEffects(kernelWrite(r.absolute(word), r.outputOf(statement).textOrUnknown()))
		}
	}
}

func (r *reader) addEffects(effects []Effect) {
	r.Effects = append(r.Effects, effects[:min(len(effects), maxCalls-len(r.Effects))]...)
}
