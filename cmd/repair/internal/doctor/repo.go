package doctor

import (
	"context"

	"repair/engine"
	"repair/engine/report"
	"repair/internal/reason"
)

func (o Options) repo(ctx context.Context) report.Part {
	dir, err := engine.FindRepo(o.Repo)
	switch {
	case err != nil && o.Repo != "":
		return failure(report.Broken, err)
	case err != nil:
		result := failure(report.Limited, err)
		result.Summary += "; recording needs none"
		return result
	}
	state, err := engine.InspectRepo(ctx, dir, o.Timeout)
	switch {
	case err != nil:
		return failure(report.Broken, err)
	case state.PuppetfileUnread:
		return report.Part{
			Status:  report.Limited,
			Summary: "the Puppetfile of " + state.Dir + " was not read, since that takes Puppet",
			Remedy:  "See the check of Puppet.",
		}
	case len(state.MissingModules) > 0:
		return report.Part{
			Status:  report.Limited,
			Summary: state.Dir + " lacks modules of its Puppetfile: " + reason.Few(state.MissingModules),
			Remedy:  "In the repo, run: r10k puppetfile install",
		}
	case len(state.LeftOut) > 0:
		return report.Part{
			Status: report.Limited,
			Summary: state.Dir + " is a sparse checkout: repair reads these from git's index, and cannot write to them: " +
				reason.Few(state.LeftOut),
			Remedy: "To apply a patch to one, first run: git sparse-checkout add DIR",
		}
	}
	return fine("%s", state.Dir)
}
