package trace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/source"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/snapshot"
)

// ReleaseRequest says whose agent to enable, and for which fixes.
type ReleaseRequest struct {
	Operator string
	// Recordings are those to check. With none, they are the ones in the Ledger that the agent was held for.
	Recordings []Known
	// LeftOut names changes and lines that Puppet may undo. LeftOutOf has more, by the ID of one recording.
	LeftOut   []string
	LeftOutOf map[string][]string
}

// Release is what came of a request.
type Release struct {
	Node string
	// Enabled is whether the agent is enabled now, and WasHeld whether it was not before.
	Enabled bool
	WasHeld bool
	// Refusal says why it stays disabled.
	Refusal  string
	Reverted []Revert
	// Checked are the paths of the recordings.
	Checked []string
}

// Revert is a change that the next run would undo, or might.
type Revert struct {
	Change   string
	Resource string
	What     string
	// Lines are those that would go, after a -, and come back, after a +.
	Lines []string
}

// ReleaseAgent enables this machine's agent if a recording holds it, and the deployed code keeps the fixes.
func ReleaseAgent(ctx context.Context, request ReleaseRequest) (*Release, error) {
	if os.Geteuid() != 0 {
		return nil, &source.Diagnostic{Summary: "only root can release the agent", Remedy: "Use sudo, or name the server: repair release HOST"}
	}
	settings, err := agent.ReadSettings(ctx)
	if err != nil {
		return nil, &source.Diagnostic{Summary: "found no Puppet agent: " + err.Error(), Remedy: "Name the server: repair release HOST"}
	}
	lock, held := settings.Held()
	result := &Release{Node: settings.Certname, WasHeld: held, Enabled: !held}
	holder, isOurs := session.Holder(lock)
	_, running := session.List(Options{}.trustedStateDirs())
	switch {
	case !held:
		return result, nil
	case !isOurs:
		result.Refusal = fmt.Sprintf("the lock is not one of repair's: %q. Ask whoever set it.", lock)
		return result, nil
	case len(running) > 0:
		result.Refusal = "a recording is still under way on this machine."
		return result, nil
	}
	if request.Recordings, err = heldFor(lock, request.Recordings); err != nil {
		return nil, err
	}
	pending, err := settings.Rehearse(ctx)
	if err != nil {
		return nil, &source.Diagnostic{Summary: "the agent stays disabled: " + err.Error(), Remedy: "Mend the deployed code, and try again."}
	}
	for _, known := range request.Recordings {
		result.Checked = append(result.Checked, known.Path)
	}
	switch result.Reverted = request.revertsBy(pending); {
	case len(result.Reverted) > 0:
		result.Refusal = "the deployed code does not keep the fix."
	case holder != request.Operator && holder != "root" && request.Operator != "root":
		result.Refusal = fmt.Sprintf("the deployed code keeps the fix, but the lock is %s's. Ask them to release it.", holder)
	default:
		return result, result.enable(settings, lock, request.Recordings)
	}
	return result, nil
}

func (r *Release) enable(settings agent.Settings, lock string, recordings []Known) error {
	if err := settings.Release(lock); err != nil {
		return err
	}
	if _, held := settings.Held(); held {
		r.Refusal = "someone else has disabled the agent meanwhile."
		return nil
	}
	r.Enabled = true
	for _, known := range recordings {
		known.Released = true
		_ = known.Save() // The lock is gone, so no later release looks for it.
	}
	return nil
}

// heldFor adds to some recordings all others that were made under a lock.
func heldFor(lock string, given []Known) ([]Known, error) {
	ledger, err := Ledger()
	if err != nil {
		return nil, err
	}
	all := slices.Clone(given)
	for _, known := range ledger {
		isGiven := func(other Known) bool { return other.Recording.ID() == known.Recording.ID() }
		if known.Fault == nil && known.Recording.Hold == lock && !slices.ContainsFunc(given, isGiven) {
			all = append(all, known)
		}
	}
	if len(all) == 0 {
		return nil, &source.Diagnostic{
			Summary: "the recording that holds the agent is no longer on this machine, so nothing can be checked",
			Remedy:  "Name a copy with --recording FILE, or enable the agent on your own word: puppet agent --enable",
		}
	}
	slices.SortStableFunc(all, func(a, b Known) int { return a.Recording.Ended.Compare(b.Recording.Ended) })
	return all, nil
}

