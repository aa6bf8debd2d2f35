package fleet

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"repair/internal/value"
)

// Within returns the members that a patch of this reach can change.
func (f *Roster) Within(ctx context.Context, r Reach) (within map[*Member]bool, err error) {
	var declaring map[string]bool
	var variables map[string]value.Hash
	if !r.Everyone && slices.ContainsFunc(f.Members, func(n *Member) bool { return n.stored }) {
		declaring, err = f.sources.Database.Declaring(ctx, r.Names)
		if err == nil && len(r.Data) > 0 {
			variables, err = f.variables.Get(ctx, func() (map[string]value.Hash, error) { return f.storedVariables(ctx, r.Variables()) })
		}
		if err != nil {
			return nil, err
		}
	}
	within = map[*Member]bool{}
	for _, n := range f.Members {
		mayDeclare := len(r.Names) > 0 && (!n.current || declaring[n.Certname])
		if r.Everyone || mayDeclare || r.Reads(f.lookupFor(n, variables[n.Certname])) {
			within[n] = true
		}
	}
	return within, nil
}

var plainPath = regexp.MustCompile(`^(?:facts|trusted)(?:\.[A-Za-z_]\w*)+$`)

// pathOf turns a variable of the hierarchy into a path within a node's facts or trusted facts, or "" if code could set it.
func (f *Roster) pathOf(variable string) string {
	name, topScope := strings.CutPrefix(variable, "::")
	switch {
	case name == "clientcert" || name == "facts.clientcert":
		name = "trusted.certname"
	case topScope && !plainPath.MatchString(name) && f.sources.Classify == nil:
		name = "facts." + name
	}
	return plainPath.FindString(name)
}

func (f *Roster) storedVariables(ctx context.Context, variables []string) (map[string]value.Hash, error) {
	var paths []string
	for _, variable := range variables {
		if path := f.pathOf(variable); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return f.sources.Database.Fields(ctx, paths...)
}

func (f *Roster) lookupFor(n *Member, stored value.Hash) Lookup {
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
