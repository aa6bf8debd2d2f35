package model

import (
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func service(c *call) action {
	if len(c.args) != 2 {
		c.refuse("this form of " + c.name + " is not modelled")
		return action{}
	}
	return c.control(c.args[1], c.args[:1], false)
}

func systemctl(c *call) action {
	now := slices.Contains(c.args, "--now")
	c.args = slices.DeleteFunc(c.args, func(arg string) bool { return arg == "--now" || arg == "--system" || arg == "--no-block" })
	c.options("q", "")
	if !c.atLeast(1) {
		return action{}
	}
	// Puppet has systemd read a changed unit before it starts or restarts the service.
	if verb := c.operands[0]; verb == "daemon-reload" || verb == "daemon-reexec" {
		return action{}
	}
	c.atLeast(2)
	return c.control(c.operands[0], c.operands[1:], now)
}

// control does to some services what a verb of systemctl or of an init script says.
func (c *call) control(verb string, names []string, now bool) (a action) {
	c.assume("A service starts whenever its unit or init script exists, and a restart changes nothing else.")
	for _, name := range names {
		running, enabled := c.serviceCell(name, "running"), c.serviceCell(name, "enabled")
		s := step{needs: c.needAny(unitFiles(name), "the service "+name, "has no unit or init script")}
		switch verb {
		case "is-active", "status":
			return c.onlyTest(lang.Has(running), names)
		case "is-enabled":
			return c.onlyTest(lang.Has(enabled), names)
		case "start", "restart", "reload-or-restart":
			s.effect = lang.Set(running, present)
		case "stop":
			s.effect = lang.Set(running, nothing)
		case "enable", "disable":
			to := lang.Flag(lang.Truth(verb == "enable"))
			s.effect = lang.Do(lang.Set(enabled, to), lang.If(lang.Truth(now), lang.Set(running, to)))
		case "reload":
			// Of a service that the catalog leaves alone, it is not known when it runs.
			if declared := c.byName[[2]string{"Service", strings.TrimSuffix(name, ".service")}]; declared != nil && runs(declared) {
				s.needs = lang.Do(s.needs, lang.Need(lang.Has(running), "the service "+name, "is not running"))
			}
		case "try-restart", "try-reload-or-restart", "condrestart", "force-reload":
		default:
			c.refuse("this form of " + c.name + " is not modelled")
		}
		a.steps = append(a.steps, s)
	}
	return a
}

func (c *call) onlyTest(test *lang.Expr, names []string) action {
	if len(names) > 1 {
		c.refuse("a test of several services is not modelled")
	}
	return action{test: test}
}
