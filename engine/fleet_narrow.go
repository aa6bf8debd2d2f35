package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/engine/internal/fleet"
	"repair/internal/reason"
	"repair/internal/value"
)

// bounds is what narrowing needs to know, whatever the patch.
type bounds struct {
	code lazy[fleet.Code]
	// variables are the stored nodes' values for the hierarchy, by certname.
	variables lazy[map[string]value.Hash]
}

// narrow returns the nodes that the patch can reach, and what was assumed in ruling out the rest.
func (t *trial) narrow(ctx context.Context) (within map[*node]bool, assumed []string, err error) {
	s := t.site
	r := fleet.Reach{Everyone: true}
	if s.large() && !s.engine.options.AllNodes && s.base.deployed == nil && !t.otherModules {
		// Code that cannot be laid out does not compile either, which each node then shows.
		if code, err := s.code.get(ctx, func() (fleet.Code, error) { return s.layout(ctx) }); err == nil {
			r = fleet.Of(code, t.card.Files)
		}
	}
	var declaring map[string]bool
	var variables map[string]value.Hash
	if stored := slices.ContainsFunc(s.others, func(n *node) bool { return n.stored }); stored && !r.Everyone {
		if declaring, err = s.engine.database.Declaring(ctx, r.Names); err == nil && len(r.Data) > 0 {
			variables, err = s.variables.get(ctx, func() (map[string]value.Hash, error) { return s.storedVariables(ctx, r.Variables()) })
		}
		if err != nil {
			return nil, nil, err
		}
	}
	within = map[*node]bool{}
	for _, n := range s.others {
		if r.Everyone || len(r.Names) > 0 && (!n.current || declaring[n.Certname]) || r.Reads(s.lookupFor(n, variables[n.Certname])) {
			within[n] = true
		}
	}
	if spared := len(s.others) - len(within); spared > 0 {
		assumed = []string{fmt.Sprintf("%d of %s were not compiled, since %s. --all-nodes compiles them too.", spared, reason.Count(len(s.others), "node"), whyUnreached(r))}
	}
	return within, assumed, nil
}

func whyUnreached(r fleet.Reach) string {
	var reasons []string
	if len(r.Data) > 0 {
		reasons = append(reasons, "their hierarchies do not hold "+reason.Few(r.Data))
	}
	if len(r.Names) > 0 {
		reasons = append(reasons, "their last catalogs in PuppetDB, taken to be of this code, lack "+reason.Few(r.Names))
	}
	if reasons == nil {
		return "no code names the patched files"
	}
	return strings.Join(reasons, ", and ")
}

func (s *site) layout(ctx context.Context) (fleet.Code, error) {
	code := fleet.Code{Dir: s.base.code.Dir, Shared: []string{s.base.code.HieraConfig}}
	for _, mapping := range s.base.code.Paths {
		code.Shared = append(code.Shared, mapping.Local)
	}
	layout, err := s.base.pool.Layout(ctx, s.base.code, s.environment)
	if err != nil {
		return code, err
	}
	code.Modules, code.Manifest = layout.Modules, layout.Manifest
	if text, unread := os.ReadFile(filepath.Join(code.Dir, "hiera.yaml")); unread == nil {
		code.Hiera, err = s.base.pool.ReadHash(ctx, text)
	}
	return code, err
}

var plainPath = regexp.MustCompile(`^(?:facts|trusted)(?:\.[A-Za-z_]\w*)+$`)

// pathOf turns a variable of the hierarchy into a path within a node's facts or trusted facts, or "" if code could set it.
func (f *roster) pathOf(variable string) string {
	name, topScope := strings.CutPrefix(variable, "::")
	switch {
	case name == "clientcert" || name == "facts.clientcert":
		name = "trusted.certname"
	case topScope && !plainPath.MatchString(name) && f.engine.options.ENC == "":
		name = "facts." + name
	}
	return plainPath.FindString(name)
}

func (f *roster) storedVariables(ctx context.Context, variables []string) (map[string]value.Hash, error) {
	var paths []string
	for _, variable := range variables {
		if path := f.pathOf(variable); path != "" {
			paths = withText(paths, path)
		}
	}
	return f.engine.database.Fields(ctx, paths...)
}

func (f *roster) lookupFor(n *node, stored value.Hash) fleet.Lookup {
	return func(variable string) string {
		path := f.pathOf(variable)
		found, _ := stored.Get(path)
		// A classifier's parameters go before facts of the same name.
		if !n.stored && (n.Parameters == nil || !strings.HasPrefix(variable, "::")) {
			found = value.Hash{{Key: "facts", Value: n.Facts}, {Key: "trusted", Value: n.Trusted()}}
			for key := range strings.SplitSeq(path, ".") {
				hash, _ := found.(value.Hash)
				found, _ = hash.Get(key)
			}
		}
		switch found.(type) {
		case string, int64, bool:
			return value.Text(found)
		}
		return ""
	}
}
