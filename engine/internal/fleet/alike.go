package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"repair/internal/catalog"
	"repair/internal/value"
)

// minGroup is the fewest nodes for which two compiles with masks cost less than they save.
const minGroup = 4

// pinnedFacts are never masked. They choose the settings of a compile, the providers and the package lists.
var pinnedFacts = strings.Fields(`os kernel puppetversion clientversion osfamily operatingsystem operatingsystemrelease
	operatingsystemmajrelease`)

// Sorter finds the nodes that some code cannot tell apart. It has one compiled with a mask over each value in which they differ.
// Where the code looks under a mask, the nodes part by that value, and each part is tried again.
type Sorter struct {
	// Compile tries the node with that index. The result is nil if nothing can be said for the others.
	Compile func(ctx context.Context, node int, masks *catalog.Masks) (*catalog.MaskUse, error)
	// Exists is whether a path is there, with the patch or without.
	Exists func(path string) bool
	Jobs   int
}

// profile is what code can see of one node, as a hash of "facts", "trusted" and "parameters".
type profile struct {
	index    int
	certname string
	values   value.Hash
	// rest is all that cannot be masked.
	rest string
}

func profileOf(index int, n catalog.Node) *profile {
	facts := n.Facts
	if _, isGiven := facts.Get("clientcert"); !isGiven {
		facts = facts.With("clientcert", n.Certname)
	}
	rest := []any{n.Environment, n.ServerFacts, n.Settings, n.Classes, n.Collected}
	for _, name := range pinnedFacts {
		fact, _ := facts.Get(name)
		rest = append(rest, fact)
	}
	text, _ := json.Marshal(rest)
	values := value.Hash{{Key: "trusted", Value: n.Trusted()}, {Key: "facts", Value: facts}, {Key: "parameters", Value: n.Parameters}}
	return &profile{index: index, certname: n.Certname, values: values, rest: string(text)}
}

func (p *profile) at(path value.Path) any {
	v, _ := value.At(p.values, path)
	return v
}

// Sort returns groups of indexes into nodes, each in order. A node that has to be compiled by itself is in none.
func (s Sorter) Sort(ctx context.Context, nodes []catalog.Node) (groups [][]int, err error) {
	profiles := make([]*profile, len(nodes))
	for i, n := range nodes {
		profiles[i] = profileOf(i, n)
	}
	for open := partition(profiles, func(p *profile) string { return p.rest }); len(open) > 0; {
		var next [][]*profile
		var mutex sync.Mutex
		trials, ctx := errgroup.WithContext(ctx)
		trials.SetLimit(s.Jobs)
		for _, group := range open {
			trials.Go(func() error {
				parts, err := s.split(ctx, group)
				mutex.Lock()
				defer mutex.Unlock()
				if isWhole(parts, group) {
					groups = append(groups, indexesOf(group))
				} else {
					next = append(next, parts...)
				}
				return err
			})
		}
		if err := trials.Wait(); err != nil {
			return nil, err
		}
		open = next
	}
	return groups, nil
}

func indexesOf(group []*profile) (indexes []int) {
	for _, p := range group {
		indexes = append(indexes, p.index)
	}
	return indexes
}

// partition keeps the order of the nodes, and drops the parts that are too small.
func partition(group []*profile, keyOf func(*profile) string) (parts [][]*profile) {
	places := map[string]int{}
	for _, p := range group {
		key := keyOf(p)
		if _, isKnown := places[key]; !isKnown {
			places[key] = len(parts)
			parts = append(parts, nil)
		}
		parts[places[key]] = append(parts[places[key]], p)
	}
	return slices.DeleteFunc(parts, func(part []*profile) bool { return len(part) < minGroup })
}

