package puppet

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"repair/internal/catalog"
)

// fromKeptTrace answers a request for a trace of the code that gave request.Like, without a compile.
// It returns nil if neither a worker nor the cache has that trace.
func (p *Pool) fromKeptTrace(ctx context.Context, request Request) *catalog.Catalog {
	code, err := p.admit(request.Code)
	if err != nil || request.Like == nil {
		return nil
	}
	request.Code = code
	line, err := json.Marshal(map[string]any{"op": "provenance", "request": request})
	if err != nil {
		return nil
	}
	c := &consultation{ctx: ctx, pool: p, code: code}
	var answer []byte
	if request.Like.RestsOnFiles() {
		answer = p.recall(c, line)
	}
	if answer == nil {
		answer = p.askTracer(c, request.Like, line)
	}
	var provenance catalog.Provenance
	if answer == nil || decodeAnswer(answer, &provenance) != nil {
		return nil
	}
	return request.Like.WithProvenance(&provenance)
}

// askTracer puts a request to the worker that holds a catalog's trace, as soon as that has finished the one it is at.
func (p *Pool) askTracer(c *consultation, compiled *catalog.Catalog, request []byte) []byte {
	w := p.tracerOf(compiled)
	if w == nil {
		return nil
	}
	w.busy.Lock()
	defer w.busy.Unlock()
	if !w.traced.CompareAndSwap(compiled, nil) {
		return nil
	}
	began := time.Now()
	answer, err := p.converse(c, w, request)
	slog.Debug("Puppet answered", "op", "provenance", "took", time.Since(began))
	if err != nil {
		return nil
	}
	c.seen.mayVary = c.seen.mayVary || !compiled.RestsOnFiles()
	p.keep(c, "provenance", request, answer)
	return answer
}

func (p *Pool) tracerOf(compiled *catalog.Catalog) *worker {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, w := range p.started {
		if w.traced.Load() == compiled {
			return w
		}
	}
	return nil
}
