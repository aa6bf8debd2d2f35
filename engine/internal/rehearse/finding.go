// Package rehearse runs real Puppet in a sandbox, to see whether a finding shows and whether a patch does what was proved of it.
package rehearse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/verify"
)

// Replayable is whether a finding has a witness that Finding can replay.
func Replayable(f verify.Finding) bool {
	return f.Witness != nil && len(f.Witness.Runs) == 2 && (f.Kind == verify.Order || f.Kind == verify.Idempotence)
}

// ReplayFinding builds a witness's starting state, and applies the whole catalog in both orders, or twice.
func ReplayFinding(ctx context.Context, s *provider.Runner, cat *catalog.Catalog, f verify.Finding) *verify.Rehearsal {
	box, err := s.Fork(nil)
	if err != nil {
		return notRehearsed(err)
	}
	defer box.Close()
	begin := &start{Runner: s, box: box, cat: cat}
	if err := begin.build(ctx, f.Witness); err != nil {
		return notRehearsed(fmt.Errorf("the starting state cannot be built: %w", err))
	}
	replay := begin.twice
	if f.Kind == verify.Order {
		replay = begin.bothOrders
	}
	rehearsal, err := replay(ctx, f)
	if err != nil {
		return notRehearsed(err)
	}
	return rehearsal
}

func notRehearsed(err error) *verify.Rehearsal {
	return &verify.Rehearsal{Outcome: verify.NotRehearsed, Detail: err.Error()}
}

func reproduced(format string, args ...any) *verify.Rehearsal {
	return &verify.Rehearsal{Outcome: verify.Reproduced, Detail: fmt.Sprintf(format, args...)}
}

func notReproduced(format string, args ...any) *verify.Rehearsal {
	return &verify.Rehearsal{Outcome: verify.NotReproduced, Detail: fmt.Sprintf(format, args...)}
}

// play applies the catalog some times in one order, after the witness's services are started.
func (s *start) play(ctx context.Context, box *sandbox.Box, order []string, times int, probes []string) (*provider.Outcome, error) {
	plan := provider.Plan{Certname: s.cat.Certname, Probes: probes}
	if !s.services.Empty() {
		plan.Runs = append(plan.Runs, s.services)
	}
	plan.Runs = append(plan.Runs, slices.Repeat([]provider.Document{provider.NewDocument(s.cat, nil, order)}, times)...)
	outcome, err := s.Apply(ctx, box, plan)
	if err == nil {
		outcome.Runs = outcome.Runs[len(outcome.Runs)-times:]
	}
	return outcome, err
}

// firstUnapplied returns the first of refs that failed or was skipped, or "".
func firstUnapplied(r provider.Run, refs []string) string {
	if at := slices.IndexFunc(refs, func(ref string) bool { return r.Failures[ref] != "" || slices.Contains(r.Skipped, ref) }); at >= 0 {
		return refs[at]
	}
	return ""
}

// whyUnapplied is the error of a run that did not get through one of refs, or nil.
func whyUnapplied(r provider.Run, refs []string) error {
	ref := firstUnapplied(r, refs)
	if ref == "" {
		return nil
	} else if r.Failures[ref] == "" && len(r.Failed) > 0 {
		return fmt.Errorf("%s is skipped in the sandbox, where %s fails: %s", ref, r.Failed[0], r.Failures[r.Failed[0]])
	}
	return fmt.Errorf("%s fails in the sandbox: %s", ref, r.Failures[ref])
}

func (s *start) twice(ctx context.Context, f verify.Finding) (*verify.Rehearsal, error) {
	order, blamed := f.Witness.Runs[0].Order, f.Resources[0]
	outcome, err := s.play(ctx, s.box, order, 2, nil)
	if err != nil {
		return nil, err
	} else if err := whyUnapplied(outcome.Runs[0], order); err != nil {
		return nil, err
	}
	switch second := outcome.Runs[1]; {
	case second.Failures[blamed] != "":
		return reproduced("the first run succeeds, and in the second %s fails: %s", blamed, second.Failures[blamed]), nil
	case slices.Contains(second.Changed, blamed):
		return reproduced("the second run changes %s again", blamed), nil
	}
	return notReproduced("the second run leaves %s alone", blamed), nil
}

