package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/cache"
	"repair/internal/source"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newSuggestCommand) }

// selection amends which changes of a recording count.
type selection struct{ leaveOut, takeIn []string }

func bindLeaveOut(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "leave-out", nil, "leave this `change` out; a path or a name will do, or some lines: PATH:3,7-9")
}

func (s *selection) bindSelection(cmd *cobra.Command) {
	bindLeaveOut(cmd, &s.leaveOut)
	cmd.Flags().StringArrayVar(&s.takeIn, "take-in", nil, "include this `change`, though it was made in the background, or earlier")
}

// searchFlags are shared by the picker and by suggest.
type searchFlags struct {
	commonFlags
	selection
	scopes   []string
	incident trace.Incident
	limit    int
	budget   time.Duration
	encrypt  string
	fields   []string
	evidence engine.Evidence

	pick                    int
	apply                   bool
	patch, commit           string
	unverified, pullRequest bool
	noCache                 bool
}

func (f *searchFlags) bind(cmd *cobra.Command) {
	f.commonFlags.bind(cmd)
	f.bindSelection(cmd)
	bindEvidence(cmd, &f.evidence, "the best or the picked patch")
	flags := cmd.Flags()
	bindIncident(cmd)
	flags.StringArrayVar(&f.scopes, "scope", nil, "`where` to write: node, source or a Hiera level's name; for one change, CHANGE=WHERE")
	flags.Var((*jobCount)(&f.limit), "limit", "the most patches to offer")
	flags.Var((*timeLimit)(&f.budget), "budget", "how long to search")
	flags.Lookup("budget").DefValue = "0"
	flags.BoolVar(&f.noCache, "no-cache", false, "use nothing that an earlier search has kept, and keep nothing")
	flags.StringArrayVar(&f.fields, "field", nil, "give a new entry a field that the hot-fix does not show: `NAME=VALUE`")
	flags.StringVar(&f.encrypt, "encrypt", "", "write a changed secret as an eyaml value, for the public key in this `file` or in the repo")
	flags.Lookup("encrypt").NoOptDefVal = engine.RepoKey
	flags.IntVar(&f.pick, "pick", 0, "take the patch of this `rank`, and print it unless told what to do with it")
	flags.BoolVar(&f.apply, "apply", false, "apply the picked patch to the repo")
	flags.StringVar(&f.patch, "patch", "", "write the picked patch to a new `file`")
	flags.StringVar(&f.commit, "commit", "", "commit the picked patch on a new `branch`")
	flags.BoolVar(&f.unverified, "allow-unverified", false, "take the picked patch even if it is not verified")
	flags.BoolVar(&f.pullRequest, "pull-request", false, "push the commit, and open a pull request with gh or glab")
	cmd.MarkFlagsMutuallyExclusive("apply", "commit")
}

func (f *searchFlags) validate(cmd *cobra.Command) error {
	if cmd.Flags().Changed("pick") && f.pick < 1 {
		return errors.New("--pick takes a rank, counted from 1")
	}
	for _, field := range f.fields {
		if strings.Index(field, "=") < 1 {
			return fmt.Errorf("--field takes NAME=VALUE, not %q", field)
		}
	}
	unpicked := mode{f.pick == 0, pickFlags, "needs a patch, and no patch is picked", "Add --pick N; --pick 1 takes the best."}
	uncommitted := mode{f.commit == "", []string{"pull-request"}, "needs a commit", "Add --pick N --commit BRANCH."}
	f.incident = incidentOf(cmd)
	return refuseIdleFlags(cmd, unpicked, uncommitted, withoutSandbox(f.evidence))
}

// start takes the cache of the recordings to search, or nil.
func (f *searchFlags) start(kept *cache.Store) (*engine.Engine, error) {
	if _, err := engine.FindRepo(f.repo); err != nil {
		return nil, err
	}
	options := f.options()
	options.Cache = kept
	options.Incident = f.incident
	options.Scopes = map[string]string{}
	for _, scope := range f.scopes {
		if at := strings.LastIndex(scope, "="); at >= 0 {
			options.Scopes[scope[:at]] = scope[at+1:]
		} else {
			options.Scope = scope
		}
	}
	options.Limit = f.limit
	options.Budget = f.budget
	options.Encrypt = f.encrypt
	options.Fields = map[string]string{}
	for _, field := range f.fields {
		name, value, _ := strings.Cut(field, "=")
		options.Fields[name] = value
	}
	options.LeaveOut = f.leaveOut
	options.TakeIn = f.takeIn
	options.Evidence = f.evidence
	options.Rehearse = f.evidence.Rehearse && f.pick == 0 // A failure would change the ranks before the pick.
	return engine.Start(options)
}

