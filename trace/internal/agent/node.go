package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// NodeSource gives a node's identity and facts in place of the agent.
type NodeSource func(context.Context) (catalog.Node, error)

// Identity is what a workstation needs to compile for this machine as its server does.
type Identity struct {
	Node catalog.Node
	// Revision is the commit that is deployed, where the code lies on this machine.
	Revision string
	// LacksFacts is set where they could not be had. Warnings then says why.
	LacksFacts bool
	Warnings   []reason.Reason
}

// Identify asks the agent's Puppet about the node. Where there is a source, the agent only adds what that leaves out.
// The settings may be empty if there is a source, and cached may be nil.
func (s Settings) Identify(ctx context.Context, cached []byte, source NodeSource) Identity {
	code := originOf(cached)
	if source == nil {
		return s.identifyOwn(ctx, code)
	}
	var answer probeAnswer
	var probeErr error
	var probing sync.WaitGroup
	hasAgent := s.Certname != ""
	if hasAgent {
		probing.Go(func() { answer, probeErr = s.probe(ctx, probeRequest{Environment: code.Environment}) })
	}
	given, err := source(ctx)
	probing.Wait()

	identity := Identity{Node: given}
	if err != nil {
		identity.lack(err.Error())
	}
	identity.Node.Certname = cmp.Or(given.Certname, s.Certname)
	identity.Node.Environment = cmp.Or(given.Environment, answer.Environment, s.Environment)
	if probeErr != nil {
		identity.warn(reason.RecordingNoAgentSetup.With(secret.Mask(probeErr.Error())))
	} else if hasAgent {
		identity.complete(ctx, answer, s.Certname, code)
	}
	return identity
}

// WithoutFacts is the little that is known when Puppet gives no answer.
func (s Settings) WithoutFacts(why error) Identity {
	identity := Identity{Node: catalog.Node{Certname: s.Certname, Environment: s.Environment}}
	identity.lack(why.Error())
	return identity
}

func (i *Identity) lack(why string) {
	i.LacksFacts = true
	i.warn(reason.RecordingNoFacts.With(secret.Mask(why)))
}

func (i *Identity) warn(warning reason.Reason) { i.Warnings = append(i.Warnings, warning) }

func (s Settings) identifyOwn(ctx context.Context, code origin) Identity {
	answer, err := s.probe(ctx, probeRequest{Environment: code.Environment, Facts: true})
	if err != nil {
		return s.WithoutFacts(err)
	}
	identity := Identity{Node: answer.node(s.Certname), Revision: answer.revision(ctx, code)}
	if answer.FactsError != "" {
		identity.lack(answer.FactsError)
	}
	if answer.ExtensionsError != "" {
		identity.warn(reason.RecordingNoExtensions.With(secret.Mask(answer.ExtensionsError)))
	}
	return identity
}

// complete adds what the agent knows to a node that came from elsewhere.
func (i *Identity) complete(ctx context.Context, answer probeAnswer, certname string, code origin) {
	node, own := &i.Node, answer.node(certname)
	node.ServerFacts = withDefaults(node.ServerFacts, own.ServerFacts)
	if node.Certname == own.Certname {
		node.Extensions = withDefaults(node.Extensions, own.Extensions)
	} else {
		own.Settings = own.Settings.Without(nodeNameSetting)
	}
	// Another release of Puppet has other defaults.
	if PuppetVersion(node.Facts) == answer.Version {
		node.Settings = withDefaults(node.Settings, own.Settings)
	}
	if node.Environment == own.Environment {
		i.Revision = answer.revision(ctx, code)
	}
}

func withDefaults(given, defaults value.Hash) value.Hash {
	all := slices.Clone(given)
	for _, entry := range defaults {
		if _, set := given.Get(entry.Key); !set {
			all = append(all, entry)
		}
	}
	return all
}

// PuppetVersion is the release of Puppet that sent these facts, or "".
func PuppetVersion(facts value.Hash) string {
	client, _ := facts.Get("clientversion")
	puppet, _ := facts.Get("puppetversion")
	return cmp.Or(value.Text(client), value.Text(puppet))
}
