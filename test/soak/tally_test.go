package soak

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxSeedsShown    = 5
	maxUnknownsShown = 10
)

// tally adds up the outcomes of generated cases.
type tally struct {
	mutex                                  sync.Mutex
	cases, contradicted, unknown, verified int
	labels                                 map[string]int
	spent                                  map[string]time.Duration
	// groups has the seeds for each signature, unknowns those for each reason, and setAside those of the cases that showed nothing.
	groups, unknowns, setAside map[string][]uint64
}

func newTally() *tally {
	return &tally{
		labels: map[string]int{}, spent: map[string]time.Duration{},
		groups: map[string][]uint64{}, unknowns: map[string][]uint64{}, setAside: map[string][]uint64{},
	}
}

var particulars = regexp.MustCompile(`\[[^\]]*\]|/[\w./:-]+`)

// add counts a case under its first contradiction, and reports whether that opens a group.
func (t *tally) add(seed uint64, o outcome) (opensGroup bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	note := func(seeds map[string][]uint64, text string) {
		text = particulars.ReplaceAllString(text, "_")
		seeds[text] = append(seeds[text], seed)
	}
	for phase, spent := range o.Spent {
		t.spent[phase] += spent
	}
	if o.Invalid != "" {
		note(t.setAside, o.Invalid)
		return false
	}
	if o.Unconfirmed {
		note(t.setAside, "a contradiction did not show again in isolated runs")
		return false
	}
	t.cases++
	for _, label := range o.Labels {
		t.labels[label]++
	}
	if o.Verified {
		t.verified++
	}
	if o.Unknown != "" {
		t.unknown++
		note(t.unknowns, o.Unknown)
	}
	if len(o.Contradictions) == 0 {
		return false
	}
	t.contradicted++
	signature := o.Contradictions[0].Signature
	t.groups[signature] = append(t.groups[signature], seed)
	return len(t.groups[signature]) == 1
}

func (t *tally) percent(count int) float64 { return 100 * float64(count) / float64(max(t.cases, 1)) }

func (t *tally) perCase(spent time.Duration) float64 {
	return spent.Seconds() / float64(max(t.cases, 1))
}

func (t *tally) details() string {
	var out strings.Builder
	list := func(title string, seeds map[string][]uint64, maxShown int) {
		texts := slices.SortedFunc(maps.Keys(seeds), func(a, b string) int { return cmp.Or(len(seeds[b])-len(seeds[a]), cmp.Compare(a, b)) })
		for _, text := range texts[:min(len(texts), maxShown)] {
			fmt.Fprintf(&out, "%s, %d times: %s; seeds %v\n", title, len(seeds[text]), text, seeds[text][:min(len(seeds[text]), maxSeedsShown)])
		}
	}
	list("set aside", t.setAside, maxUnknownsShown)
	list("unknown", t.unknowns, maxUnknownsShown)
	list("contradiction", t.groups, len(t.groups))
	fmt.Fprintf(&out, "labels: %v\nCPU seconds per case:", t.labels)
	for _, phase := range slices.Sorted(maps.Keys(t.spent)) {
		fmt.Fprintf(&out, " %s %.3f", phase, t.perCase(t.spent[phase]))
	}
	return out.String()
}

func (t *tally) summary() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var total time.Duration
	for _, spent := range t.spent {
		total += spent
	}
	return fmt.Sprintf("%d cases, %d contradictions in %d groups, %.1f%% unknown, %.1f%% with a verified patch, %.2f s of CPU per case",
		t.cases, t.contradicted, len(t.groups), t.percent(t.unknown), t.percent(t.verified), t.perCase(total))
}