func newSuggestCommand() *cobra.Command {
	var flags searchFlags
	cmd := &cobra.Command{
		Use:   "suggest [FILE...]",
		Short: "Print the patches that capture a recording, best first",
		Long: `Print the patches that capture a recording, best first, with what was proved of each.
Several recordings, of one node or of many, give one patch. Without FILE it takes the latest.
Only --apply and --commit change the repo.

Exits 0 if the first patch, or the picked one, is verified and captures every change, or if nothing
needs code. Otherwise it exits 1, or 2 on an error.`,
		Example: `  repair suggest fix.rec --repo control-repo --fleet facts/
  repair suggest fix.rec --pick 1 --commit hotfix_nginx_workers`,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args, false) },
	}
	flags.bind(cmd)
	return cmd
}

// run works on the named or the latest recording: in the picker if that is wanted and possible, else as text or JSON.
func (f *searchFlags) run(cmd *cobra.Command, args []string, picker bool) error {
	if err := f.validate(cmd); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	latest, err := namedOrLatest(args)
	if err != nil {
		return err
	}
	paths := append([]string{latest}, args[min(len(args), 1):]...)
	kept := f.openCache(paths)
	defer kept.Close()
	e, err := f.start(kept)
	if _, noRepo := engine.FindRepo(f.repo); noRepo != nil && f.repo == "" {
		return fmt.Errorf("%w\nOn a server, carry the recording to a workstation: %s", noRepo, carryCommand(latest))
	} else if err != nil {
		return err
	}
	defer e.Close()
	return f.search(ctx, e, paths, picker)
}

func (f *searchFlags) search(ctx context.Context, e *engine.Engine, recordings []string, picker bool) error {
	session, err := e.Suggest(ctx, recordings...)
	if err != nil {
		return err
	}
	defer session.Close()
	if picker && !f.json && f.pick == 0 && interactive(os.Stdin) {
		r, err := pick(ctx, session, os.Stdin)
		if err != nil {
			return err
		}
		return statusOf(r, chosen(r))
	}
	r, err := wait(session)
	if err != nil {
		return err
	}
	if f.pick > 0 {
		return f.take(session, r)
	}
	return cmp.Or(f.print(r), statusOf(r, chosen(r)))
}

// chosen returns the patch that was applied, or else the first, or nil.
func chosen(r *report.Report) *report.Candidate {
	if r.Applied != nil {
		return r.Candidate(r.Applied.Candidate)
	}
	if ranked := r.Ranked(); len(ranked) > 0 {
		return &ranked[0]
	}
	return nil
}

func statusOf(r *report.Report, c *report.Candidate) error {
	if r.SettledBy(c) {
		return nil
	}
	return exitFindings
}

func (f *searchFlags) print(r *report.Report) error {
	if f.json {
		return r.WriteJSON(os.Stdout)
	}
	if err := show(os.Stdout, theme().Report(r)); err != nil || len(r.Candidates) == 0 {
		return err
	}
	return show(os.Stderr, []render.Line{{}, render.Next("To take one", "add --pick N with --apply, --commit BRANCH or --patch FILE")})
}

// take does with the picked patch what the flags say. Standard output gets the patch or the JSON, and nothing else.
func (f *searchFlags) take(session *engine.Session, r *report.Report) error {
	if len(r.Candidates) == 0 {
		if f.json {
			return cmp.Or(r.WriteJSON(os.Stdout), statusOf(r, nil))
		}
		return cmp.Or(show(os.Stderr, theme().NothingToPick(r)), statusOf(r, nil))
	}
	c, err := engine.Pick(r, f.pick)
	if err != nil {
		return err
	}
	if f.evidence.Rehearse {
		session.Rehearse(c.ID)
		if r, err = wait(session); err != nil {
			return err
		}
		c = r.Candidate(c.ID)
	}
	if obstacle := c.Obstacle(); obstacle != nil && !f.unverified {
		refusal := &source.Diagnostic{Summary: "that patch is not verified. " + obstacle.Name.Title() + ": " + obstacle.Summary,
			Remedy: "Pick another, or add --allow-unverified."}
		return errors.Join(show(os.Stderr, theme().List("At risk", render.Bad, c.Risks())), refusal)
	}
	left := slices.DeleteFunc(r.Left(c), func(change string) bool { return r.Uncaptured(change) != nil })
	done, err := f.write(session, c)
	switch {
	case err != nil:
	case f.json:
		err = r.WriteJSON(os.Stdout)
	case done == nil:
		_, err = io.WriteString(os.Stdout, rawUnlessTerminal(c.Patch))
	}
	err = errors.Join(show(os.Stderr, render.Sections(theme().Picked(r, c, left), done)), err)
	return cmp.Or(err, statusOf(r, c))
}

func (f *searchFlags) write(session *engine.Session, c *report.Candidate) (done []render.Line, err error) {
	if f.patch != "" && f.patch != "-" {
		path, err := session.Save(c.ID, f.patch)
		if err != nil {
			return nil, err
		}
		done = render.Saved(session.Report(), path)
	}
	switch {
	case f.apply:
		err = session.Apply(c.ID, f.unverified)
	case f.commit != "":
		err = session.Commit(c.ID, f.commit, f.unverified)
	}
	if r := session.Report(); err == nil && f.pullRequest {
		err = session.HandOn(render.Description(r, r.Candidate(c.ID)))
	}
	return append(done, theme().Receipt(session.Report())...), err
}
