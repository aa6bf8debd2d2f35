package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// treeStep is one level of an Augeas path, such as spec[user='ann'].
type treeStep struct {
	label string
	// position is a number, last() or last()+1.
	position string
	// key is the path below the node that has to hold value. "." is the node itself.
	key, value string
}

// treePath starts below /files.
type treePath []treeStep

const (
	anyLabel  = "*"
	lastNode  = "last()"
	afterLast = "last()+1"
)

var stepSyntax = regexp.MustCompile(`^/((?:[^/\[\]$|:()=*\\]|\\.)+|\*)` +
	`(?:\[\s*(?:(\d+|last\(\)(?:\s*\+\s*1)?)|(\.|[\w-]+(?:/[\w-]+)*)\s*=\s*(?:'([^']*)'|"([^"]*)"))\s*\])?`)

// parseTreePath returns nil for a path with any other condition, an axis or a variable.
func parseTreePath(text string) (parsed treePath) {
	rest, isInFiles := strings.CutPrefix(text, "/files")
	for isInFiles && rest != "" {
		found := stepSyntax.FindStringSubmatch(rest)
		if found == nil || found[1] == "." || found[1] == ".." {
			return nil
		}
		parsed = append(parsed, treeStep{found[1], strings.ReplaceAll(found[2], " ", ""), found[3], found[4] + found[5]})
		rest = rest[len(found[0]):]
	}
	return parsed
}

func (p treePath) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString("/" + step.label)
		if step.position != "" {
			text.WriteString("[" + step.position + "]")
		}
		if step.key != "" {
			text.WriteString("[" + step.key + "='" + step.value + "']")
		}
	}
	return text.String()
}

// isNumbered is whether the label is one that a lens counts up as it reads.
func (s treeStep) isNumbered() bool {
	_, err := strconv.Atoi(s.label)
	return err == nil
}

// appends is whether the step never finds a node. No lens gives a number a leading zero.
func (s treeStep) appends() bool {
	return s.position == afterLast || s.isNumbered() && s.label[0] == '0'
}

func (s treeStep) counts() bool { return s.position != "" || s.isNumbered() }

func (s treeStep) mayBe(other treeStep) bool {
	if s.key != "" && s.key == other.key && s.value != other.value {
		return false
	}
	_, err := strconv.Atoi(s.position + other.position)
	if err == nil && s.position != "" && other.position != "" && s.position != other.position {
		return false
	}
	return s.label == other.label || s.label == anyLabel || other.label == anyLabel
}

// mayHold is whether the other path may lead to this one's node, or below it.
func (p treePath) mayHold(other treePath) bool {
	return len(p) <= len(other) && slices.EqualFunc(p, other[:len(p)], treeStep.mayBe)
}

func (p treePath) mayBe(other treePath) bool { return len(p) == len(other) && p.mayHold(other) }

func (p treePath) holds(other treePath) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

// tested is the node whose value the condition of the last step looks at.
func (p treePath) tested() treePath {
	node := slices.Clone(p)
	for label := range strings.SplitSeq(p[len(p)-1].key, "/") {
		if label != "." {
			node = append(node, treeStep{label: label})
		}
	}
	return node
}

// conditions lists the beginnings of a path that end in a comparison.
func (p treePath) conditions() (nodes []treePath) {
	for i, step := range p {
		if step.key != "" {
			nodes = append(nodes, p[:i+1])
		}
	}
	return nodes
}

// reads lists the nodes that decide where the path leads.
func (p treePath) reads() (nodes []treePath) {
	for i, step := range p {
		switch {
		case step.key != "":
			nodes = append(nodes, p[:i+1].tested())
		case step.isNumbered():
			nodes = append(nodes, append(slices.Clone(p[:i]), treeStep{label: anyLabel}))
		case step.position != "":
			nodes = append(nodes, append(slices.Clone(p[:i]), treeStep{label: step.label}))
		}
	}
	return nodes
}

// previous is the sibling without which the last step, once made, has another number. It is nil for a first or a last one.
func (p treePath) previous() treePath {
	sibling := slices.Clone(p)
	number := &sibling[len(p)-1].position
	if p[len(p)-1].isNumbered() {
		number = &sibling[len(p)-1].label
	}
	n, _ := strconv.Atoi(*number)
	if n <= 1 {
		return nil
	}
	*number = strconv.Itoa(n - 1)
	return sibling
}
