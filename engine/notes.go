package engine

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/source"
)

var dataFile = regexp.MustCompile(`(?:^|/)(?:hiera)?data/.*\.(?:e?ya?ml|json)$`)

// dataKey is a key of a data file, after those of the hashes around it.
type dataKey struct {
	source.Location
	path []string
	// last is the last line of its value. isAnchor is set where other values may refer to that.
	last     int
	isAnchor bool
}

// keysOf lists nothing for a text that is no YAML. The compile tells of that.
func keysOf(file string, text []byte) (keys []dataKey) {
	var root yaml.Node
	if !dataFile.MatchString(file) || source.CheckData(text) != nil || yaml.Unmarshal(text, &root) != nil {
		return nil
	}
	var visit func(node *yaml.Node, path []string) (last int)
	visit = func(node *yaml.Node, path []string) int {
		last := node.Line
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				last = visit(child, path)
			} else if i%2 == 1 {
				key := dataKey{Location: source.Location{File: file, Line: node.Content[i-1].Line}, isAnchor: child.Anchor != ""}
				key.path = append(slices.Clone(path), node.Content[i-1].Value)
				key.last = visit(child, key.path)
				last = key.last
				keys = append(keys, key)
			}
		}
		return last
	}
	visit(&root, nil)
	return keys
}

// changedKeys lists the keys whose values a patch sets, the innermost first. Each is placed at its first changed line.
func changedKeys(patch source.Patch) (changed []dataKey) {
	for _, file := range patch {
		rows := diff.Rows(string(file.Old), string(file.New))
		for _, key := range keysOf(file.Path, file.New) {
			isInValue := func(row diff.Row) bool { return row.New != "" && key.Line <= row.NewAt+1 && row.NewAt < key.last }
			if at := slices.IndexFunc(rows, isInValue); at >= 0 {
				key.Line = rows[at].NewAt + 1
				changed = append(changed, key)
			}
		}
	}
	return changed
}

// addedKeys lists the Hiera keys that a patch adds to a file.
func addedKeys(patch source.Patch) (added []dataKey) {
	for _, file := range patch {
		old := keysOf(file.Path, file.Old)
		for _, key := range keysOf(file.Path, file.New) {
			isOld := slices.ContainsFunc(old, func(other dataKey) bool { return slices.Equal(other.path, key.path) })
			if len(key.path) == 1 && !isOld && !key.isAnchor && key.path[0] != "lookup_options" && key.path[0] != "<<" {
				added = append(added, key)
			}
		}
	}
	return added
}

// noteForReview takes one node's part in the notes. The mutex of the attempts is held.
func (t *trial) noteForReview(patched *catalog.Catalog, differences []catalog.Difference) {
	a := &t.attempts
	for _, file := range t.summary.Files {
		if len(patched.Keys) == 0 || !reads(patched, file.Path) {
			continue
		}
		if a.askedOf[file.Path] == nil {
			a.askedOf[file.Path] = map[string]bool{}
		}
		for _, key := range patched.Keys {
			a.askedOf[file.Path][key] = true
		}
	}
	for _, d := range differences {
		if t.isReviewed && leavesAccess(d, patched) {
			a.abandoned[d.Ref] = abandoned{d.Old.Location, withText(a.abandoned[d.Ref].nodes, patched.Certname)}
		}
	}
}

// notes tells a reviewer of what passes every check, and is probably not what the author meant.
func (t *trial) notes() (notes []report.Note) {
	for _, key := range t.addedKeys {
		asked := t.attempts.askedOf[key.File]
		if asked == nil || asked[key.path[0]] {
			continue
		}
		summary := reason.KeyIsNotRead.With(key.path[0])
		if meant := nearestKey(key.path[0], slices.Sorted(maps.Keys(asked))); meant != "" {
			summary = reason.KeyIsMisspelt.With(key.path[0], meant)
		}
		notes = append(notes, report.Note{Kind: "unread_key", Summary: summary.String(), Location: key.Location})
	}
	for _, ref := range slices.Sorted(maps.Keys(t.attempts.abandoned)) {
		left := t.attempts.abandoned[ref]
		slices.Sort(left.nodes)
		notes = append(notes, report.Note{Kind: "left_unmanaged", Summary: reason.AccessStays.With(ref, left.nodes).String(), Location: left.at})
	}
	return notes
}

