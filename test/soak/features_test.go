package soak

import (
	"path"
	"strings"
)

const (
	moduleDir = repoPrefix + "site/app/"
	// daemonFile is known only to the provider of daemon_config.
	daemonFile = "/srv/daemon/daemon.ini"
)

func (s *site) wholeFile(at place) {
	extension := s.extension()
	name := s.name("main", "server", "worker") + extension
	printed := func(before, after string) string {
		return s.text(extension, func(setting, value string) string {
			if s.chance(35) {
				return value
			}
			s.parameter(setting, value)
			return before + setting + after
		})
	}
	var content, source string
	switch pickWeighted(s.dice, []weighted[string]{{20, "literal"}, {8, "string"}, {7, "hiera"}, {25, "source"}, {28, "erb"}, {12, "epp"}}) {
	case "literal":
		content = quote(s.plainText(extension))
	case "string":
		content = quote(printed("${", "}"))
	case "hiera":
		content = s.value(100, s.plainText(extension))
	case "source":
		s.files[moduleDir+"files/"+name] = s.plainText(extension)
		source = quote("puppet:///modules/app/" + name)
	case "erb":
		s.files[moduleDir+"templates/"+name+".erb"] = printed("<%= @", " %>")
		content = "template('app/" + name + ".erb')"
	case "epp":
		s.files[moduleDir+"templates/"+name+".epp"] = printed("<%= $app::", " %>")
		content = "epp('app/" + name + ".epp')"
	}
	if s.chance(15) {
		s.write(at.real+"/"+name, s.plainText(extension))
	}
	s.declare("file", at.path+"/"+name, append([]string{
		"ensure", s.sometimes(80, "file", "file", "present"), "content", content, "source", source, "replace", s.sometimes(8, "false"),
		"force", s.sometimes(4, "true"), "links", s.sometimes(4, "follow"), "noop", s.sometimes(3, "true"),
	}, s.ownership(s.fileMode())...)...)
}

func (s *site) fileWithoutContent(at place) {
	extension := s.extension()
	name := s.name("state") + extension
	s.write(at.real+"/"+name, s.plainText(extension))
	mode := s.pick(s.fileMode(), s.fileMode(), "u=rw,go=r", "o-rwx")
	s.declare("file", at.path+"/"+name, append([]string{"ensure", s.sometimes(75, "file", "present")}, s.ownership(mode)...)...)
}

func (s *site) absentPath(at place) {
	// Steps create files of this name too.
	s.declare("file", at.path+"/default.conf", "ensure", "absent", "force", s.sometimes(30, "true"))
	if s.chance(50) {
		s.declare("file", at.path+"/"+s.name("spool"), append([]string{"ensure", "directory"}, s.ownership(s.directoryMode())...)...)
	}
}

// shared makes a file outside the code's directories.
func (s *site) shared() string {
	name := "/srv/share/" + s.name("blue", "green") + ".conf"
	if !strings.Contains(s.start.String(), "/srv/share\n") {
		s.run("mkdir -p /srv/share")
	}
	s.write(name, s.plainText(".conf"))
	return name
}

func (s *site) symlink(at place) {
	name := s.name("current", "enabled")
	target := s.shared()
	s.shared()
	if s.chance(30) {
		s.run("ln -s %s %s", s.spelling(at.real+"/"+name, target), at.real+"/"+name)
	}
	ensure := "link"
	spelled := s.value(25, s.spelling(at.real+"/"+name, target))
	if s.chance(12) {
		ensure = quote(target)
		spelled = ""
	}
	s.declare("file", at.path+"/"+name, "ensure", ensure, "target", spelled, "replace", s.sometimes(15, "false"),
		"force", s.sometimes(15, "true"), "owner", quote(s.sometimes(10, s.owner())))
}

func (s *site) fileBehindLink(at place) {
	name := s.name("linked") + ".conf"
	s.run("ln -s %s %s", s.spelling(at.real+"/"+name, s.shared()), at.real+"/"+name)
	s.declare("file", at.path+"/"+name, append([]string{
		"ensure", s.sometimes(70, "file", "present"), "links", s.sometimes(80, "follow"), "content", quote(s.sometimes(50, s.plainText(".conf"))),
	}, s.ownership(s.fileMode())...)...)
}

func (s *site) copiedTree(at place) {
	name := s.name("rules")
	s.files[moduleDir+"files/"+name+"/"+s.name("base")+".conf"] = s.plainText(".conf")
	s.files[moduleDir+"files/"+name+"/"+s.sometimes(50, "more/")+s.name("part")+".cfg"] = s.plainText(".cfg")
	s.run("mkdir -p %s/%s", at.real, name)
	s.neighbours(at.real + "/" + name)
	s.recursive(at.path+"/"+name, "puppet:///modules/app/"+name)
}

func (s *site) localCopy(at place) {
	original := s.shared()
	var require string
	if s.chance(40) {
		s.declare("file", original, "content", quote(s.plainText(".conf")))
		require = fileRef(original)
	}
	s.declare("file", at.path+"/"+s.name("copy")+".conf", append([]string{
		"ensure", "file", "source", quote(s.sometimes(30, "file://") + original), "require", require,
	}, s.ownership(s.fileMode())...)...)
}

func (s *site) tidy(at place) {
	dir := "/srv/" + s.name("spool")
	s.run("mkdir -p %s", dir)
	s.neighbours(dir)
	s.declare("tidy", dir, "matches", s.pick("'*.conf'", "['new*', '*.cfg']"), "recurse", s.pick("true", "1"), "require", at.require)
}

