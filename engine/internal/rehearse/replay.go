package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/reason"

	"repair/internal/secret"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
)

// replay is the part of a recording that can be done, and undone, in a box.
type replay struct {
	paths, things []diffmodel.Change
	// tables are the files that hold changed entries. One is true if only its entries are compared, not its text.
	tables map[string]bool
	// secrets has the value that each placeholder has in the box.
	secrets map[string]string
	// impossible says which changes cannot be made in a box.
	impossible []reason.Reason
}

func isPath(c diffmodel.Change) bool {
	return slices.Contains([]diffmodel.Kind{diffmodel.File, diffmodel.Directory, diffmodel.Link, diffmodel.Rename}, c.Kind)
}

// isEntry is whether a change is replayed through the file that holds it.
func isEntry(c diffmodel.Change) bool { return c.In != "" && c.Kind != diffmodel.Mount }

func newReplay(box *sandbox.Box, changes []diffmodel.Change, captures []string) (*replay, error) {
	r := &replay{tables: map[string]bool{}, secrets: map[string]string{}}
	for _, c := range changes {
		if isEntry(c) && slices.Contains(captures, c.String()) {
			r.tables[c.In] = false
		}
	}
	for _, c := range changes {
		_, isTable := r.tables[c.Name]
		_, holdsKeys := r.tables[c.Name+"/authorized_keys"]
		wanted := slices.Contains(captures, c.String())
		holdsWanted := isPath(c) && (isTable || holdsKeys)
		switch {
		case !wanted && !holdsWanted, isEntry(c):
		case c.Before == nil:
			r.leaveOut(reason.ReplayLacksOldState.With(c))
		case c.Kind == diffmodel.Mount:
			r.leaveOut(reason.ReplayCannotMount.With(c))
		case !isPath(c):
			r.things = append(r.things, c)
		default:
			if err := r.takePath(box, c); err != nil {
				return nil, err
			} else if isTable {
				r.tables[c.Name] = !wanted
			}
		}
	}
	for table := range r.tables {
		if !slices.ContainsFunc(r.paths, func(c diffmodel.Change) bool { return c.Name == table }) {
			r.leaveOut(reason.EntriesFileNotRecorded.With(table))
		}
	}
	slices.SortFunc(r.paths, func(a, b diffmodel.Change) int { return strings.Compare(a.Name, b.Name) })
	return r, nil
}

func (r *replay) leaveOut(why reason.Reason) { r.impossible = append(r.impossible, why) }

func (r *replay) takePath(box *sandbox.Box, c diffmodel.Change) error {
	old := cmp.Or(c.From, c.Name)
	found, err := box.Look(old)
	if err != nil {
		return err
	}
	r.learnSecrets(string(c.Before.Content), found[old].Text)
	switch {
	case (c.Before.Withheld != "" || c.After.Withheld != "") && c.Before.Digest != c.After.Digest && !c.After.Absent:
		r.leaveOut(reason.ReplayContentWithheld.With(c))
	case secret.Numbered.MatchString(r.reveal(c.After.Content)):
		r.leaveOut(reason.ReplayLacksSecret.With(c))
	default:
		// Another file may have another token for the same secret, as a deferred function gives it.
		c.Before = r.revealed(*c.Before)
		c.After = r.revealed(*c.After)
		r.paths = append(r.paths, c)
	}
	return nil
}

func (r *replay) revealed(state diffmodel.State) *diffmodel.State {
	state.Content = []byte(r.reveal(state.Content))
	return &state
}