// nearestKey takes a slip of the finger, or else the same parameter of another class.
func nearestKey(key string, asked []string) (nearest string) {
	last := func(key string) string { return key[strings.LastIndex(key, ":")+1:] }
	least := len(last(key))/3 + 2
	for _, other := range asked {
		if distance := levenshtein.ComputeDistance(key, other); distance < least {
			nearest, least = other, distance
		}
	}
	namesakes := slices.DeleteFunc(asked, func(other string) bool { return last(other) != last(key) })
	if nearest != "" || len(namesakes) == 0 {
		return nearest
	}
	return slices.MinFunc(namesakes, func(a, b string) int {
		return levenshtein.ComputeDistance(key, a) - levenshtein.ComputeDistance(key, b)
	})
}

// abandoned is an account or a key that the code no longer declares, on some nodes.
type abandoned struct {
	at    source.Location
	nodes []string
}

// leavesAccess is whether a dropped resource lets someone in still.
func leavesAccess(d catalog.Difference, patched *catalog.Catalog) bool {
	if d.New != nil || d.Old.Type != "User" && d.Old.Type != "Ssh_authorized_key" || d.Old.Text("ensure") == "absent" {
		return false
	}
	purger, owner := patched.Resource("Resources["+strings.ToLower(d.Old.Type)+"]"), patched.Resource("User["+d.Old.Text("user")+"]")
	isPurged := purger != nil && purger.Flag("purge", false)
	goesWithOwner := owner != nil && (owner.Text("ensure") == "absent" ||
		owner.Param("purge_ssh_keys") != nil && owner.Text("purge_ssh_keys") != "false")
	return !isPurged && !goesWithOwner
}

var (
	// refusedParameter matches Puppet's word on a value of the wrong type.
	refusedParameter = regexp.MustCompile(`([A-Z][\w:]*)\[([^\]]*)\]:\s+parameter '(\w+)'` +
		`((?: (?:entry '[^']*'|index \d+))*) (?:expects|unrecognized)`)
	refusedEntry = regexp.MustCompile(`entry '([^']*)'`)
)

// atData moves a compile's fault to the line of the patch's data that has the value which it refuses.
func (t *trial) atData(err error) error {
	fault, isFault := errors.AsType[*catalog.CompileError](err)
	if !isFault {
		return err
	}
	var wanted []string
	if found := refusedParameter.FindStringSubmatch(fault.Summary); found != nil {
		wanted = []string{found[3]}
		if found[1] == "Class" {
			wanted = []string{strings.ToLower(found[2]) + "::" + found[3]}
		}
		for _, entry := range refusedEntry.FindAllStringSubmatch(found[4], -1) {
			wanted = append(wanted, entry[1])
		}
	}
	line, lines := "", diff.Lines(string(t.read(fault.File)))
	if fault.Line > 0 && fault.Line <= len(lines) && strings.Contains(fault.Summary, "expects") {
		line = lines[fault.Line-1]
	}
	for _, key := range changedKeys(t.summary.Files) {
		isLookedUp := len(key.path) == 1 && (strings.Contains(line, "'"+key.path[0]+"'") || strings.Contains(line, `"`+key.path[0]+`"`))
		if wanted != nil && slices.Equal(key.path[max(len(key.path)-len(wanted), 0):], wanted) || isLookedUp {
			moved := *fault
			moved.Summary += fmt.Sprintf(" (refused at %s)", fault.Location)
			moved.Location = key.Location
			return &moved
		}
	}
	return err
}

// read returns a file of the patched code, or nil.
func (t *trial) read(path string) []byte {
	if text, isPatched := t.summary.Files.Overlay()[path]; isPatched || !filepath.IsLocal(path) {
		return text
	}
	text, _ := worktree.Read(t.site.base.code.Dir, path)
	return text
}
