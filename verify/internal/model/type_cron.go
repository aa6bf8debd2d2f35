package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Cron", rankEntry, cronModel) }

const cronMarker = "# Puppet Name: "

var crontabFormat = &format{name: "job", parse: func(text string) map[string]string {
	jobs, name := map[string]string{}, ""
	for line := range strings.Lines(text) {
		if marked, ok := strings.CutPrefix(line, cronMarker); ok {
			name = strings.TrimSpace(marked)
		} else if fields := strings.Fields(line); len(fields) > 1 && line[0] != '#' && !strings.Contains(fields[0], "=") {
			jobs[name] = strings.Join(fields, " ")
			name = ""
		}
	}
	return jobs
}}

func (b *builder) crontab(user string) string {
	if b.RedHat {
		return "/var/spool/cron/" + user
	}
	return "/var/spool/cron/crontabs/" + user
}

func cronModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("The crontab command is there, or the run installs it: Puppet puts off a job until then.")
	user := cmp.Or(r.Text("target"), r.Text("user"), "root")
	schedule := []string{"@" + r.Text("special")}
	if r.Param("special") == nil {
		schedule = nil
		for _, field := range []string{"minute", "hour", "monthday", "month", "weekday"} {
			schedule = append(schedule, cmp.Or(strings.Join(r.Texts(field), ","), "*"))
		}
	}
	e := recordEntry(crontabFormat, name(r.Resource))
	e.header = cronMarker + e.key + "\n"
	line := recordLine(r, append(schedule, strings.ReplaceAll(r.Text("command"), "\n", " "))...)
	writeTo := func(owner string) *lang.Stmt {
		p := b.at(b.crontab(owner))
		open := lang.If(lang.Not(b.exists(p)), b.makeDirectories(p.up(), b.root()), b.become(p, lang.File, creator{
			owner: b.word(owner), group: b.word("crontab"), umask: 0o077,
		}))
		return b.keepEntry(p, e, line, lang.Shared("open the crontab", owner, b.needAccount("user", owner),
			lang.Need(lang.Not(b.isDirectory(p)), p.name, "is a directory"), open))
	}
	late := b.crontabComesLate()
	if r.Param("target") != nil || user == "root" || late == lang.False {
		return writeTo(user)
	}
	return lang.IfElse(late, writeTo("root"), writeTo(user))
}

// crontabComesLate is whether the run began without the crontab command, so that Puppet could not work out a job's default target.
func (b *builder) crontabComesLate() *lang.Expr {
	command := b.at("/usr/bin/crontab")
	for _, p := range b.software.all {
		if p.declared == nil || p.ships[command.node] == lang.Nothing || b.knownInstalled(p.name) {
			continue
		}
		late := b.runCell("is missing as the run begins", "the crontab command", lang.Flag(lang.Not(lang.Has(b.software.installed(p)))))
		cell := b.World.Of(late)
		cell.Cause = "the run that installs cron puts each job that has a user but no target in root's crontab"
		cell.Remedy = "Set target to the job's user."
		return lang.Has(late)
	}
	return lang.False
}
