package diffmodel

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
	"repair/internal/value"
)

// Providers has real providers apply resources on a scratch machine. The same question gets the same answer, and fast.
type Providers interface {
	Ask(catalog.Question) []catalog.Answer
	// CanHold is whether a scratch machine can have a server's file at a path, where it has no programs of its own.
	CanHold(path string) bool
}

// modelledTypes are those whose effect the gaps account for, or that have none on a machine.
var modelledTypes = strings.Fields(`File Concat_file Concat_fragment Tidy Package Service User Group Cron Host Mount Ssh_authorized_key
	Notify Anchor Schedule Filebucket Stage`)

// asked is what the providers of resources without a model do to the changed paths.
type asked struct {
	// steps has, by path, those that look at it, in manifest order.
	steps map[string][]catalog.Step
	// doubts says, by path, why it is not known whether some other resource changes it.
	doubts map[string]reason.Reason
	// alias has, by path, the other name under which its steps know it.
	alias map[string]string
	// failing has, by path, those that may look at it, and that failed on it as the hot-fix left it.
	failing map[string][]*catalog.Resource
	// looked has, by reference, the paths that a resource was seen to look for, changed or not.
	looked map[string][]string
}

// stateOn is a recorded state as a scratch machine holds it.
func stateOn(s *State) catalog.Path {
	switch {
	case s == nil || s.Absent:
		return catalog.Path{}
	case s.Type == Link:
		return catalog.Path{Kind: string(Link), Bytes: []byte(s.Target)}
	}
	return catalog.Path{Kind: string(s.Type), Mode: s.Mode, Bytes: s.Content}
}

// pathsToAskAbout are the changed paths of which Puppet does not write the whole, as the hot-fix left them.
func (t *Target) pathsToAskAbout(in *index) map[string]catalog.Path {
	paths := map[string]catalog.Path{}
	for _, a := range t.assessments {
		c := a.Change
		if c.isPath() && c.Noise == "" && !c.Background && !in.writesAllOf(c.Name) && len(t.entries[c.Name]) == 0 {
			for _, name := range append([]string{c.Name}, c.Aliases...) {
				paths[name] = stateOn(c.After)
			}
		}
		if c.Kind == Rename && c.Noise == "" && !c.Background {
			for _, name := range append([]string{c.From}, c.oldAliases...) {
				if _, isFilled := paths[name]; !isFilled || name == c.From {
					paths[name] = catalog.Path{}
				}
			}
		}
	}
	return paths
}

// stepFor returns how to ask about a resource, unless a model covers it or it cannot bear on the paths.
func stepFor(r *catalog.Resource, in *index, paths map[string]catalog.Path) (step catalog.Step, needed bool) {
	step.Resource = r
	switch r.Type {
	case "Resources":
		step.Beside = in.byType[purgedType(r)]
		return step, !slices.Contains(modelledTypes, purgedType(r))
	case "Exec":
		return step, slices.ContainsFunc(slices.Collect(maps.Keys(paths)), func(name string) bool { return mayChange(r, name) })
	case "Ssh_authorized_key", "Host", "Mount":
		// The recorder reads the entries of the usual files only.
		_, isChanged := paths[r.Text("target")]
		return step, isChanged
	}
	return step, !slices.Contains(modelledTypes, r.Type) && conffile.PathOf(r) == ""
}

var absolutePath = regexp.MustCompile(`(?:^|[\s'"=<>(])(?:/files)?(/[^\s'"<>;|&()$*?\[]+)`)

func pathsIn(texts ...string) (paths []string) {
	for _, found := range absolutePath.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		paths = append(paths, path.Clean(found[1]))
	}
	return paths
}

// namedPaths are the absolute paths in a resource's parameters, but for those that only say where programs run.
func namedPaths(r *catalog.Resource) []string {
	texts := []string{r.Name}
	for _, param := range r.Params {
		isSearchPath := param.Key == "path" && r.Type == "Exec"
		if !slices.Contains(conffile.Metaparameters, param.Key) && param.Key != "cwd" && param.Key != "environment" && !isSearchPath {
			texts = append(texts, value.Texts(param.Value)...)
		}
	}
	return pathsIn(texts...)
}

// reaches is whether one of some paths is name, lies inside it, or is a directory above it that is not one of the system's.
func reaches(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(named string) bool {
		return named == name || strings.HasPrefix(named, name+"/") || strings.Count(named, "/") > 1 && strings.HasPrefix(name, named+"/")
	})
}

