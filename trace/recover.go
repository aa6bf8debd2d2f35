package trace

import (
	"cmp"
	"context"
	"os"

	"repair/internal/reason"
	"repair/internal/source"
	"repair/trace/internal/session"
	"repair/trace/internal/shell"
)

// Recover finishes the latest session that a crash or a full disk left behind. Of the options it uses Output, StateDir,
// Node and Messages.
func Recover(ctx context.Context, o Options) (*Result, error) {
	crashed, _ := session.List(o.trustedStateDirs())
	if len(crashed) == 0 {
		return nil, &source.Diagnostic{
			Summary: "there is no unfinished recording",
			Remedy:  "If nothing was recording, `repair capture` finds the drift from the cached catalog.",
		}
	}
	output, err := checkOutput(o.Output)
	if err != nil {
		return nil, err
	}
	dir := crashed[len(crashed)-1]
	s, err := session.Resume(ctx, dir)
	if err != nil {
		return nil, &source.Diagnostic{
			Summary: "cannot recover: " + err.Error(),
			Remedy:  "Recover it with the release that began it, or remove that directory and try `repair capture`.",
		}
	}
	s.Output = cmp.Or(output, s.Output)
	if _, err := os.Lstat(s.Output); output == "" && err == nil {
		s.Output = "" // It may be a later recording.
	}
	signals, stopSignals := shell.Signals()
	defer stopSignals()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := recorder{Options: o, session: s, signals: signals}
	result, err := r.finish(ctx, "recovered")
	if err == nil && len(crashed) > 1 {
		o.say(reason.Count(len(crashed)-1, "more unfinished recording") + " to save: run this command again for each.")
	}
	return result, err
}