func (r ReleaseRequest) revertsBy(pending []agent.Pending) (reverts []Revert) {
	var changes []diffmodel.Change
	edits := map[string]diffmodel.Edits{}
	for _, known := range r.Recordings {
		for _, change := range known.Recording.Meaningful() {
			names := slices.Concat(r.LeftOut, known.LeftOut, r.LeftOutOf[known.Recording.ID()])
			if lines, isLeftOut := LeftOutOf(change, names); !isLeftOut {
				changes = append(changes, change)
				edits[change.Name] = edits[change.Name].With(change, lines)
			}
		}
	}
	for _, change := range changes {
		for _, p := range pending {
			revert := Revert{Change: change.String(), Resource: p.Ref}
			revert.What, revert.Lines = undoing(p, change, edits[change.Name])
			isListed := slices.ContainsFunc(reverts, func(other Revert) bool { return other.Change == revert.Change && other.Resource == p.Ref })
			if revert.What != "" && !isListed {
				reverts = append(reverts, revert)
			}
		}
	}
	return reverts
}

// LeftOutOf tells which lines of a change some names leave out, besides a daemon's own, or whether they leave out all of it.
func LeftOutOf(change diffmodel.Change, names []string) (lines []diffmodel.Part, isWhole bool) {
	lines = slices.DeleteFunc(change.Parts(), func(part diffmodel.Part) bool { return !slices.Contains(change.DaemonsLines, part.Number()) })
	for _, name := range names {
		isWhole = isWhole || name == change.String() || name == change.Name
		lines = append(lines, change.NamedParts(name)...)
	}
	return lines, isWhole
}

// namesNoFile are the types that touch no file beyond what their name says.
var namesNoFile = strings.Fields("File Package Service User Group Cron Host Mount Notify Exec Anchor Concat_file Concat_fragment")

// undoing says what a pending resource does to a change, or "" if it leaves that alone.
func undoing(p agent.Pending, c diffmodel.Change, edits diffmodel.Edits) (what string, lines []string) {
	isPath := c.ResourceType() == "" && c.Kind != diffmodel.Reading
	isAt := func(path string) bool {
		return p.Type == "File" && path != "" && (p.Name == path || snapshot.Resolve(p.Name) == snapshot.Resolve(path))
	}
	isOwn := p.Ref == c.Name || p.Type == c.ResourceType() && strings.TrimSuffix(p.Name, ".service") == c.Name ||
		isPath && (isAt(c.Name) || isAt(c.From))
	isAbove := p.Type == "File" && isPath && classify.Within(c.Name, p.Name) && slices.Contains(p.Properties, "ensure") && !c.After.Absent
	mayEdit := c.Kind == diffmodel.File && p.Type != "File" &&
		(slices.ContainsFunc(p.Texts, func(text string) bool { return strings.Contains(text, c.Name) }) ||
			len(p.Texts) == 0 && !slices.Contains(namesNoFile, p.Type))
	switch {
	case !isOwn && !isAbove && !mayEdit && (!isAt(c.In) || len(p.Properties) == 0):
		return "", nil
	case p.Failed:
		return "Puppet cannot evaluate it, so what it does is not known", nil
	case !isOwn:
		return "it would act, and may change this", nil
	}
	for _, property := range p.Properties {
		switch {
		case property != "content" && (!isPath || property == "ensure" || c.Sets(property)):
			return "Puppet would change its " + property, nil
		case property == "content" && c.Sets(property):
			fixed, err := os.ReadFile(p.Name)
			if err != nil || p.Content == nil {
				return "Puppet would change its content", nil
			}
			if lines = edits.Undone(nil, c.Name, string(fixed), string(p.Content)); lines != nil {
				return "Puppet would change its content", lines
			}
		}
	}
	return "", nil
}

// HeldHere returns the reason of this machine's lock, if repair set it.
func HeldHere(ctx context.Context) (certname, lock string) {
	if os.Geteuid() != 0 {
		return "", ""
	}
	settings, _ := agent.ReadSettings(ctx) // A workstation may have no agent.
	lock, _ = settings.Held()
	if _, isOurs := session.Holder(lock); !isOurs {
		lock = ""
	}
	return settings.Certname, lock
}
