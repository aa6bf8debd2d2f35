package diffmodel

import (
	"cmp"

	"repair/internal/catalog"
	"repair/internal/reason"
)

var serviceStates = map[string]string{"true": "running", "false": "stopped"}

func (e *entryCheck) checkService() {
	ensure := cmp.Or(serviceStates[e.text("ensure")], e.text("ensure"))
	if e.After.Absent {
		e.checkRemovedService(ensure)
		return
	}
	want := serviceStates[e.after["running"]]
	touched := e.before["running"] != e.after["running"]
	if want != "" && ensure != want && (touched || ensure != "" && !drifted(e.base, e.resource, "ensure")) {
		e.need("ensure", want, ensure != "")
	}
	e.checkEnabled()
	// systemctl may say "alias" for such a name whatever the unit's state, and Puppet takes that for enabled.
	byAlias := e.String() != Change{Kind: Service, Name: e.Name}.String()
	if byAlias && e.alters("enabled") && e.param("enable") != nil {
		e.add(unknownGap("enable", reason.EnabledThroughAlias.With(e.resource.Ref())))
	}
}

// checkRemovedService finds a resource that would try to start or enable a service which is gone.
func (e *entryCheck) checkRemovedService(ensure string) {
	if ensure == "running" {
		e.need("ensure", "stopped", true)
	}
	if e.text("enable") == "true" {
		e.need("enable", false, true)
	}
}

func (e *entryCheck) checkEnabled() {
	have, want := e.text("enable"), e.after["enabled"]
	touched := e.before["enabled"] != want
	started := e.before["running"] == "false" && e.after["running"] == "true"
	switch {
	case e.before["enabled"] == "mask" && want == "false" && !started:
		e.add(Gap{Attribute: "enable", Reverts: have == "mask" || have == "true", Blocked: reason.UnmaskedOnly.With()})
	case want == "" || have == want:
	case !touched && (have == "" || drifted(e.base, e.resource, "enable")):
	case want == "mask":
		e.need("enable", want, have == "true") // Puppet takes a masked unit for a disabled one.
	default:
		e.need("enable", want == "true", have != "")
	}
}

func unmodelledService(c Change, own *catalog.Resource) reason.Reason {
	if own == nil || !c.alters("enabled") {
		return reason.Reason{}
	}
	provider := cmp.Or(own.Text("provider"), "systemd")
	masks := c.After.Attrs["enabled"] == "mask" || c.Before != nil && c.Before.Attrs["enabled"] == "mask"
	if provider == "init" || masks && provider != "systemd" {
		return reason.ParameterNotModelled.With(own.Ref(), "provider").At(own.Location)
	}
	return reason.Reason{}
}
