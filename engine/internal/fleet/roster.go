// Package fleet lists the nodes that a patch is compared on, with their facts and their classification.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/engine/internal/lazy"
	"repair/engine/internal/puppetapi"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
	"repair/trace"
)

// Sources say where nodes come from.
type Sources struct {
	Pool *puppet.Pool
	// Database is nil without PuppetDB. Directory holds fact files, and goes before it.
	Database  *puppetapi.DB
	Directory string
	// Classify asks the ENC. It is nil without one.
	Classify func(ctx context.Context, certname string) (catalog.Node, error)
	// Facts, Certname and Environment are what the command line says of one node.
	Facts, Certname, Environment string
}

// Roster is the nodes that a patch is compared on, but for the recorded one.
type Roster struct {
	sources     Sources
	Environment string
	Members     []*Member
	// Known is whether Members is known to be all the other nodes, even if there are none.
	Known    bool
	Warnings []reason.Reason
}

// Member is one node. Some of it is fetched only once it has to be compiled.
type Member struct {
	catalog.Node
	// stored is set where its facts are in PuppetDB, and current where its stored catalog is as new as they are.
	stored, current bool
	facts           lazy.Value[json.RawMessage]
	classes         lazy.Value[[]string]
	classification  lazy.Value[catalog.Node]
}

// read returns the nodes of the directory or else of PuppetDB, sorted by certname.
func (s Sources) read(ctx context.Context, environment string) (f *Roster, err error) {
	f = &Roster{sources: s, Environment: environment, Known: s.Directory != "" || s.Database != nil}
	switch {
	case s.Directory != "":
		f.Members, err = s.readDirectory(ctx, environment)
	case s.Database != nil:
		err = f.listStored(ctx)
	}
	slices.SortFunc(f.Members, func(a, b *Member) int { return cmp.Compare(a.Certname, b.Certname) })
	return f, err
}

func (s Sources) readDirectory(ctx context.Context, environment string) ([]*Member, error) {
	const remedy = "--fleet takes a directory of CERTNAME.json files, as `puppet facts find --render-as json` prints them."
	entries, err := os.ReadDir(s.Directory)
	if err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot read the fleet in %s: %v", s.Directory, errors.Unwrap(err)), Remedy: remedy}
	}
	var nodes []*Member
	files := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(name)) {
			continue
		}
		read, err := s.Pool.ReadFacts(ctx, filepath.Join(s.Directory, name))
		if err != nil {
			return nil, err
		}
		if other, taken := files[read.Certname]; taken {
			return nil, &source.Diagnostic{
				Summary: fmt.Sprintf("%s and %s in %s both hold the facts of %s", other, name, s.Directory, read.Certname),
				Remedy:  "Remove one, or correct the name inside it.",
			}
		}
		files[read.Certname] = name
		read.Environment = cmp.Or(read.Environment, environment)
		nodes = append(nodes, &Member{Node: read})
	}
	if len(nodes) == 0 {
		return nil, &source.Diagnostic{Summary: s.Directory + " holds no fact files", Remedy: remedy}
	}
	return nodes, nil
}

// take removes a node from the fleet, and returns it or nil.
func (f *Roster) take(certname string) *Member {
	i := slices.IndexFunc(f.Members, func(n *Member) bool { return n.Certname == certname })
	if i < 0 {
		return nil
	}
	taken := f.Members[i]
	f.Members = slices.Delete(f.Members, i, i+1)
	return taken
}

// ForRecording returns the recording's node, as --facts and --node amend it, and the rest of the fleet.
func (s Sources) ForRecording(ctx context.Context, recording *trace.Recording) (recorded catalog.Node, others *Roster, err error) {
	recorded = recording.Node
	recorded.Environment = cmp.Or(s.Environment, recorded.Environment)
	if others, err = s.read(ctx, recorded.Environment); err != nil {
		return recorded, nil, err
	}
	if s.Facts != "" {
		given, err := s.Pool.ReadFacts(ctx, s.Facts)
		if err != nil {
			return recorded, nil, err
		}
		recorded.Certname = cmp.Or(recorded.Certname, given.Certname)
		recorded = amended(recorded, given)
	}
	recorded.Certname = cmp.Or(s.Certname, recorded.Certname, recording.Host)
	// What only a server knows reaches no recording, and so comes from the fleet.
	listed, err := others.Complete(ctx, cmp.Or(others.take(recorded.Certname), &Member{Node: recorded}))
	if err != nil {
		return recorded, nil, err
	}
	if recorded.Facts != nil {
		listed.Facts = nil
	}
	// The environment of the node's last catalog goes before what the ENC says today.
	if recorded.Environment == "" || recording.Catalog == nil && s.Environment == "" && s.Classify != nil {
		recorded.Environment = cmp.Or(listed.Environment, recorded.Environment)
	}
	recorded = amended(recorded, listed)
	if len(recorded.Facts) == 0 {
		return recorded, nil, &source.Diagnostic{Summary: "the recording holds no facts of " + recorded.Certname,
			Remedy: "Give them with --facts FILE, made on the node by: puppet facts find --render-as json"}
	}
	return recorded, others, nil
}

// amended returns node with whatever data other has.
func amended(node, other catalog.Node) catalog.Node {
	take := func(own *value.Hash, given value.Hash) {
		if given != nil {
			*own = given
		}
	}
	take(&node.Facts, other.Facts)
	take(&node.Extensions, other.Extensions)
	take(&node.External, other.External)
	take(&node.ServerFacts, other.ServerFacts)
	if other.Classes != nil || other.Parameters != nil {
		node.Classes = other.Classes
		node.Parameters = other.Parameters
	}
	return node
}

// ForReview returns the nodes that a review without a recording is about.
func (s Sources) ForReview(ctx context.Context, code puppet.Code) (*Roster, error) {
	f, err := s.read(ctx, s.Environment)
	if err != nil {
		return nil, err
	}
	var first catalog.Node
	switch certname := s.Certname; {
	case s.Facts != "":
		first, err = s.Pool.ReadFacts(ctx, s.Facts)
		first.Certname = cmp.Or(certname, first.Certname)
		f.take(first.Certname)
	case f.Known && certname == "":
		return f, nil
	case f.Known:
		f.Members = []*Member{f.take(certname)}
		f.Warnings = nil
		if f.Members[0] == nil {
			return nil, &source.Diagnostic{Summary: fmt.Sprintf("%s has no facts of %s", cmp.Or(s.Directory, "PuppetDB"), certname),
				Remedy: "Check the certname and its environment, or give --facts FILE."}
		}
		return f, nil
	default:
		if first, err = s.Pool.LocalNode(ctx, code); certname != "" && certname != first.Certname {
			first.Certname = certname
			f.Warnings = []reason.Reason{reason.LocalFacts.With(certname)}
		}
	}
	first.Environment = cmp.Or(first.Environment, s.Environment)
	f.Members = slices.Insert(f.Members, 0, &Member{Node: first})
	return f, err
}

// OneNode returns a roster of the node that was named, or else of this machine. Only a name without facts is looked up in the fleet.
func (s Sources) OneNode(ctx context.Context, code puppet.Code) (*Roster, error) {
	if s.Facts != "" || s.Certname == "" || code.Manifest != "" {
		s.Directory = ""
		s.Database = nil
	}
	if code.Manifest != "" {
		s.Classify = nil
	}
	return s.ForReview(ctx, code)
}
