package verify

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/verify/internal/decide"
	"repair/verify/internal/graph"
	"repair/verify/internal/model"
)

func (a *analysis) warn(f Finding) { a.report.Warnings = append(a.report.Warnings, f) }

func (a *analysis) reportWarnings(outcome *decide.Outcome) {
	for _, fault := range outcome.FailWhenNew {
		f := a.about(FailsWhenNew, fault.Steps...)
		f.Witness = a.witness(fault)
		f.Summary = fmt.Sprintf("On a new machine %s fails in every order: %s", f.Resources[0], whyFailed(fault.Runs[0]))
		f.Remedy = "Add a resource that provides what is missing, and order it first."
		if a.opaqueInvolved(fault) < 0 && !a.followsUnknown(fault.Steps[0]) {
			a.warn(f)
		}
	}
	a.warnOfMissingRefreshes()
	a.warnOfLostRefreshes()
	a.warnOfInstallScripts()
	a.warnOfMissingDirectories()
	a.warnOfServicesAtWork()
}

// puppetsDirectories come with one or another package of the agent.
var puppetsDirectories = []string{
	"/etc/puppet", "/etc/puppetlabs", "/opt/puppetlabs", "/var/lib/puppet", "/var/cache/puppet", "/var/log/puppet",
}

// warnOfMissingDirectories is silent where something that is not modelled may make the directory.
func (a *analysis) warnOfMissingDirectories() {
	var directories []string
	users := map[string][]int{}
	for step, r := range a.Resources {
		for _, expected := range r.Expects {
			if !expected.Directory || r.Text("ensure") == "absent" || slices.Contains(users[expected.What], step) {
				continue
			}
			if users[expected.What] == nil {
				directories = append(directories, expected.What)
			}
			users[expected.What] = append(users[expected.What], step)
		}
	}
	for _, dir := range directories {
		mayMake := func(r *model.Resource) bool {
			return slices.ContainsFunc(r.Names, func(name string) bool { return within(name, dir) || within(dir, name) }) ||
				r.Unlisted != "" && slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool { return namedLike(r.Unlisted, part) })
		}
		isDeclared := func(r *model.Resource) bool { return r.Type == "File" && r.Name == dir }
		isPuppets := slices.ContainsFunc(puppetsDirectories, func(own string) bool { return within(dir, own) })
		if isPuppets || slices.ContainsFunc(a.Resources, isDeclared) || slices.ContainsFunc(a.Resources, mayMake) ||
			a.followsUnknown(users[dir][0]) {
			continue
		}
		f := a.about(MissingDirectory, users[dir][:min(len(users[dir]), maxShownSteps)]...)
		f.Key = key(MissingDirectory, dir)
		f.Summary = fmt.Sprintf("No resource, package or base system makes %s, so on a new machine %s cannot be applied", dir,
			enumerate(a.refs(users[dir])))
		f.Remedy = "Declare the directory, or the package that ships it."
		f.Witness = &Witness{
			New: true, Start: []Fact{{Kind: "path", Name: dir, Property: "state", Value: "absent", Text: dir + " does not exist"}},
			Runs: []Run{{Order: f.Resources[:1], Failed: f.Resources[0], Why: dir + " does not exist"}},
		}
		a.warn(f)
	}
}

func (a *analysis) warnOfServicesAtWork() {
	for _, r := range a.Resources {
		if r.Churns == nil {
			continue
		}
		f := about(ServiceWrites, r.Resource, r.Churns.Resource)
		f.Summary = fmt.Sprintf("%s recurses into a directory that %s writes to, so each new file there makes the next run change something",
			r.Ref(), r.Churns.Ref())
		f.Remedy = "Drop recurse, and set the owner and mode of new files in the service's own configuration."
		f.Witness = &Witness{New: true, Start: []Fact{}, Runs: []Run{
			{Order: f.Resources, Changed: f.Resources}, {Order: f.Resources, Changed: f.Resources[:1]},
		}}
		a.report.Suspect(f, r.Resource)
	}
}

