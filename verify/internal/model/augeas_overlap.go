package model

import (
	"slices"
	"strings"
)

// treeEdits reads the catalog's augeas resources. Those that may meet under different paths are left without a model.
func (b *builder) treeEdits() map[*Resource]*treeEdit {
	edits := map[*Resource]*treeEdit{}
	var modelled []*Resource
	for _, r := range b.Catalog.Resources {
		if r.Type != "Augeas" {
			continue
		}
		edits[r] = readTreeEdit(r)
		if edits[r].unclear == "" {
			modelled = append(modelled, r)
		}
	}
	for _, r := range modelled {
		for _, other := range modelled {
			if r == other {
				continue
			}
			comesFirst := b.Before(other.index, r.index)
			isUnordered := !comesFirst && !b.Before(r.index, other.index)
			mayBeRefused := isUnordered && (edits[r].mayFollowSectionOf(edits[other]) || b.mayEmptyNodeOf(r, edits[r], edits[other]))
			if mayBeRefused || edits[r].isDisturbedBy(edits[other], comesFirst) {
				edits[r].unclear = other.Ref() + " may change nodes that it uses"
				break
			}
		}
	}
	return edits
}

func (e *treeEdit) isDisturbedBy(other *treeEdit, comesFirst bool) bool {
	for _, theirs := range other.changes {
		if theirs.verb == "ins" {
			theirs.path = append(slices.Clone(theirs.path[:len(theirs.path)-1]), treeStep{label: theirs.value})
		}
		if e.goal != nil && theirs.alters(e.goal.path) {
			return true
		}
		for _, own := range e.changes {
			// One entry stands for both, so that the solver sees their dispute.
			if e.goal == nil && other.goal == nil && own.sharesEntryWith(theirs) {
				continue
			}
			losesNeighbour := own.verb == "ins" && theirs.alters(own.path) && (!comesFirst || theirs.verb == "rm")
			if losesNeighbour || theirs.undoes(own) || slices.ContainsFunc(own.path.reads(), theirs.alters) {
				return true
			}
		}
	}
	return false
}

// mayFollowSectionOf is whether it sets a value beside a section in which the other acts.
// Many lenses refuse a new value after a section, as that of sshd_config does after Match.
func (e *treeEdit) mayFollowSectionOf(other *treeEdit) bool {
	for _, own := range e.changes {
		if own.verb == "rm" || own.verb == "ins" {
			continue
		}
		level := len(own.path) - 1
		isSection := func(c treeChange) bool {
			return own.path[:level].mayHold(c.path) && !own.path.mayHold(c.path) && len(c.path) > level+1
		}
		if slices.ContainsFunc(other.changes, isSection) {
			return true
		}
	}
	return false
}

// mayEmptyNodeOf is whether a resource removes from a node that the other edits too. Many lenses refuse a node that is left empty.
func (b *builder) mayEmptyNodeOf(r *Resource, e, other *treeEdit) bool {
	return slices.ContainsFunc(e.changes, func(own treeChange) bool {
		parent := own.path[:len(own.path)-1]
		editsParent := func(c treeChange) bool { return c.alters(parent) }
		return own.verb == "rm" && slices.ContainsFunc(other.changes, editsParent) && len(parent) > strings.Count(b.augeasFile(r, own), "/")
	})
}

func (c treeChange) sharesEntryWith(other treeChange) bool {
	return slices.Equal(c.path, other.path) && (c.verb == "touch") == (other.verb == "touch")
}

// alters is whether a change may make, set or remove a node, or something below it.
func (c treeChange) alters(node treePath) bool {
	return node.mayHold(c.path) || c.verb == "rm" && c.path.mayHold(node)
}

// undoes is whether a change may take away what another has made.
func (c treeChange) undoes(other treeChange) bool {
	switch {
	case c.verb == "rm":
		return other.verb != "rm" && c.path.mayHold(other.path)
	case other.verb == "rm":
		return other.path.mayHold(c.path)
	case c.verb == "ins":
		return c.path.mayHold(other.path)
	}
	return c.verb == "set" && other.verb == "set" && c.value != other.value && c.path.mayBe(other.path)
}

// breaks is whether a change may give another value to the node that a path's last step tests.
func (c treeChange) breaks(node treePath) bool {
	return c.verb == "set" && c.value != node[len(node)-1].value && c.path.mayBe(node.tested())
}