// split returns the group whole if one compile stands for it, and else the parts to try next.
func (s Sorter) split(ctx context.Context, group []*profile) ([][]*profile, error) {
	masks := &catalog.Masks{Paths: []value.Path{{"trusted", "certname"}}}
	if bare := findDifferences(group, nil, masks); bare != nil {
		return smaller(partition(group, func(p *profile) string { return p.keyOf(bare) }), group), nil
	}
	for _, p := range group {
		masks.Certnames = append(masks.Certnames, p.certname)
	}
	use, err := s.Compile(ctx, group[0].index, masks)
	if use == nil {
		return nil, err
	}
	// Code that found no file for a role goes on in a way that no node of a role does, so the files count first.
	filesOf := func(p *profile) string { return s.filesOf(p, use, masks) }
	if slices.ContainsFunc(group, func(p *profile) bool { return filesOf(p) != "" }) {
		return smaller(partition(group, filesOf), group), nil
	}
	var used []value.Path
	for _, index := range use.Used {
		used = append(used, masks.Paths[min(index, len(masks.Paths)-1)])
	}
	definitions := map[string]string{}
	for i, name := range use.Definitions {
		definitions[masks.Certnames[i]] = name
	}
	parts := partition(group, func(p *profile) string { return p.keyOf(used) + definitions[p.certname] })
	if len(used) > 0 || use.Failed {
		return smaller(parts, group), nil
	}
	return parts, nil
}

// smaller gives up on a group that had to part, and did not.
func smaller(parts [][]*profile, group []*profile) [][]*profile {
	if isWhole(parts, group) {
		return nil
	}
	return parts
}

func isWhole(parts [][]*profile, group []*profile) bool {
	return len(parts) == 1 && len(parts[0]) == len(group)
}

// keyOf is equal for nodes with the same values at some paths. Of a hash only the keys count, since its values can be masked in turn.
func (p *profile) keyOf(paths []value.Path) string {
	var key []any
	for _, path := range paths {
		if hash, isHash := p.at(path).(value.Hash); isHash {
			key = append(key, value.Hash{{Key: "keys", Value: keysOf(hash)}})
		} else {
			key = append(key, p.at(path))
		}
	}
	text, _ := json.Marshal(key)
	return string(text)
}

func keysOf(hash value.Hash) []any {
	keys := make([]any, len(hash))
	for i, entry := range hash {
		keys[i] = entry.Key
	}
	return keys
}

// findDifferences adds the paths to mask below one. It returns those that no mask can hide: Ruby tells nil and false without
// asking them, a mask gives its type away, and each fact is a variable.
func findDifferences(group []*profile, path value.Path, masks *catalog.Masks) (bare []value.Path) {
	first := group[0].at(path)
	all := func(holds func(v any) bool) bool {
		return !slices.ContainsFunc(group[1:], func(p *profile) bool { return !holds(p.at(path)) })
	}
	hash, isHash := first.(value.Hash)
	hasSameKeys := func(v any) bool {
		other, isHash := v.(value.Hash)
		return isHash && slices.Equal(keysOf(other), keysOf(hash))
	}
	_, isFlag := first.(bool)
	switch {
	case all(func(v any) bool { return value.Equal(v, first) }), slices.Equal(path, masks.Paths[0]):
	case isHash && all(hasSameKeys):
		for _, entry := range hash {
			bare = append(bare, findDifferences(group, path.With(entry.Key), masks)...)
		}
	case len(path) < 2, isFlag, !all(func(v any) bool { return fmt.Sprintf("%T", v) == fmt.Sprintf("%T", first) }):
		return []value.Path{path}
	default:
		masks.Paths = append(masks.Paths, path)
	}
	return bare
}

// filesOf lists the places at which a node has a Hiera file, or may have one.
func (s Sorter) filesOf(p *profile, use *catalog.MaskUse, masks *catalog.Masks) (found string) {
	for _, place := range use.Places {
		marks := catalog.Mark.FindAllStringIndex(place, -1)
		if marks == nil {
			return place
		}
		// What lies below a missing directory is missing too.
		end := marks[len(marks)-1][1]
		rest, _, _ := strings.Cut(place[end:], "/")
		path := catalog.Mark.ReplaceAllStringFunc(place[:end]+rest, func(mark string) string {
			index, _ := strconv.Atoi(catalog.Mark.FindStringSubmatch(mark)[1])
			return value.Text(p.at(masks.Paths[min(index, len(masks.Paths)-1)]))
		})
		if strings.ContainsAny(path, `*?[{\%`) || strings.Contains(path, "..") || s.Exists(path) {
			found += path + "\n"
		}
	}
	return found
}
