package trace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/drift"
	"repair/trace/internal/live"
	"repair/trace/internal/session"
)

// Capture makes a recording after the fact, from how the machine differs from the agent's cached catalog.
// Of the options it uses Output, StateDir, Config, Node and Messages.
func Capture(ctx context.Context, o Options) (*Result, error) {
	output, err := checkOutput(o.Output)
	if err != nil {
		return nil, err
	}
	settings, err := agent.ReadSettings(ctx)
	if err != nil {
		return nil, &source.Diagnostic{
			Summary: "cannot find the agent's cached catalog: " + err.Error(),
			Remedy:  "Run `repair capture` on the server that was fixed.",
		}
	}
	outcome, err := findDrift(ctx, &settings, o)
	if err != nil {
		return nil, err
	}
	identity := settings.Identify(ctx, outcome.RawCatalog, o.Node)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	outcome.Node = identity.Node
	outcome.Revision = identity.Revision
	outcome.Warnings = append(outcome.Warnings, identity.Warnings...)
	recording := assemble(outcome, o.Config)
	recording.Host, _ = os.Hostname()
	recording.Started = recording.Ended
	recording.Origin = "captured"
	recording.Incident = o.Incident
	recording.Operator = Operator(o.Incident.Operator)
	o.say(recording.Warnings...)
	path, err := o.save(recording, output)
	if err != nil {
		return nil, &source.Diagnostic{
			Summary: "the recording could not be saved: " + err.Error(),
			Remedy:  "Give -o a file on a disk with free space.",
		}
	}
	result := &Result{Recording: recording, Path: path}
	if _, held := settings.Held(); !held && len(recording.Meaningful()) > 0 {
		result.Agent = "The Puppet agent is not held off: its next run will revert this. `puppet agent --disable REASON` holds it."
	}
	return result, nil
}

func findDrift(ctx context.Context, settings *agent.Settings, o Options) (outcome session.Outcome, err error) {
	if outcome.RawCatalog, err = settings.ReadCatalog(); err != nil {
		return outcome, &source.Diagnostic{
			Summary: fmt.Sprintf("cannot read the cached catalog %s: %v", settings.CatalogPath(), errors.Unwrap(err)),
			Remedy:  "Run this as root. `puppet apply` only leaves a catalog with --catalog_cache_terminus json.",
		}
	}
	if outcome.Catalog, err = catalog.ReadCached(outcome.RawCatalog); err != nil {
		return outcome, fmt.Errorf("%s: %w", settings.CatalogPath(), err)
	}
	var moduleDirs []string
	for dir := range strings.SplitSeq(settings.Environmentpath, ":") {
		moduleDirs = append(moduleDirs, filepath.Join(dir, settings.Environment, "*"), filepath.Join(filepath.Dir(dir), "modules"))
	}
	found, err := drift.Find(ctx, drift.Options{RawCatalog: outcome.RawCatalog, ModuleDirs: moduleDirs, Config: o.Config})
	if err != nil {
		return outcome, fmt.Errorf("%s: %w", settings.CatalogPath(), err)
	}
	cached := "the cached catalog"
	if info, err := os.Stat(settings.CatalogPath()); err == nil {
		cached += " of " + info.ModTime().Format(time.DateTime)
	}
	outcome.Secret = found.Secret
	outcome.Warnings = append(slices.Clip(found.Warnings), reason.CaptureIsDrift.With(cached))
	for _, change := range found.Changes {
		outcome.Changes = append(outcome.Changes, classify.Change{Change: change, During: classify.NoCommand})
	}
	// Drift is found only in what a modelled resource sets, so the other types do not set it.
	outcome.UnaffectedTypes = slices.Sorted(maps.Keys(live.Titles(outcome.Catalog)))
	live.Validate(ctx, outcome.Catalog, outcome.Changes)
	outcome.Packages = session.DescribePackages(ctx, session.ManagedPackages(outcome.Catalog), nil)
	return outcome, nil
}
