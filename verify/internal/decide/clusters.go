package decide

import (
	"slices"

	"repair/verify/internal/lang"
)

// clusters gathers a group's faults, so that one cause is reported once: several steps that all contend for one thing,
// or one step and the several packages that could each supply what it needs.
type clusters struct {
	*analysis
	paired  map[pair]bool
	all     []*Fault
	byTopic map[topic][]*Fault
}

// topic is the thing that is contested, and the step that waits for suppliers or -1.
type topic struct {
	name   string
	client int
}

func newClusters(a *analysis, g *group) *clusters {
	if len(g.pairs) == 0 {
		return &clusters{}
	}
	k := &clusters{analysis: a, paired: make(map[pair]bool, len(g.pairs)), byTopic: map[topic][]*Fault{}}
	for _, p := range g.pairs {
		k.paired[p] = true
	}
	return k
}

func (k *clusters) topic(p pair, cells []lang.CellID) topic {
	t := topic{client: -1}
	if len(cells) > 0 {
		t.name = k.World.Cells[cells[0]].Name
	}
	if first, second := k.Steps[p.first].Supplier, k.Steps[p.second].Supplier; first && !second {
		t.client = p.second
	} else if second && !first {
		t.client = p.first
	}
	return t
}

// covers is whether a fault that is known already accounts for the pair.
func (k *clusters) covers(p pair, cells []lang.CellID) bool {
	t := k.topic(p, cells)
	return slices.ContainsFunc(k.byTopic[t], func(f *Fault) bool {
		return t.client >= 0 && len(f.Steps) > maxSuppliers || slices.Contains(f.Steps, p.first) && slices.Contains(f.Steps, p.second)
	})
}

func (k *clusters) add(p pair, fault *Fault) {
	t := k.topic(p, fault.Cells)
	for _, known := range k.byTopic[t] {
		for _, sides := range [][2]int{{p.first, p.second}, {p.second, p.first}} {
			member, newcomer := sides[0], sides[1]
			contends := func(other int) bool {
				return other != member && k.paired[pair{min(other, newcomer), max(other, newcomer)}]
			}
			sharesStep := known.Guessed == fault.Guessed && slices.Contains(known.Steps, member)
			if sharesStep && (member == t.client || slices.ContainsFunc(known.Steps, contends)) {
				known.Steps = append(known.Steps, newcomer)
				return
			}
		}
	}
	k.all = append(k.all, fault)
	k.byTopic[t] = append(k.byTopic[t], fault)
}