func (s *start) bothOrders(ctx context.Context, f verify.Finding) (*verify.Rehearsal, error) {
	var paths, probes []string
	for _, fact := range slices.Concat(f.Witness.Runs[0].End, f.Witness.Runs[1].End) {
		if fact.Kind == "path" || fact.Kind == "entry" {
			paths = append(paths, fact.Name)
		} else if fact.Kind != "other" {
			probes = append(probes, reference(fact.Kind, fact.Name))
		}
	}
	var runs [2]provider.Run
	var ends [2]map[string]string
	for i, predicted := range f.Witness.Runs {
		box, err := s.box.Fork()
		if err != nil {
			return nil, err
		}
		outcome, err := s.play(ctx, box, predicted.Order, 1, probes)
		if err == nil {
			runs[i] = outcome.Runs[0]
			ends[i], err = observe(box, paths, nil, outcome.Probes)
		}
		box.Close()
		if err != nil {
			return nil, err
		}
	}
	for i, predicted := range f.Witness.Runs {
		if predicted.Failed == "" {
			if err := whyUnapplied(runs[i], predicted.Order); err != nil {
				return nil, fmt.Errorf("in order %d, %w", i+1, err)
			}
		}
	}
	for i, predicted := range f.Witness.Runs {
		switch why := runs[i].Failures[predicted.Failed]; {
		case predicted.Failed == "":
		case why != "":
			return reproduced("order %d succeeds, and in order %d %s fails: %s", 2-i, i+1, predicted.Failed, why), nil
		case firstUnapplied(runs[i], predicted.Order) != "":
			return nil, whyUnapplied(runs[i], predicted.Order)
		default:
			return notReproduced("%s succeeds in both orders", predicted.Failed), nil
		}
	}
	const maxShown = 3
	if different := differing(ends[0], ends[1]); different != nil {
		return reproduced("the two orders leave %s different", strings.Join(different[:min(len(different), maxShown)], ", ")), nil
	}
	return notReproduced("both orders succeed, and leave what the witness names the same"), nil
}

// probed are the properties that are compared. An allocated number differs from machine to machine, and a password is secret.
var probed = strings.Fields("ensure enable mark shell home comment groups")

// observe describes paths and things in a way that is equal for equal states. Of the tables, which are files of entries,
// only the set of entries counts.
func observe(box *sandbox.Box, paths, tables []string, probes map[string]map[string]string) (map[string]string, error) {
	accounts, err := provider.ReadAccounts(box)
	if err != nil {
		return nil, err
	}
	found, err := box.Look(slices.Concat(paths, tables)...)
	state := map[string]string{}
	for _, path := range paths {
		e := found[path]
		// Puppet heads the files that it parses with the time.
		text := slices.DeleteFunc(strings.Split(e.Text, "\n"), func(line string) bool { return strings.HasPrefix(line, "# HEADER") })
		owner := accounts.Users.Name(e.UID)
		group := accounts.Groups.Name(e.GID)
		state[path] = fmt.Sprintf("%s %o %s %s %q", e.Kind, e.Mode, owner, group, text)
	}
	for _, path := range tables {
		var entries []string
		for line := range strings.Lines(found[path].Text) {
			if entry, _, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " #"); entry != "" && entry[0] != '#' {
				entries = append(entries, entry)
			}
		}
		state[path] = fmt.Sprintf("%q", slices.Sorted(slices.Values(entries)))
	}
	for ref, properties := range probes {
		for _, key := range probed {
			state[ref] += strings.Replace(properties[key], "purged", "absent", 1) + "\n"
		}
	}
	return state, err
}

func differing(a, b map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if a[name] != b[name] {
			names = append(names, name)
		}
	}
	return names
}