// mayChange is whether a command could run on a machine that was converged, and names a path. It is assumed to touch no other.
func mayChange(exec *catalog.Resource, name string) bool {
	if exec.Flag("refreshonly", false) {
		return false
	}
	if made := exec.Texts("creates"); made != nil {
		return slices.ContainsFunc(made, func(created string) bool { return strings.HasPrefix(path.Clean(created)+"/", name+"/") })
	}
	// To run a program is not to change it.
	_, arguments, _ := strings.Cut(strings.Join(append(exec.Texts("command"), exec.Title)[:max(len(exec.Texts("command")), 1)], " "), " ")
	return reaches(pathsIn(arguments), name)
}

// ask puts a question, with the files that the catalog writes and the steps name.
func (t *Target) ask(in *index, question catalog.Question) []catalog.Answer {
	question.Paths = maps.Clone(question.Paths)
	for _, step := range question.Steps {
		for _, name := range namedPaths(step.Resource) {
			if _, given := question.Paths[name]; !given && in.writesAllOf(name) && in.files[name].Content.Unknown == "" {
				question.Paths[name] = catalog.Path{Kind: string(File), Mode: 0o755, Bytes: in.files[name].Content.Bytes}
			}
		}
	}
	if t.baseline.Providers == nil {
		return slices.Repeat([]catalog.Answer{{Unasked: "no provider is asked here"}}, len(question.Steps))
	}
	return t.baseline.Providers.Ask(question)
}

// findAsked applies each resource that has no model to the changed paths, and sees which of them it looks at.
func (t *Target) findAsked(cat *catalog.Catalog, in *index) asked {
	found := asked{steps: map[string][]catalog.Step{}, doubts: map[string]reason.Reason{}, alias: map[string]string{}}
	found.failing = map[string][]*catalog.Resource{}
	found.looked = map[string][]string{}
	paths := t.pathsToAskAbout(in)
	if len(paths) == 0 {
		return found
	}
	var steps []catalog.Step
	for _, r := range cat.Resources {
		if step, needed := stepFor(r, in, paths); needed && r.Native && !r.Flag("noop", false) {
			steps = append(steps, step)
		}
	}
	answers := t.answersByShape(in, steps, paths)
	t.askAgainWithDirectories(in, steps, paths, answers)
	for i, step := range steps {
		found.looked[step.Resource.Ref()] = answers[i].Looked
	}
	for name := range paths {
		looking := map[string]bool{}
		for i, step := range steps {
			looking[step.Resource.Type] = looking[step.Resource.Type] || slices.Contains(answers[i].Looked, name)
		}
		for i, step := range steps {
			r, answer := step.Resource, answers[i]
			_, writes := answer.Written[name]
			named := reaches(namedPaths(r), name)
			// A provider may have kept what it read for an earlier resource.
			remembers := looking[r.Type] && answer.Looked == nil && answer.Trouble() == ""
			// Some read all that they can parse, and write one file.
			writesElsewhere := len(answer.Written) > 0 && !writes && !named
			switch {
			case writes, remembers, slices.Contains(answer.Looked, name) && !writesElsewhere:
				found.steps[name] = append(found.steps[name], step)
			case answer.Unasked != "" && (named || t.baseline.Providers != nil && r.Type != "Exec"):
				found.doubts[name] = cmp.Or(found.doubts[name], reason.ProviderNotAsked.With(r.Ref(), answer.Unasked).At(r.Location))
			case answer.Trouble() != "" && (named || reaches(answer.Looked, name) || slices.Contains(answer.Mentioned, name)):
				found.doubts[name] = cmp.Or(found.doubts[name], reason.ProviderFails.With(r.Ref(), answer.Trouble()).At(r.Location))
				found.failing[name] = append(found.failing[name], r)
			case answer.Failure != "" && t.mayKeepStateAnywhere(r):
				found.doubts[name] = cmp.Or(found.doubts[name], reason.ProviderFailsUnread.With(r.Ref(), answer.Failure).At(r.Location))
			case r.Type == "Exec" && mayChange(r, name) && answer.Unrecorded != nil:
				found.doubts[name] = cmp.Or(found.doubts[name], reason.ProviderReadsUnrecorded.With(r.Ref(), answer.Unrecorded).At(r.Location))
			}
		}
	}
	for _, a := range t.assessments {
		found.joinAliases(a.Change)
		found.joinAliases(Change{Name: a.Change.From, Aliases: a.Change.oldAliases})
	}
	return found
}

