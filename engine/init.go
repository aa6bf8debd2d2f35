package engine

import (
	"context"

	"repair/engine/internal/setup"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/trace"
)

// Init works out a repo's settings, and writes them once a node has compiled with them.
// recording and ask may be nil. With an error nothing is written, and the result has what was found so far, if anything.
func Init(
	ctx context.Context, options Options, recording *trace.Recording, ask func(question, usual string) string,
) (*report.Setup, error) {
	request := setup.Request{
		Repo: options.Repo, Facts: options.Facts, Certname: options.Node, Timeout: options.Timeout, Ask: ask,
		Flags: config.Site{Server: options.Setup, ENC: options.ENC, Fleet: options.Fleet, PuppetDB: options.PuppetDB, ServerURL: options.Server},
	}
	if recording != nil {
		request.Recorded = &recording.Node
		request.Cached, _ = catalog.ReadCached(recording.Catalog)
	}
	pool, _, err := onePool(options.Repo, options.Timeout)
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	found, err := setup.Init(ctx, pool, request)
	if err != nil {
		return found, masked{err, report.NewMasker()}
	}
	return found, nil
}