// learnSecrets lays a recorded text over the one that the unpatched code gives, to see what its placeholders stand for.
func (r *replay) learnSecrets(recorded, actual string) {
	lines := strings.Split(recorded, "\n")
	for i, line := range lines {
		names := secret.Numbered.FindAllString(line, -1)
		if names == nil {
			continue
		}
		shape := secret.Numbered.ReplaceAllString(regexp.QuoteMeta(line), `(.+)`)
		differs := func(other string) bool {
			return secret.Numbered.ReplaceAllString(regexp.QuoteMeta(other), `(.+)`) != shape
		}
		nth := len(slices.DeleteFunc(slices.Clone(lines[:i]), differs))
		if pattern, err := regexp.Compile("(?m)^" + shape + "$"); err == nil {
			if found := pattern.FindAllStringSubmatch(actual, nth+1); len(found) > nth {
				for j, name := range names {
					r.secrets[name] = found[nth][j+1]
				}
			}
		}
	}
}

func (r *replay) reveal(content []byte) string {
	return secret.Numbered.ReplaceAllStringFunc(string(content), func(name string) string { return cmp.Or(r.secrets[name], name) })
}

func stateOf(c diffmodel.Change, fixed bool) *diffmodel.State {
	if fixed {
		return c.After
	}
	return c.Before
}

// build gives a box the state after or before the hot-fix, but for its services.
func (r *replay) build(ctx context.Context, runner *provider.Runner, box *sandbox.Box, fixed bool) error {
	var things provider.Document
	var wanted, unwanted []string
	for _, c := range r.things {
		switch state := stateOf(c, fixed); {
		case c.Kind == diffmodel.Service:
		case c.Kind == diffmodel.Package && state.Absent && (!fixed || state.Attrs["purged"] == "true"):
			unwanted = append(unwanted, c.Name)
		default:
			parameters := parametersOf(c, state)
			things.Declare(catalog.Capitalise(string(c.Kind)), c.Name, parameters)
			switch ensure := parameters["ensure"]; {
			case c.Kind != diffmodel.Package || state.Absent:
			case ensure == "present":
				wanted = append(wanted, c.Name)
			default:
				wanted = append(wanted, fmt.Sprintf("%s=%s", c.Name, ensure))
			}
		}
	}
	if err := runner.Purge(ctx, box, unwanted); err != nil {
		return err
	} else if err := runner.Supply(ctx, box, wanted); err != nil {
		return err
	}
	if !things.Empty() {
		outcome, err := runner.Apply(ctx, box, provider.Plan{Runs: []provider.Document{things}})
		if err != nil {
			return err
		} else if err := whyUnapplied(outcome.Runs[0], outcome.Runs[0].Failed); err != nil {
			return err
		}
	}
	return r.putPaths(box, fixed)
}

// parametersOf describes a package or an account as the resource that would make it.
func parametersOf(c diffmodel.Change, state *diffmodel.State) map[string]any {
	attrs, parameters := state.Attrs, map[string]any{"ensure": "present"}
	existed := !c.Before.Absent && !c.After.Absent
	switch {
	case state.Absent && c.Kind == diffmodel.User:
		return map[string]any{"ensure": "absent", "managehome": c.Before.Absent}
	case state.Absent:
		return map[string]any{"ensure": "absent"}
	case c.Kind == diffmodel.Package:
		if existed && c.Before.Attrs["version"] != c.After.Attrs["version"] {
			parameters["ensure"] = attrs["version"]
		}
		if attrs["hold"] == "true" {
			parameters["mark"] = "hold"
		} else if c.Before.Attrs["hold"] == "true" || c.After.Attrs["hold"] == "true" {
			parameters["mark"] = "none"
		}
		return parameters
	case c.Kind == diffmodel.User:
		groups := strings.FieldsFunc(attrs["groups"], func(c rune) bool { return c == ',' })
		parameters["groups"] = append([]string{}, groups...)
		parameters["membership"] = "inclusive"
		parameters["managehome"] = attrs["has_home"] == "true"
		parameters["shell"] = attrs["shell"]
		parameters["home"] = attrs["home"]
		parameters["comment"] = attrs["comment"]
		if existed || attrs["gid"] != c.Name {
			parameters["gid"] = attrs["gid"]
		}
		if c.Before.Attrs["expiry"] != c.After.Attrs["expiry"] {
			parameters["expiry"] = cmp.Or(attrs["expiry"], "absent")
		}
		for _, name := range []string{"password_min_age", "password_max_age", "password_warn_days"} {
			if attrs[name] != "" && c.Before.Attrs[name] != c.After.Attrs[name] {
				parameters[name] = attrs[name]
			}
		}
		if strings.Contains(attrs["no_password"], "*") {
			parameters["password"] = attrs["no_password"]
		}
	}
	id := "gid"
	if c.Kind == diffmodel.User {
		id = "uid"
	}
	if attrs["id_chosen"] == "true" || existed && c.Before.Attrs[id] != c.After.Attrs[id] {
		parameters[id] = attrs[id]
	}
	return parameters
}

