package trace

import (
	"cmp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
)

// ByNode makes one recording of those of each node. The nodes keep the order in which they first come.
func ByNode(recordings []*Recording) (joined []*Recording) {
	groups := map[string][]*Recording{}
	var nodes []string
	for _, r := range recordings {
		if groups[r.NodeName()] == nil {
			nodes = append(nodes, r.NodeName())
		}
		if !slices.ContainsFunc(groups[r.NodeName()], func(other *Recording) bool { return other.ID() == r.ID() && other.Ended.Equal(r.Ended) }) {
			groups[r.NodeName()] = append(groups[r.NodeName()], r)
		}
	}
	for _, node := range nodes {
		slices.SortStableFunc(groups[node], func(a, b *Recording) int { return a.Ended.Compare(b.Ended) })
		// Each has digests of its own key, so their texts are joined only once they are restored.
		joined = append(joined, join(groups[node], func(earlier, later diffmodel.Change) (diffmodel.Change, []string) {
			if later.Noise != "" {
				return earlier, nil
			}
			return later, nil
		}))
	}
	return joined
}

// Sessions are the recordings that this one was made of, oldest first.
func (r *Recording) Sessions() []*Recording {
	if r.sessions == nil {
		return []*Recording{r}
	}
	return r.sessions
}

func join(sessions []*Recording, then func(earlier, later diffmodel.Change) (diffmodel.Change, []string)) *Recording {
	if len(sessions) == 1 {
		return sessions[0]
	}
	whole := *sessions[len(sessions)-1]
	whole.sessions = sessions
	whole.Started = sessions[0].Started
	whole.Commands, whole.Changes, whole.Packages, whole.Warnings = nil, nil, nil, nil
	whole.Incident = IncidentOf(sessions)
	places := map[string]int{}
	for _, r := range sessions {
		for _, change := range r.Changes {
			if change.Order > 0 {
				change.Order += len(whole.Commands)
			}
			at, seen := places[change.String()]
			if !seen {
				places[change.String()] = len(whole.Changes)
				whole.Changes = append(whole.Changes, change)
				continue
			}
			var overruled []string
			if whole.Changes[at], overruled = then(whole.Changes[at], change); overruled != nil {
				whole.Conflicts = append(whole.Conflicts, reason.LaterRecordingWins.With(change, r.NodeName(), overruled).String())
			}
		}
		whole.UnaffectedTypes = slices.DeleteFunc(slices.Clone(whole.UnaffectedTypes), func(typ string) bool {
			return !slices.Contains(r.UnaffectedTypes, typ)
		})
		whole.Commands = append(whole.Commands, r.Commands...)
		whole.Packages = slices.Concat(r.Packages, whole.Packages)
		whole.Warnings = append(whole.Warnings, r.Warnings...)
	}
	whole.Warnings = distinct(whole.Warnings)
	slices.SortStableFunc(whole.Packages, func(a, b catalog.Package) int { return cmp.Compare(a.Name, b.Name) })
	whole.Packages = slices.CompactFunc(whole.Packages, func(a, b catalog.Package) bool { return a.Name == b.Name })
	return &whole
}

// IncidentOf names all the people and tickets of some recordings, and the first of their expiries.
func IncidentOf(recordings []*Recording) (all Incident) {
	var operators, tickets []string
	for _, r := range recordings {
		operators = append(operators, r.Operator)
		tickets = append(tickets, r.Ticket)
		if !r.Expires.IsZero() && (all.Expires.IsZero() || r.Expires.Before(all.Expires)) {
			all.Expires = r.Expires
		}
	}
	all.Operator = strings.Join(distinct(operators), ", ")
	all.Ticket = strings.Join(distinct(tickets), ", ")
	return all
}

func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