// edited makes a file for resources that edit parts of it. It returns its path, and what they have to require.
func (s *site) edited(at place, name, text string) (spelled, require string) {
	spelled = at.path + "/" + name
	s.write(at.real+"/"+name, text)
	if !at.purged && s.chance(75) {
		return spelled, at.require
	}
	s.declare("file", spelled, append([]string{"ensure", "file"}, s.ownership(s.fileMode())...)...)
	return spelled, fileRef(spelled)
}

func (s *site) fileLines(at place) {
	extension := s.pick(".conf", ".cfg", ".env")
	separator := separators[extension]
	first := s.settingName()
	name, require := s.edited(at, s.name("vendor")+extension, first+separator+s.settingValue()+"\n"+s.plainText(extension))
	for _, setting := range []string{first, s.settingName()}[s.IntN(2):] {
		var after string
		if setting != first {
			after = s.sometimes(15, "^"+first)
		}
		line := quote(setting + separator + s.settingValue())
		if s.chance(30) {
			s.parameter(setting, s.settingValue())
			line = `"` + setting + separator + "${" + setting + `}"`
		}
		s.declare("file_line", setting, "ensure", s.sometimes(8, "absent"), "path", quote(name), "line", line,
			"match", quote(s.sometimes(70, "^"+setting+separator[:1])), "after", quote(after), "replace", s.sometimes(5, "false"),
			"noop", s.sometimes(2, "true"), "require", require)
	}
}

func (s *site) iniSettings(at place) {
	name, require := s.edited(at, s.name("vendor")+".ini", "[main]\nthreads = 4\n"+s.plainText(".ini"))
	for _, setting := range []string{"threads", s.settingName()}[s.IntN(2):] {
		s.declare("ini_setting", s.name("setting"), "ensure", s.pick("present", "present", "present", "present", "present", "absent"),
			"path", quote(name), "section", quote(s.pick("main", "main", "main", "tuning")), "setting", quote(setting),
			"value", s.value(40, s.settingValue()), "require", require)
	}
}

func (s *site) concat(at place) {
	name := at.path + "/" + s.name("joined") + ".cfg"
	s.declare("concat", name, append([]string{"replace", s.sometimes(6, "false"), "require", at.require}, s.ownership(s.fileMode())...)...)
	for range 2 {
		s.declare("concat::fragment", s.name("fragment"), "target", quote(name), "content", s.value(20, s.plainText(".cfg")),
			"order", quote(s.sometimes(80, "01", "20", "50")))
	}
}

func (s *site) hosts(place) {
	for range 1 + s.IntN(2) {
		name := s.name("db", "queue")
		s.declare("host", name+".example.com", "ip", s.value(40, s.address()), "host_aliases", s.sometimes(40, "['"+name+"']"))
	}
}

func (s *site) authorizedKeys(at place) {
	dir := "/srv/" + s.name("ssh")
	s.run("mkdir -p %s", dir)
	s.write(dir+"/authorized_keys", "ssh-ed25519 "+s.publicKey()+" "+s.name("vendor")+"\n")
	s.run("chmod 0600 %s/authorized_keys", dir)
	for range 1 + s.IntN(2) {
		s.declare("ssh_authorized_key", s.name("alice", "bob"), "ensure", "present", "user", "'root'", "type", "'ssh-ed25519'",
			"key", s.value(30, s.publicKey()), "target", quote(dir+"/authorized_keys"), "require", at.require)
	}
}

func (s *site) mailAliases(place) {
	s.declare("mailalias", s.name("alerts"), "ensure", "present", "recipient", s.value(50, s.name("oncall")+"@example.com"),
		"target", quote(s.sometimes(50, aliasesFile)))
}

func (s *site) augeas(at place) {
	setting := s.settingName()
	name, require := s.edited(at, s.name("vendor")+".env", s.plainText(".env"))
	s.parameter(setting, s.settingValue())
	s.declare("augeas", setting, "incl", quote(name), "lens", "'Shellvars.lns'", "changes", `"set `+setting+" ${"+setting+`}"`,
		"require", require)
}

func (s *site) tunables(at place) {
	name, require := s.edited(at, s.name("tunables")+".cfg", s.plainText(".cfg"))
	for range 1 + s.IntN(2) {
		s.declare("tunable", s.settingName(), "ensure", "present", "store", quote(name), "value", s.value(50, s.settingValue()),
			"require", require)
	}
}

func (s *site) daemonConfig(place) {
	if !s.hasDaemon {
		s.hasDaemon = true
		s.run("mkdir -p %s", path.Dir(daemonFile))
		s.write(daemonFile, "[main]\n"+s.plainText(".conf"))
	}
	s.declare("daemon_config", s.pick("main", "pool")+"/"+s.settingName(), "ensure", "present", "value", s.value(50, s.settingValue()))
}

func (s *site) accounts(place) {
	if s.hasUser {
		return
	}
	s.hasUser = true
	s.declare("group", "deploy", "ensure", "present", "gid", "1900")
	s.declare("user", "deploy", "ensure", "present", "uid", "1900", "gid", "'deploy'", "shell", s.value(40, s.sometimes(70, "/bin/bash")),
		"groups", s.sometimes(60, "['ops']"), "membership", s.sometimes(30, "inclusive"), "comment", quote(s.sometimes(40, "Deploys")))
}
