package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
)

const (
	// budgetTimeouts is how many of the timeouts for one command all runs of one study may take.
	budgetTimeouts = 10
	// heldOut is how many new states a model has to predict.
	heldOut = 8
	// maxFits is how often a model is fitted before its misses are given up on.
	maxFits = 3
)

// study is the learning of one resource.
type study struct {
	runner   *provider.Runner
	site     *site
	resource *catalog.Resource
	subject
	hostname string
	timeout  time.Duration
	deadline time.Time

	context *sandbox.Box
	// boxes are closed at the end, the last first.
	boxes   []*sandbox.Box
	samples []*sample
	// pivot is a sample in which the command succeeds, if there is one. bases are its start and its end, around which the others vary.
	pivot *sample
	bases []*sample

	// touched counts the samples that used each path. programs are those that were run, and guarded those that a guard used.
	touched           map[string]int
	programs, guarded map[string]bool
	// opened were written to, which changes nothing on a machine that has the output already.
	opened map[string]bool
	// outputs are the things that some run changed, and inputs those that are varied.
	outputs map[string]bool
	inputs  []string
	// lines has, for each input, the lines that the outcome may hinge on.
	lines map[string][]string
	// trees are new directories with many files, and standIns has the one that is kept of each.
	trees    []string
	standIns map[string]string
	// unpacked are a package's own files, and wrote all else that installing it changed.
	unpacked, wrote map[string]bool
	// volatile has the outputs that differ between two runs from one state, each with the function that masks the difference.
	volatile map[string]func(before, text string) string
	// seenAccounts are those of all runs, the earliest first.
	seenAccounts provider.Accounts
	sawSecret    bool
}

func (s *study) close() {
	for _, box := range slices.Backward(s.boxes) {
		box.Close()
	}
}

// dependencies lists the paths whose change would outdate the model.
func (s *study) dependencies() (paths []string) {
	for name, count := range s.touched {
		if !scratch.MatchString(name) && (s.resource.Type == "Exec" && count > 1 || s.site.matters(name)) {
			paths = append(paths, name)
		}
	}
	return slices.DeleteFunc(slices.Concat(paths, s.inputs, slices.Collect(maps.Keys(s.wrote))), isAccount)
}

func (s *study) run(ctx context.Context) (m *model, err error) {
	s.touched = map[string]int{}
	s.lines = map[string][]string{}
	s.standIns = map[string]string{}
	s.volatile = map[string]func(string, string) string{}
	for _, set := range []*map[string]bool{&s.programs, &s.guarded, &s.opened, &s.outputs, &s.unpacked, &s.wrote} {
		*set = map[string]bool{}
	}
	if s.subject, err = subjectOf(s.resource); err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	if err := s.findPivot(ctx); err != nil {
		return nil, err
	}
	if err := s.updateInputs(); err != nil {
		return nil, err
	} else if s.resource.Type == "Package" && len(s.inputs) == 0 {
		return &model{Script: nothing, Runs: 1}, nil
	}
	for _, step := range []func(context.Context) error{s.varyEach, s.findLines, s.repeat} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s.conclude(ctx)
}

func (s *study) prepare(ctx context.Context) (err error) {
	s.hostname = provider.Hostname(s.site.cat.Certname)
	s.timeout = s.runner.Time
	if s.context, err = s.site.contextOf(ctx, s.runner, s.resource); err != nil {
		return err
	}
	if s.resource.Type == "Package" {
		if s.context, err = s.context.Fork(); err != nil {
			return err
		}
		s.boxes = append(s.boxes, s.context)
		s.timeout = budgetTimeouts * s.timeout
		if err = s.runner.Purge(ctx, s.context, []string{s.resource.Name}); err == nil {
			err = s.runner.Supply(ctx, s.context, []string{provider.AptName(s.resource)})
		}
	}
	s.deadline = time.Now().Add(budgetTimeouts * s.runner.Time)
	return err
}

// observe adds a sample to those that the model is learned from.
func (s *study) observe(ctx context.Context, from state) (*sample, error) {
	result, _, err := s.try(ctx, from, false)
	if err == nil {
		s.samples = append(s.samples, result)
	}
	return result, err
}

// findPivot looks for a state in which the command runs and succeeds. The machine may be one where it has done its work.
func (s *study) findPivot(ctx context.Context) error {
	first := state{s.context, map[string]sandbox.Entry{}}
	for _, name := range s.creates {
		first.changes[name] = sandbox.Entry{}
	}
	start, end, err := s.try(ctx, first, true)
	if err != nil {
		return err
	}
	s.samples = append(s.samples, start)
	s.bases = []*sample{start}
	if s.resource.Type == "Package" {
		s.pivot = start
		if !start.ok {
			return errors.New("installing it fails in the sandbox: " + start.said)
		}
		return nil
	}
	// A second run shows which of the names that it uses are not random.
	if _, err := s.observe(ctx, first); err != nil {
		return err
	}
	if !start.ok {
		if err := s.varyEach(ctx); err != nil {
			return err
		}
		at := slices.IndexFunc(s.samples, func(other *sample) bool { return other.ok })
		if at < 0 {
			return s.neverSucceeds()
		}
		if start, end, err = s.try(ctx, s.samples[at].state, true); err != nil {
			return err
		}
	}
	again, err := s.observe(ctx, state{base: end})
	s.pivot = start
	s.bases = []*sample{start, again}
	return err
}

func (s *study) neverSucceeds() error {
	if at := slices.IndexFunc(s.samples, (*sample).ran); at >= 0 {
		return errors.New("it fails in every state that was tried: " + cmp.Or(s.samples[at].said, "it prints nothing"))
	}
	return errors.New("its guards let it run in no state that was tried")
}

// repeat runs the pivot once the clock has moved on, to find what differs each time.
func (s *study) repeat(ctx context.Context) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.pivot.changed)), func(e sandbox.Entry) bool { return e.Text != "" }) {
		return nil
	}
	select {
	case <-time.After(time.Until(s.pivot.ended.Add(time.Second))):
	case <-ctx.Done():
	}
	again, err := s.observe(ctx, s.pivot.state)
	if err != nil {
		return err
	}
	for name := range s.outputs {
		switch one, other := s.pivot.after(name).Text, again.after(name).Text; {
		case one == other:
		case withoutNumbers("", one) == withoutNumbers("", other):
			s.volatile[name] = withoutNumbers
		case slices.ContainsFunc(s.inputs, func(input string) bool {
			return input != name && !s.outputs[input] && s.hasContent(input, s.pivot.before(input))
		}):
			return errors.New("what it writes to " + name + " differs each time, which hides what that depends on")
		default:
			s.volatile[name] = withoutNewLines
		}
	}
	return nil
}

// conclude fits a model, and tries it on states that it has not seen. A miss is learned from, a few times.
func (s *study) conclude(ctx context.Context) (*model, error) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range maxFits {
		guard, effect, err := s.fit()
		if err != nil {
			return nil, err
		}
		m, missed := &model{Runs: len(s.samples)}, false
		for _, from := range s.unseenStates(random, round) {
			result, err := s.observe(ctx, from)
			if err != nil {
				return nil, err
			}
			m.Checked++
			missed = missed || !guard.predicts(result) || !effect.predicts(result)
		}
		if !missed {
			return m, s.write(m, guard, effect)
		}
	}
	return nil, fmt.Errorf("each model that fits its first %d runs is wrong about others", len(s.samples)-heldOut)
}
