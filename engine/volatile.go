package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/verify"
)

// findVolatile looks for values that differ on every compile only with the patch, such as a time stamp in a template.
// The verifier sees one catalog, and so cannot know that each run rewrites the file. The search writes no such thing.
func (t *trial) findVolatile(ctx context.Context, faults *faultSet) error {
	if t.compiled != nil {
		return nil
	}
	nodes := t.sampleOfChanged()
	first := make([]*catalog.Catalog, len(nodes))
	for i, n := range nodes {
		var err error
		if first[i], err = t.compile(ctx, n, puppet.Request{}); err != nil {
			return err
		}
	}
	if err := awaitNextSecond(ctx, time.Now(), first...); err != nil {
		return err
	}
	for i, n := range nodes {
		volatile, err := t.volatileOn(ctx, n, first[i])
		if err != nil {
			return err
		}
		for _, d := range volatile {
			faults.idempotent = report.Failed
			faults.introduced = withFault(faults.introduced, volatileFinding(d), n.Certname)
		}
	}
	t.showFaults(faults)
	return nil
}

// awaitNextSecond lets the clock move on, if one of the catalogs may show it. A server's may.
func awaitNextSecond(ctx context.Context, after time.Time, compiled ...*catalog.Catalog) error {
	if !slices.ContainsFunc(compiled, func(c *catalog.Catalog) bool { return !c.RestsOnFiles() }) {
		return nil
	}
	select {
	case <-time.After(time.Until(after.Truncate(time.Second).Add(time.Second))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// changedAgain lists what a run with the second catalog changes, after one with the first.
func changedAgain(first, second *catalog.Catalog) []catalog.Difference {
	return slices.DeleteFunc(catalog.Diff(first, second), func(d catalog.Difference) bool {
		// A command runs by its guards and not by its text, and a file that is not replaced is written once.
		return !diffmodel.Acts(d) || !d.New.Native || d.New.Flag("noop", false) ||
			slices.Contains([]string{"Exec", "Notify", "Concat_fragment", "Anchor"}, d.New.Type) || d.Old != nil && !d.New.Flag("replace", true)
	})
}

func whatDiffers(d catalog.Difference) string { return cmp.Or(strings.Join(d.Params, " and "), "name") }

func volatileFinding(d catalog.Difference) verify.Finding {
	return verify.Finding{
		Kind: verify.Idempotence, Key: "volatile " + d.Ref, Resources: []string{d.Ref}, Locations: []source.Location{d.New.Location},
		Summary: fmt.Sprintf("Each compile gives %s another %s, so each run changes it", d.Ref, whatDiffers(d)),
		Remedy:  "Take out the time, the random value or the fact that keeps changing. fqdn_rand() gives a node one number for good.",
		Witness: runsThatChange(d.Ref),
	}
}

// runsThatChange is the witness of resources that a second run changes again.
func runsThatChange(refs ...string) *verify.Witness {
	run := verify.Run{Order: refs, Changed: refs}
	return &verify.Witness{New: true, Start: []verify.Fact{}, Runs: []verify.Run{run, run}}
}

// sampleOfChanged returns a node for each resource that the patch makes do something else.
func (t *trial) sampleOfChanged() []*node {
	var nodes []*node
	covered := map[string]bool{}
	for _, effect := range t.result.Effects {
		if !slices.ContainsFunc(effect.Acting, func(ref string) bool { return !covered[ref] }) {
			continue
		}
		for _, ref := range effect.Acting {
			covered[ref] = true
		}
		if effect.Recorded {
			nodes = append(nodes, t.site.recorded)
		} else {
			nodes = append(nodes, t.site.others[slices.IndexFunc(t.site.others, func(n *node) bool { return n.Certname == effect.Nodes[0] })])
		}
	}
	return nodes
}

// volatileOn compiles a node again, and returns what differs from first although the unpatched code keeps it steady.
func (t *trial) volatileOn(ctx context.Context, n *node, first *catalog.Catalog) ([]catalog.Difference, error) {
	second, err := t.compile(ctx, n, puppet.Request{})
	if err != nil {
		return nil, err
	}
	volatile := changedAgain(first, second)
	if len(volatile) == 0 {
		return nil, nil
	}
	baseline, err := t.site.baseline(ctx, n)
	if err != nil {
		return nil, err
	}
	later, err := t.site.compile(ctx, t.site.base, n)
	if err != nil {
		return nil, err
	}
	old := catalog.Diff(baseline, later)
	return slices.DeleteFunc(volatile, func(d catalog.Difference) bool {
		return slices.ContainsFunc(old, func(o catalog.Difference) bool { return o.Ref == d.Ref })
	}), nil
}