// warnOfInstallScripts goes by names alone, for what was not seen in a script: postgresql for postgres, redis-server for redis.
func (a *analysis) warnOfInstallScripts() {
	var installs []int
	for step, r := range a.Resources {
		if r.Type == "Package" && r.Text("ensure") != "absent" && r.Text("ensure") != "purged" {
			installs = append(installs, step)
		}
	}
	for step, r := range a.Resources {
		for _, expected := range r.Expects {
			likely := slices.DeleteFunc(slices.Clone(installs), func(p int) bool {
				return len(expected.Stem) < minStemLength || !strings.HasPrefix(model.PackageName(a.Resources[p].Resource), expected.Stem)
			})
			if len(likely) == 0 || slices.ContainsFunc(likely, func(p int) bool { return p == step || a.order.Before(p, step) }) {
				continue
			}
			f := a.about(InstallScript, step, likely[0])
			f.Summary = fmt.Sprintf("%s needs %s, which nothing in the catalog is known to make, and does not wait for %s", r.Ref(), expected.What,
				a.ref(likely[0]))
			f.Remedy = "If that package's install script makes it, require the package."
			a.warn(f)
			break
		}
	}
}

func (a *analysis) followsUnknown(step int) bool {
	for other, r := range a.Resources[:step] {
		if (r.Opaque != "" || r.Unlisted != "") && a.order.Before(other, step) {
			return true
		}
	}
	return false
}

func (a *analysis) warnOfMissingRefreshes() {
	vertexOf := map[*catalog.Resource]int{}
	for _, vertex := range a.order.Steps {
		vertexOf[a.graph.Vertices[vertex].Resource] = vertex
	}
	refreshers := a.graph.Refreshers()
	senders := map[*catalog.Resource]map[int]bool{}
	for _, r := range a.Resources {
		connected := func(service *catalog.Resource) bool {
			if senders[service] == nil {
				senders[service] = map[int]bool{}
				for _, vertex := range refreshers(vertexOf[service]) {
					senders[service][vertex] = true
				}
			}
			return senders[service][vertexOf[r.Resource]]
		}
		var services []*catalog.Resource
		for _, service := range r.Configures {
			services = append(services, service.Resource)
		}
		if len(services) == 0 || slices.ContainsFunc(services, connected) || a.refreshesCommand(vertexOf[r.Resource]) {
			continue
		}
		f := about(NoRefresh, r.Resource, services[0])
		f.Summary = fmt.Sprintf("%s writes configuration of %s, but no refresh connects them: the service goes on with the old settings",
			r.Ref(), services[0].Ref())
		f.Remedy = "Have it notify the service, unless the service reads that file by itself."
		a.warn(f)
	}
}

// refreshesCommand is whether a change sets off an exec, which is how many modules reload a service.
func (a *analysis) refreshesCommand(vertex int) bool {
	return slices.ContainsFunc(a.graph.Refreshed(vertex), func(other int) bool { return a.graph.Vertices[other].Resource.Type == "Exec" })
}

// warnOfLostRefreshes finds containers that are sent a refresh and hold nothing to take it or pass it on.
func (a *analysis) warnOfLostRefreshes() {
	vertices := a.graph.Vertices
	for _, sender := range vertices {
		// The start of a container only hands an event down to what it holds.
		if sender.Resource == nil || sender.Name == catalog.Start(sender.Resource.Ref()) {
			continue
		}
		for _, next := range sender.Refreshes {
			container := vertices[next].Resource
			if container == nil || vertices[next].Name != catalog.Start(container.Ref()) || a.holdsResource(next) {
				continue
			}
			end := slices.IndexFunc(vertices[next:], func(v graph.Vertex) bool { return v.Name == catalog.End(container.Ref()) }) + next
			onward := slices.ContainsFunc(vertices[end].Refreshes, func(after int) bool {
				r := vertices[after].Resource
				return r != nil && vertices[after].Name != catalog.End(r.Ref())
			})
			if container.Type != "Class" && !onward {
				continue
			}
			f := about(LostRefresh, container, sender.Resource)
			f.Summary = fmt.Sprintf("The refresh from %s is lost: %s holds no resource, and passes none on", sender.Resource.Ref(), container.Ref())
			f.Remedy = "If it includes other classes, contain them. Otherwise notify the service itself."
			a.warn(f)
		}
	}
}

func (a *analysis) holdsResource(start int) bool {
	return slices.ContainsFunc(a.graph.Vertices[start].Refreshes, func(next int) bool {
		return a.graph.Vertices[next].Native() || a.holdsResource(next)
	})
}
