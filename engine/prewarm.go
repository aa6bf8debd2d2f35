package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"

	"repair/internal/catalog"
	"repair/trace"
)

// prewarmed is the work that is done while the operator is still in the recorded shell.
type prewarmed struct {
	// site is set, or stays nil, by the time that ready is closed.
	site  *site
	ready chan struct{}
	stop  context.CancelFunc
}

// Warm starts to compile the baselines of a recording that is still being made, for the next Suggest to take over.
// Faults are dropped, since Suggest meets them again.
func (e *Engine) Warm(ctx context.Context, node catalog.Node, cachedCatalog []byte) {
	code, err := e.code(node.Environment)
	if err != nil {
		return
	}
	ahead := &prewarmed{ready: make(chan struct{})}
	ctx, ahead.stop = context.WithCancel(ctx)
	e.ahead.Store(ahead)
	go func() {
		ahead.site, _, _ = e.recordedSite(ctx, code, &trace.Recording{Node: node, Catalog: cachedCatalog}, forSearch, nil)
		close(ahead.ready)
		if ahead.site != nil {
			ahead.site.prefetch(ctx)
		}
	}()
}

// handOver gives a new site the catalogs of each node that is as it was, unless the code has changed meanwhile.
func (h *prewarmed) handOver(ctx context.Context, to *site) {
	if h == nil {
		return
	}
	select {
	case <-h.ready:
	case <-ctx.Done():
	}
	h.stop()
	if ctx.Err() != nil || h.site == nil || !reflect.DeepEqual(h.site.base.code, to.base.code) || h.site.unchanged() != nil {
		return
	}
	compiled := map[string]*node{h.site.recorded.Certname: h.site.recorded}
	for _, n := range h.site.others {
		compiled[n.Certname] = n
	}
	for _, n := range to.nodes() {
		if earlier := compiled[n.Certname]; earlier != nil && sameNode(earlier.Node, n.Node) {
			n.baseline.CopyFrom(&earlier.baseline)
			n.repeat.CopyFrom(&earlier.repeat)
			n.variation.CopyFrom(&earlier.variation)
		}
	}
	h.site.mutex.Lock()
	defer h.site.mutex.Unlock()
	to.read = maps.Clone(h.site.read)
}

// sameNode compares what Puppet is sent.
func sameNode(a, b catalog.Node) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