var kinds = map[diffmodel.Kind]sandbox.Kind{
	diffmodel.File: sandbox.File, diffmodel.Directory: sandbox.Directory, diffmodel.Link: sandbox.Link,
}

func (r *replay) putPaths(box *sandbox.Box, fixed bool) error {
	accounts, err := provider.ReadAccounts(box)
	if err != nil {
		return err
	}
	var names []string
	for _, c := range r.paths {
		names = append(names, c.Name, cmp.Or(c.From, c.Name))
	}
	found, err := box.Look(names...)
	var gone []string
	for _, c := range r.paths {
		here := c.Name
		there := c.From
		state := stateOf(c, fixed)
		if !fixed && c.From != "" {
			here, there = there, here
		}
		e := sandbox.Entry{Kind: kinds[state.Type], Mode: state.Mode, Text: state.Target + string(state.Content)}
		e.UID = accounts.Users.ID(state.Owner)
		e.GID = accounts.Groups.ID(state.Group)
		if state.Withheld != "" {
			e.Text = found[cmp.Or(c.From, c.Name)].Text
		}
		gone = append(gone, there)
		if err == nil {
			err = box.Put(here, e)
		}
	}
	for _, name := range gone {
		if name != "" && err == nil {
			err = box.Put(name, sandbox.Entry{})
		}
	}
	return err
}

// services starts those of the unpatched code, as they were after or before the hot-fix.
func (r *replay) services(cat *catalog.Catalog, fixed bool) provider.Document {
	d := provider.Document{}
	for _, resource := range cat.Resources {
		if resource.Type == "Service" && !slices.ContainsFunc(r.things, func(c diffmodel.Change) bool {
			return c.Kind == diffmodel.Service && c.Name == strings.TrimSuffix(resource.Name, ".service")
		}) {
			d.Add(resource)
		}
	}
	for _, c := range r.things {
		if attrs := stateOf(c, fixed).Attrs; c.Kind == diffmodel.Service && attrs != nil {
			parameters := map[string]any{}
			for attr, key := range map[string]string{"running": "ensure", "enabled": "enable"} {
				if attrs[attr] != "" {
					parameters[key] = attrs[attr]
				}
			}
			d.Declare("Service", c.Name, parameters)
		}
	}
	return d
}

func (r *replay) probes() (refs []string) {
	for _, c := range r.things {
		refs = append(refs, reference(string(c.Kind), c.Name))
	}
	return refs
}

// observed lists the paths to compare whole, and those to compare by their entries. What a moved directory leaves
// behind is not among them: no resource moves one.
func (r *replay) observed() (paths, tables []string) {
	moved := map[string]bool{}
	for _, c := range r.paths {
		if r.tables[c.Name] {
			tables = append(tables, c.Name)
			continue
		}
		paths = append(paths, c.Name)
		moved[c.From] = c.After.Type == diffmodel.Directory
		if c.From != "" && !moved[c.From] && !moved[path.Dir(c.From)] {
			paths = append(paths, c.From)
		}
	}
	return paths, tables
}

func reference(kind, name string) string { return catalog.Capitalise(kind) + "[" + name + "]" }
