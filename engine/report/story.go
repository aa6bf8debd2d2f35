package report

import (
	"fmt"
	"slices"
	"strings"
)

// Picture is the witness of a fault of order, for two columns. The first is the order that Puppet takes today.
type Picture struct {
	// Above and Below are the rest of the story.
	Above, Below []string
	// Steps has a resource of each order, down to the two that change places. Parting is the first row in which they differ.
	Steps   [][2]string
	Parting int
	// Ends says how each run ends.
	Ends   [2]string
	Failed [2]bool
}

// Story tells a fault in Puppet's terms: the resources and where they are, the start, and how each run ends.
func (f Fault) Story() []string {
	lines := f.setting()
	if f.Witness == nil {
		return lines
	}
	for i, run := range f.Witness.Runs {
		title := "Run"
		if f.Kind == OrderFault {
			title = "Order"
		}
		lines = append(lines, fmt.Sprintf("%s %d: %s", title, i+1, strings.Join(run.Order, ", then ")), "  "+f.endOf(run))
	}
	return append(lines, f.replayed()...)
}

// Picture is nil unless the witness has two orders.
func (f Fault) Picture() *Picture {
	if f.Witness == nil || len(f.Witness.Runs) != 2 || slices.Equal(f.Witness.Runs[0].Order, f.Witness.Runs[1].Order) {
		return nil
	}
	runs := f.Witness.Runs
	p := &Picture{Above: f.setting(), Below: f.replayed()}
	for p.Parting < min(len(runs[0].Order), len(runs[1].Order)) && runs[0].Order[p.Parting] == runs[1].Order[p.Parting] {
		p.Parting++
	}
	for side, run := range runs {
		p.Ends[side] = f.endOf(run)
		p.Failed[side] = run.Failed != ""
		last := min(p.Parting+1, len(run.Order)-1)
		if p.Failed[side] {
			last = slices.Index(run.Order, run.Failed)
			p.Ends[side] = "fails: " + run.Why
		}
		for row, ref := range run.Order[:last+1] {
			if row == len(p.Steps) {
				p.Steps = append(p.Steps, [2]string{})
			}
			p.Steps[row][side] = ref
		}
	}
	return p
}

func (f Fault) setting() (lines []string) {
	for i, ref := range f.Resources {
		if i < len(f.Locations) && f.Locations[i].File != "" {
			lines = append(lines, fmt.Sprintf("%s at %s", ref, f.Locations[i]))
		}
	}
	if f.Latent {
		lines = append(lines, "Manifest order hides this today; it shows once code is moved or combined.")
	}
	if f.Witness != nil && len(f.Witness.Start) > 0 {
		lines = append(lines, "Start: "+phrases(f.Witness.Start))
	}
	return lines
}

func (f Fault) endOf(run Run) string {
	switch {
	case run.Failed != "":
		return fmt.Sprintf("%s fails: %s", run.Failed, run.Why)
	case len(run.End) > 0:
		return "ends so: " + phrases(run.End)
	case len(run.Changed) > 0 && f.Kind != OrderFault:
		return "changes " + strings.Join(run.Changed, ", ")
	}
	return "succeeds"
}

func (f Fault) replayed() []string {
	if f.Rehearsal == nil {
		return nil
	}
	return []string{fmt.Sprintf("With real Puppet, %s: %s", f.Rehearsal.Outcome, f.Rehearsal.Detail)}
}

func phrases(facts []Fact) string {
	texts := make([]string, len(facts))
	for i, fact := range facts {
		texts[i] = fact.Text
	}
	return strings.Join(texts, "; ")
}
