package engine

import (
	"context"
	"slices"

	"repair/engine/internal/puppetapi"
	"repair/engine/report"
	"repair/internal/reason"
)

// pluginChecks leaves a review unverified if any of the changed paths is code that runs on the agent.
func pluginChecks(changed []string) []report.Check {
	plugins := slices.DeleteFunc(slices.Clone(changed), func(path string) bool {
		return !pluginFile.MatchString(path) || testFile.MatchString(path)
	})
	if len(plugins) == 0 {
		return nil
	}
	return []report.Check{{
		Name: report.Plugins, Verdict: report.Unknown, Summary: "the patch changes code that runs on the agent: " + reason.Few(plugins),
		Details: []string{"The nodes were compiled with the facts that they have now, and no provider was run. Try the patch on a node."},
	}}
}

// deployedPluginChecks is pluginChecks for the step between two environments of the server.
func deployedPluginChecks(ctx context.Context, before, after *puppetapi.Environment) []report.Check {
	changed, err := puppetapi.ChangedPlugins(ctx, before, after)
	if err != nil {
		return []report.Check{{
			Name: report.Plugins, Verdict: report.Unknown, Summary: "the environments' facts, types and providers could not be compared",
			Details: []string{err.Error()},
		}}
	}
	return pluginChecks(changed)
}
