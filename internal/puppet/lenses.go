package puppet

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"unicode/utf8"

	"repair/internal/conffile"
)

// maxLensBytes is the largest text that Augeas is given.
const maxLensBytes = 256 << 10

// Lenses reads files with the Augeas of the workers' Ruby, if that has one. It asks once about each text.
type Lenses struct {
	ctx  context.Context
	pool *Pool
	// answers has a lensAnswer for each lensRequest, and lacking the paths for which there is no lens.
	answers, lacking sync.Map
}

type lensRequest struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

type lensAnswer struct {
	Lenses []string
	// Tree is nil if no lens takes the text.
	Tree []conffile.LensNode
}

// Lenses returns a reader that works until ctx ends.
func (p *Pool) Lenses(ctx context.Context) *Lenses { return &Lenses{ctx: ctx, pool: p} }

// Parse implements conffile.Lenses.
func (l *Lenses) Parse(name, text string) (tree []conffile.LensNode, ok bool) {
	_, lacks := l.lacking.Load(name)
	if lacks || len(text) > maxLensBytes || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, false
	}
	request := lensRequest{Path: name, Text: text}
	known, _ := l.answers.Load(request)
	answer, cached := known.(lensAnswer)
	if !cached {
		answer = l.ask(request)
	}
	return answer.Tree, answer.Tree != nil
}

func (l *Lenses) ask(request lensRequest) (answer lensAnswer) {
	if err := l.pool.Call(l.ctx, "lens", request, &answer); err != nil {
		slog.Debug("Augeas failed, so the file is read without a lens")
		answer = lensAnswer{}
	}
	if len(answer.Lenses) == 0 {
		l.lacking.Store(request.Path, true)
	}
	l.answers.Store(request, answer)
	return answer
}