// askAgainWithDirectories lets a provider run to its end that failed only since its own file had no directory to be made in.
// Its answer is replaced where that shows it to have no business with the changed paths.
func (t *Target) askAgainWithDirectories(in *index, steps []catalog.Step, paths map[string]catalog.Path, answers []catalog.Answer) {
	changed := slices.Collect(maps.Keys(paths))
	isChanged := func(name string) bool { return slices.Contains(changed, name) }
	for i, step := range steps {
		if answers[i].Failure == "" || answers[i].Unrecorded == nil || !t.mayKeepStateAnywhere(step.Resource) {
			continue
		}
		question := catalog.Question{Steps: []catalog.Step{step}, Paths: maps.Clone(paths)}
		for _, name := range answers[i].Unrecorded {
			dir := path.Dir(name)
			if !slices.ContainsFunc(changed, func(above string) bool { return within(dir, above) }) {
				question.Paths[dir] = catalog.Path{Kind: string(Directory), Mode: 0o755}
			}
		}
		if again := t.ask(in, question)[0]; again.Trouble() == "" && !slices.ContainsFunc(again.Looked, isChanged) {
			answers[i] = again
		}
	}
}

// mayKeepStateAnywhere reports whether nothing shows which files a resource works on, if its provider cannot be watched to the end.
// A command is taken to keep to the paths that it names, and so is a resource that is named after a path.
func (t *Target) mayKeepStateAnywhere(r *catalog.Resource) bool {
	kind := r.Type
	if kind == "Resources" {
		kind = purgedType(r)
	}
	isCommand := kind == "Exec" || r.Param("unless") != nil || r.Param("onlyif") != nil || r.Param("refreshonly") != nil
	return !isCommand && !path.IsAbs(r.Name) && !slices.Contains(t.baseline.UnaffectedTypes, kind)
}

// purgedType is the type that a `resources` resource is about.
func purgedType(r *catalog.Resource) string { return catalog.Capitalise(r.Name) }

// joinAliases gives a change what was found under its other names.
func (found asked) joinAliases(c Change) {
	for _, alias := range c.Aliases {
		steps := found.steps[alias]
		switch {
		case alias == c.Name:
		case len(steps) > 0 && len(found.steps[c.Name]) > 0:
			found.doubts[c.Name] = reason.EditedUnderTwoNames.With(steps[0].Resource.Ref(), alias).At(steps[0].Resource.Location)
		case len(steps) > 0:
			found.steps[c.Name] = steps
			found.alias[c.Name] = alias
		default:
			found.doubts[c.Name] = cmp.Or(found.doubts[c.Name], found.doubts[alias])
		}
	}
}

// answersByShape asks once for the resources of a type that name the same paths, if the first keeps to those.
func (t *Target) answersByShape(in *index, steps []catalog.Step, paths map[string]catalog.Path) []catalog.Answer {
	answers := make([]catalog.Answer, len(steps))
	askFor := func(indices []int) {
		question := catalog.Question{Paths: paths}
		for _, i := range indices {
			question.Steps = append(question.Steps, steps[i])
		}
		for n, answer := range t.ask(in, question) {
			answers[indices[n]] = answer
		}
	}
	firstOf := map[string]int{}
	shapes := make([]string, len(steps))
	var firsts, others []int
	for i, step := range steps {
		shapes[i] = step.Resource.Type + " " + strings.Join(namedPaths(step.Resource), " ")
		if _, seen := firstOf[shapes[i]]; !seen {
			firstOf[shapes[i]] = i
			firsts = append(firsts, i)
		}
	}
	askFor(firsts)
	for i, step := range steps {
		first := answers[firstOf[shapes[i]]]
		named := namedPaths(step.Resource)
		keepsToNamed := first.Trouble() == "" && slices.ContainsFunc(first.Looked, func(name string) bool { return slices.Contains(named, name) })
		switch {
		case firstOf[shapes[i]] == i:
		case keepsToNamed && step.Resource.Type != "Exec":
			answers[i] = catalog.Answer{Looked: slices.DeleteFunc(slices.Clone(first.Looked), func(name string) bool {
				return !reaches(named, name)
			})}
		default:
			others = append(others, i)
		}
	}
	askFor(others)
	return answers
}
