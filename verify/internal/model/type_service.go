package model

import (
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Service", rankService, serviceModel) }

var unitDirectories = []string{"/etc/systemd/system", "/usr/lib/systemd/system", "/etc/init.d", "/etc/rc.d/init.d"}

func runs(r *Resource) bool { return r.Text("ensure") == "running" || r.Text("ensure") == "true" }

func (b *builder) serviceCell(service, property string) *lang.Expr {
	return b.cell("service", strings.TrimSuffix(service, ".service"), property, yesOrNo)
}

// setService starts and enables a service, or stops and disables it, as far as its resource cares.
func (b *builder) setService(r *Resource, to *lang.Expr) *lang.Stmt {
	service := name(r.Resource)
	running := lang.Set(b.serviceCell(service, "running"), to)
	if r.Param("enable") == nil {
		return running
	}
	return lang.Do(running, lang.Set(b.serviceCell(service, "enabled"), to))
}

func unitFiles(service string) []string {
	script, unit := strings.TrimSuffix(service, ".service"), service
	if !slices.Contains([]string{".service", ".socket", ".timer", ".path", ".mount", ".target"}, path.Ext(service)) {
		unit += ".service"
	}
	units := []string{unit}
	if template, _, ok := strings.Cut(unit, "@"); ok {
		units = append(units, template+"@"+path.Ext(unit))
	}
	files := []string{path.Join(unitDirectories[2], script), path.Join(unitDirectories[3], script)}
	for _, unit := range units {
		files = append(files, path.Join(unitDirectories[0], unit), path.Join(unitDirectories[1], unit))
	}
	return files
}

func serviceModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("A service starts whenever its unit or init script exists, and a restart changes nothing else.")
	service := name(r.Resource)
	need := b.needAny(unitFiles(service), "the service "+service, "has no unit or init script")
	start := need
	if words := strings.Fields(r.Text("start")); len(words) > 0 {
		start = b.needProgram(words[0], nil)
	}
	var steps []*lang.Stmt
	switch running, scripted := b.serviceCell(service, "running"), b.ownCommands(r); {
	case scripted != nil:
		steps = append(steps, scripted)
	case runs(r):
		steps = append(steps, lang.Correct(lang.Has(running), start, lang.Set(running, present)))
	case r.Param("ensure") != nil:
		steps = append(steps, keep(running, nothing))
	}
	if enabled := b.serviceCell(service, "enabled"); r.Flag("enable", false) {
		steps = append(steps, lang.Correct(lang.Has(enabled), need, lang.Set(enabled, present)))
	} else if r.Param("enable") != nil {
		steps = append(steps, keep(enabled, nothing))
	}
	return lang.Do(steps...)
}

// ownCommands models a service by its status command and its start or stop command, if both are simple file operations.
func (b *builder) ownCommands(r *Resource) *lang.Stmt {
	command := r.Text("stop")
	if runs(r) {
		command = r.Text("start")
	}
	if r.Param("ensure") == nil || r.Param("status") == nil || command == "" {
		return nil
	}
	sh := b.newShell(r)
	inSync, unclearStatus := sh.check(r.Text("status"))
	effect, unclearCommand := sh.run(command, false)
	if unclearStatus != nil || unclearCommand != nil {
		return nil
	}
	if !runs(r) {
		inSync = lang.Not(inSync)
	}
	return lang.Correct(inSync, effect)
}
