package classify

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/reason"
	"repair/trace/internal/host"
)

const serviceTools = "service systemctl invoke-rc.d update-rc.d chkconfig"

var serviceLink = regexp.MustCompile(`^/etc/(?:(?:rc\.d/)?rc[0-6S]\.d/[SK]\d\d([^/]+?)(?:\.sh)?|` +
	`systemd/system/(?:[^/]+\.(?:wants|requires)/)?([^/]+?)(?:\.service|(\.timer|\.socket)))$`)

// serviceOfLink returns the service that a link at path would enable or mask, or "".
func serviceOfLink(path string) string {
	if parts := serviceLink.FindStringSubmatch(path); parts != nil {
		return parts[1] + parts[2] + parts[3]
	}
	return ""
}

// ServiceAttrs leaves out what is not known.
func ServiceAttrs(service host.Service) map[string]string {
	known := attrs{}
	for key, text := range map[string]string{"running": service.Running, "enabled": service.Enabled} {
		if text != "" {
			known[key] = text
		}
	}
	return known
}

func serviceAttrs(services map[string]host.Service) map[string]attrs {
	things := map[string]attrs{}
	for name, service := range services {
		things[name] = ServiceAttrs(service)
	}
	return things
}

type refresh struct {
	how     string
	moments []moment
}

func (a *analysis) findServices() {
	if a.Start.Services == nil {
		return
	}
	var versions []version
	refreshes := map[string]refresh{}
	services, onDemand := a.Start.Services, map[string]bool{}
	for name, service := range services {
		onDemand[name] = service.OnDemand
	}
	note := func(name, how string, step int) {
		if refreshes[name].how == "restarted" {
			how = "restarted"
		}
		refreshes[name] = refresh{how, append(refreshes[name].moments, moment{step: step})}
	}
	for number, step := range a.Steps {
		for name, now := range step.State.Services {
			old := services[name]
			onDemand[name] = now.OnDemand || old.OnDemand
			switch first := a.Start.Services[name]; {
			case now.Running != "true" || first.Running != "true" || onDemand[name]:
			case old.Running != "true" || old.Instance != now.Instance && old.Instance != "" && now.Instance != "":
				note(name, "restarted", number)
			// After daemon-reload, systemd may have forgotten the last reload.
			case old.Reload != now.Reload && now.Reload != "":
				note(name, "reloaded", number)
			}
		}
		if step.State.Services != nil {
			services = step.State.Services
			versions = append(versions, version{moment{step: number}, serviceAttrs(services)})
		}
		// An init script's reload leaves no trace, and a service with a socket also restarts by itself. So the command has to tell.
		if step.Command != NoCommand && (number+1 == len(a.Steps) || a.Steps[number+1].Command != step.Command) {
			for name, how := range refreshedBy(a.Lines[step.Command].Calls) {
				if services[name].Running == "true" && (how == "reloaded" || services[name].Instance == "" || onDemand[name]) {
					note(name, how, number)
				}
			}
		}
	}

	start := serviceAttrs(a.Start.Services)
	addIdleInstances(start, versions)
	nets := a.followState("Service", start, versions)
	for name := range refreshes {
		if now := ServiceAttrs(services[name]); nets[name] == nil && now["running"] == "true" {
			nets[name] = &net{before: now, after: now}
		}
	}
	aliases := a.unitAliases()
	for _, name := range sortedKeys(nets) {
		// Its socket or timer would have started it anyway, so a restart is all that the operator meant.
		if n := nets[name]; onDemand[name] && refreshes[name].how != "" && n.before != nil && n.after["running"] == "true" {
			n.before = maps.Clone(n.before)
			n.before["running"] = "true"
		}
		a.listService(name, aliases[name], nets[name], refreshes[name], onDemand[name])
	}
}

// addIdleInstances takes an instance of a template for disabled and stopped, at the times when it is not listed.
func addIdleInstances(start map[string]attrs, versions []version) {
	all := []map[string]attrs{start}
	for _, v := range versions {
		all = append(all, v.things)
	}
	for _, name := range slices.DeleteFunc(sortedKeys(all...), func(name string) bool { return !host.IsInstance(name) }) {
		idle := attrs{}
		for _, things := range all {
			for key := range things[name] {
				idle[key] = "false"
			}
		}
		for _, things := range all {
			if things[name] == nil {
				things[name] = idle
			}
		}
	}
}

// unitAliases lists the aliases of each unit, with those that went when it was disabled.
func (a *analysis) unitAliases() map[string][]string {
	units := host.UnitAliases()
	for path, t := range a.trails {
		if alias, unit := host.AliasAt(path, t.start.Target); alias != "" && units[alias] == "" {
			units[alias] = unit
		}
	}
	aliases := map[string][]string{}
	for _, alias := range sortedKeys(units) {
		aliases[units[alias]] = append(aliases[units[alias]], alias)
	}
	return aliases
}

