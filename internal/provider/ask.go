package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"repair/internal/cache"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
)

//go:embed ask.rb
var askRuby string

// defaultStepTime bounds one resource, and also the start of Puppet.
const defaultStepTime = 20 * time.Second

// AskOptions describe the node whose providers are asked.
type AskOptions struct {
	// Ruby is the interpreter that has Puppet.
	Ruby string
	// Modules has the lib/ of each module, by name. The scratch machine sees no more of them.
	Modules map[string]string
	Facts   value.Hash
	// Timeout bounds one resource.
	Timeout time.Duration
	// Cache may be nil.
	Cache *cache.Store `json:"-"`
}

// Asker keeps a warm Puppet on a scratch machine, which it starts for the first question. It is safe for concurrent use.
type Asker struct {
	options AskOptions
	// identity is a digest of the options.
	identity [sha256.Size]byte
	mutex    sync.Mutex
	machine  *scratchMachine
	// unavailable is why no scratch machine can be started.
	unavailable error
	answers     map[[sha256.Size]byte]catalog.Answer
}

// NewAsker starts nothing yet.
func NewAsker(options AskOptions) *Asker {
	options.Timeout = min(cmp.Or(options.Timeout, defaultStepTime), defaultStepTime)
	encoded, _ := json.Marshal(options)
	return &Asker{options: options, identity: sha256.Sum256(encoded), answers: map[[sha256.Size]byte]catalog.Answer{}}
}

// Close ends the scratch machine.
func (a *Asker) Close() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.stop()
	a.unavailable = errors.New("the sandbox has been stopped")
}

func (a *Asker) stop() {
	if a.machine != nil {
		a.machine.stop()
		a.machine = nil
	}
}

// Ask answers each step, or with UntilWrite those up to the first that writes. What cannot be asked has an answer that says so.
func (a *Asker) Ask(ctx context.Context, question catalog.Question) []catalog.Answer {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	paths, _ := json.Marshal([]any{question.Paths, question.Unwatched})
	keys := make([][sha256.Size]byte, len(question.Steps))
	for i, step := range question.Steps {
		resources, _ := json.Marshal(documentOf(step).resources)
		keys[i] = sha256.Sum256(append(resources, paths...))
	}
	var answers []catalog.Answer
	for i, key := range keys {
		if _, known := a.answers[key]; !known && !a.recall(key) {
			a.learn(ctx, question, keys, i)
		}
		answer, known := a.answers[key]
		if !known {
			answer.Unasked = "the question was interrupted"
		}
		answers = append(answers, answer)
		if question.UntilWrite && len(answer.Written) > 0 {
			break
		}
	}
	return answers
}

// learn asks for the steps from first on that have no answer yet, in one fork.
func (a *Asker) learn(ctx context.Context, question catalog.Question, keys [][sha256.Size]byte, first int) {
	var open [][sha256.Size]byte
	steps := question.Steps
	question.Steps = nil
	for i := first; i < len(steps); i++ {
		answer, known := a.answers[keys[i]]
		if question.UntilWrite && len(answer.Written) > 0 {
			break
		}
		if !known {
			open = append(open, keys[i])
			question.Steps = append(question.Steps, steps[i])
		}
	}
	answers, err := a.exchange(ctx, question)
	for i, answer := range answers {
		a.answers[open[i]] = answer
		a.keep(open[i], answer)
	}
	if err != nil && ctx.Err() == nil && len(answers) < len(open) {
		a.answers[open[len(answers)]] = catalog.Answer{Unasked: secret.Mask(err.Error())}
	}
}

// exchange returns the answers that came before any error.
func (a *Asker) exchange(ctx context.Context, question catalog.Question) ([]catalog.Answer, error) {
	if err := cmp.Or(ctx.Err(), a.unavailable); err != nil {
		return nil, err
	}
	if a.machine == nil {
		machine, err := startScratchMachine(ctx, a.options)
		if err != nil {
			if ctx.Err() == nil {
				a.unavailable = err
			}
			return nil, err
		}
		a.machine = machine
		a.notePlugins()
	}
	began := time.Now()
	answers, err := a.machine.ask(ctx, question)
	slog.Debug("providers answered", "asked", len(question.Steps), "answers", len(answers), "took", time.Since(began))
	if err != nil && !errors.Is(err, errProviderCrashed) {
		a.stop()
	}
	return answers, err
}

// documentOf has a step's resource first.
func documentOf(step catalog.Step) Document {
	var d Document
	d.Add(step.Resource)
	for _, r := range step.Then {
		d.Add(r)
	}
	for _, r := range step.Beside {
		d.Add(r)
		last := &d.resources[len(d.resources)-1]
		last.Parameters = last.Parameters.With("noop", true)
	}
	return d
}

// accountFiles gives each account that the steps name the one number that a scratch machine has.
func accountFiles(steps []catalog.Step) map[string]catalog.Path {
	names := []string{"root"}
	for _, step := range steps {
		for _, r := range append([]*catalog.Resource{step.Resource}, step.Then...) {
			for _, name := range []string{r.Text("user"), r.Text("owner"), r.Text("group")} {
				if name != "" && !strings.ContainsAny(name, ":\n") && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	var users, groups []byte
	for _, name := range names {
		users = fmt.Appendf(users, "%s:x:0:0::%s:/bin/sh\n", name, (&catalog.Resource{Name: name}).Home())
		groups = fmt.Appendf(groups, "%s:x:0:\n", name)
	}
	return map[string]catalog.Path{
		PasswdFile: {Kind: "file", Mode: 0o644, Bytes: users},
		GroupFile:  {Kind: "file", Mode: 0o644, Bytes: groups},
	}
}

// Askers shares one asker among all who have the same options. The zero value is ready.
type Askers struct {
	mutex sync.Mutex
	all   []*Asker
}

// For returns the asker with these options.
func (a *Askers) For(options AskOptions) *Asker {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	fresh := NewAsker(options)
	if at := slices.IndexFunc(a.all, func(old *Asker) bool { return old.identity == fresh.identity }); at >= 0 {
		return a.all[at]
	}
	a.all = append(a.all, fresh)
	return fresh
}

// Close ends them all.
func (a *Askers) Close() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, asker := range a.all {
		asker.Close()
	}
	a.all = nil
}
