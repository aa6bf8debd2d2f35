package diffmodel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
)

const minOrdinaryID = 1000

// checkID leaves an allocated number to each machine, and keeps one that the operator chose.
func (e *entryCheck) checkID(name string) {
	if !e.created || e.after["id_chosen"] == "true" || e.param(name) != nil {
		e.field(name, "", asNumber)
	} else if id, err := strconv.Atoi(e.after[name]); err == nil && id < minOrdinaryID && e.text("system") != "true" {
		e.need("system", true, false)
	}
}

func (e *entryCheck) checkUser() {
	e.checkID("uid")
	if number := e.After.GroupID; number == "" || e.text("gid") != number {
		e.field("gid", e.Name, asText)
	}
	e.field("comment", "", asText)
	e.field("home", "/home/"+e.Name, asText)
	e.field("shell", "/bin/sh", asText)
	e.field("expiry", "", func(field string) any { return cmp.Or(field, "absent") })
	e.checkGroups()
	if managed := e.resource != nil && e.resource.Flag("managehome", false); e.created && e.after["has_home"] == "true" && !managed {
		e.need("managehome", true, false)
	}
	e.checkPassword()
	for _, name := range AgeingFields {
		if !listed(models["User"].covered, name) {
			e.beyondPuppet(name)
		} else if e.after[name] != "" {
			e.field(name, "", asNumber)
		}
	}
	e.beyondPuppet("password_expired")
}

func (e *entryCheck) checkGroup() {
	e.checkID("gid")
	e.beyondPuppet("password")
	e.beyondPuppet("administrators")
}

// beyondPuppet lists a changed field for which the type has no parameter.
func (e *entryCheck) beyondPuppet(name string) {
	if e.before[name] != e.after[name] {
		e.add(Gap{Attribute: name, Aside: true, Blocked: reason.FieldNotManaged.With(e.Kind, name)})
	}
}

func (e *entryCheck) checkPassword() {
	managed := e.param("password") != nil
	block := func(attribute string, why reason.Reason) {
		e.add(Gap{Attribute: attribute, Reverts: managed, Aside: !managed, Blocked: why})
	}
	marker := e.after["no_password"]
	if marker != "" && marker != "empty" {
		// useradd writes ! or !!, by the distribution.
		if isDefault := e.created && strings.Trim(marker, "!") == "" && strings.Trim(e.text("password"), "!") == ""; !isDefault {
			e.checkPasswordMarker(marker)
		}
		return
	}
	if e.before["locked"] != e.after["locked"] {
		block("locked", reason.PasswordLockChanged.With())
	}
	patched := managed && !drifted(e.base, e.resource, "password")
	switch {
	case marker == "empty" && e.before["no_password"] != marker:
		block("password", reason.PasswordEmptied.With())
	case e.before["password"] != e.after["password"], e.created && strings.Trim(e.text("password"), "!*") != "", !e.created && patched:
		block("password", reason.PasswordChanged.With())
	}
}

// checkPasswordMarker compares what stands in place of a password. sshd refuses even keys for !, and takes them for *.
func (e *entryCheck) checkPasswordMarker(marker string) {
	managed := e.param("password") != nil
	untouched := e.before["no_password"] == marker && (!managed || drifted(e.base, e.resource, "password"))
	if !untouched && e.text("password") != marker {
		e.need("password", marker, managed)
	}
}

func unmodelledUser(c Change, own *catalog.Resource, in *index) reason.Reason {
	created := c.Before == nil || c.Before.Absent
	// luseradd makes a home whatever managehome says.
	if own != nil && own.Flag("forcelocal", false) && created && c.After.Attrs["has_home"] == "false" {
		return reason.ParameterNotModelled.With(own.Ref(), "forcelocal").At(own.Location)
	}
	isMember := func(s *State, group string) bool {
		return s != nil && slices.Contains(strings.Split(s.Attrs["groups"], ","), group)
	}
	// Puppet heeds members only where libuser is installed.
	for _, group := range in.byType["Group"] {
		concerned := group.Flag("auth_membership", false) || slices.Contains(group.Texts("members"), c.Name)
		if group.Param("members") != nil && concerned && isMember(c.Before, group.Name) != isMember(c.After, group.Name) {
			return reason.ParameterNotModelled.With(group.Ref(), "members").At(group.Location)
		}
	}
	return reason.Reason{}
}

func (e *entryCheck) checkGroups() {
	names := func(list string) []string { return value.Texts(asList(splitOn(","))(list)) }
	have := value.Texts(e.param("groups"))
	before := names(e.before["groups"])
	after := names(e.after["groups"])
	left := slices.ContainsFunc(before, func(group string) bool { return !slices.Contains(after, group) })
	inclusive := e.text("membership") == "inclusive"
	want := slices.DeleteFunc(slices.Clone(have), func(group string) bool {
		untouched := !e.created && !slices.Contains(before, group) && e.base != nil && slices.Contains(e.base.Texts("groups"), group)
		return !slices.Contains(after, group) && group != e.after["gid"] && !untouched
	})
	reverts := len(want) < len(have)
	for _, group := range after {
		if !slices.Contains(want, group) && (left || inclusive || !slices.Contains(before, group)) {
			want = append(want, group)
			reverts = reverts || inclusive && have != nil
		}
	}
	if !slices.Equal(want, have) || left && e.param("groups") == nil {
		e.need("groups", asList(splitOn(","))(strings.Join(want, ",")), reverts)
	}
	// By default Puppet only ever adds a user to groups.
	if left && !inclusive {
		e.need("membership", "inclusive", false)
	}
}