func (a *analysis) listService(name string, aliases []string, n *net, refreshed refresh, onDemand bool) {
	change := diffmodel.Change{Kind: diffmodel.Service, Name: name, Aliases: aliases, Before: stateOf(n.before), After: stateOf(n.after)}
	moments := n.moments
	if n.before["running"] == "true" && n.after["running"] == "true" {
		change.Refreshed = refreshed.how
	}
	if len(moments) == 0 {
		moments = refreshed.moments
	}
	var links []*trail
	for _, t := range a.trails {
		if (t.start.Target != "" || t.end().Target != "") && a.isLinkOf(t, name) {
			links = append(links, t)
		}
	}
	byHand := slices.ContainsFunc(links, func(t *trail) bool { return !allByPackage(t.moments) })
	meant := slices.ContainsFunc(append([]string{name}, aliases...), func(name string) bool {
		typed := a.called(serviceTools, func(arg string) bool { return strings.TrimSuffix(arg, ".service") == name })
		return a.managed.has("Service", name) || typed && !a.onlyLookedAt(name)
	})
	owner := a.packageOfService(name)
	idle := func(of attrs) bool { return of["running"] != "true" && cmp.Or(of["enabled"], "false") == "false" }
	switch sameEnabled := n.before["enabled"] == n.after["enabled"]; {
	case change.Refreshed != "" && sameEnabled:
	case owner != "" && !byHand && (!meant || n.after == nil || idle(n.after) && n.before != nil):
		change.Noise = reason.NoisePackageService.With(owner).String()
	case n.before == nil && idle(n.after) && !meant, n.after == nil && idle(n.before):
		change.Noise = reason.NoiseUnitFileOnly.With().String()
	case sameEnabled && n.before != nil && n.after != nil && (n.before["running"] == "" || n.after["running"] == ""):
		change.Noise = reason.NoiseUnclearStatus.With().String()
	case onDemand && !meant && !byHand:
		change.Noise = reason.NoiseOnDemandService.With().String()
	}
	a.add(change, moments)
	if n.before["enabled"] != n.after["enabled"] {
		for _, t := range links {
			a.setAside(t.path, reason.NoiseServiceListed.With(name))
			a.setAsideNewParent(t.path, reason.NoiseHoldsServiceLinks.With())
		}
	}
}

// isLinkOf covers aliases too, which are named differently but point at the unit.
func (a *analysis) isLinkOf(t *trail, service string) bool {
	own := serviceOfLink(t.path)
	target := cmp.Or(t.end().Target, t.start.Target)
	return own == service || own != "" && strings.HasSuffix(target, "/"+service+".service")
}

func (a *analysis) setAsideNewParent(path string, why reason.Reason) {
	if dir := a.trails[Ancestors(path)[0]]; dir != nil && (dir.created() || dir.deleted()) {
		a.setAside(dir.path, why)
	}
}

func (a *analysis) onlyLookedAt(service string) bool {
	for _, line := range a.Lines {
		for _, call := range line.Calls {
			names := slices.Contains(call, service) || slices.Contains(call, service+".service")
			acts := slices.ContainsFunc(call, oneOf("start stop restart enable disable mask unmask defaults remove on off"))
			if names && acts && oneOf(serviceTools)(call[0]) {
				return false
			}
		}
	}
	return true
}

// packageOfService returns the changed package that ships a service, or "".
func (a *analysis) packageOfService(name string) string {
	p := a.packages
	if slices.Contains(p.touched, name) {
		return name
	}
	return cmp.Or(p.shipped["/etc/init.d/"+name], p.mentioning(name+".service"), p.mentioning("'"+name+"'"))
}

// refreshedBy returns the services that the calls restart or reload.
func refreshedBy(calls [][]string) map[string]string {
	found := map[string]string{}
	for _, call := range calls {
		words := slices.DeleteFunc(slices.Clone(call), func(word string) bool { return strings.HasPrefix(word, "-") })
		if len(words) < 3 {
			continue
		}
		action, names := words[2], words[1:2]
		if words[0] == "systemctl" {
			action = words[1]
			names = words[2:]
		} else if words[0] != "service" && words[0] != "invoke-rc.d" {
			continue
		}
		for _, name := range names {
			name = strings.TrimSuffix(name, ".service")
			if strings.HasSuffix(action, "reload") && found[name] == "" {
				found[name] = "reloaded"
			} else if strings.HasSuffix(action, "restart") {
				found[name] = "restarted"
			}
		}
	}
	return found
}
