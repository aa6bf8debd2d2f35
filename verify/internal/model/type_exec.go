package model

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"repair/internal/value"
	"repair/verify/internal/lang"
)

func init() { register("Exec", rankCommand, execModel) }

// commandLines lists the commands of a parameter. One that is an array of words is quoted for the shell.
func commandLines(v any, wordsAtTop bool) []string {
	items, isArray := v.([]any)
	switch {
	case v == nil:
		return nil
	case !isArray:
		return []string{value.Text(v)}
	case wordsAtTop:
		words := value.Texts(v)
		for i, word := range words {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		return []string{strings.Join(words, " ")}
	}
	var lines []string
	for _, item := range items {
		lines = append(lines, commandLines(item, true)...)
	}
	return lines
}

func execModel(b *builder, r *Resource) *lang.Stmt {
	refreshOnly := r.Flag("refreshonly", false)
	if refreshOnly && len(b.senders[r]) == 0 {
		return nil
	}
	command := r.Title
	if given := commandLines(r.Param("command"), true); given != nil {
		command = given[0]
	}
	sh := b.newShell(r)
	checks := slices.Concat(commandLines(r.Param("onlyif"), false), commandLines(r.Param("unless"), false))
	due, unclear := sh.due(r)
	setUp := lang.Do(b.needAccount("user", r.Text("user")), b.needAccount("group", r.Text("group")))
	if cwd := r.Text("cwd"); cwd != "" {
		setUp = lang.Do(setUp, b.needDirectory(b.at(cwd)))
	}
	learned := ""
	if b.Script != nil {
		learned = b.Script(r.Resource)
	}
	tolerant := slices.ContainsFunc(r.Texts("returns"), func(code string) bool { return code != "0" })
	run := func(line string) *lang.Stmt {
		effect, err := sh.run(cmp.Or(learned, line), tolerant && learned == "")
		unclear = cmp.Or(unclear, err)
		if err != nil {
			effect = nil
		}
		return lang.Do(setUp, sh.needFirstProgram(line), effect)
	}
	first := run(command)
	again := first
	if r.Param("refresh") != nil {
		again = run(r.Text("refresh"))
	}
	if unclear != nil {
		isGuardKnown := due != nil
		if !isGuardKnown {
			due = lang.And(sh.uncreated(r), lang.Not(b.heldBack(r)))
		}
		b.opaque(unclear.Error(), slices.Concat([]string{command, r.Text("refresh")}, checks, r.Texts("creates"), r.scripts)...)
		// To run a program is not to change it.
		isRun := func(name string) bool {
			program, arguments, _ := strings.Cut(command, " ")
			return name == canonical(program) && !slices.Contains(pathsIn(arguments+" "+strings.Join(r.scripts, " ")), name)
		}
		r.Names = slices.DeleteFunc(r.Names, func(name string) bool { return b.isProgram(name) || isRun(name) })
		isSettled := isGuardKnown && (len(checks) == 0 && r.Param("creates") == nil || sh.leavesWhatItCreates(r, command))
		r.Doubtful = !refreshOnly && !isSettled
		first = lang.Do(setUp, sh.needFirstProgram(command), sh.makeWhatItCreates(r))
		again = first
		if r.Doubtful {
			acted := b.runCell("has acted", r.Ref(), nothing)
			r.Acted = lang.Has(acted)
			first = lang.Do(first, lang.Set(acted, present))
		}
	}
	var checking *lang.Stmt
	if len(checks) > 0 {
		checking = lang.If(sh.uncreated(r), setUp, sh.needFirstProgram(checks[0]))
	}
	var body *lang.Stmt
	if !refreshOnly {
		body = lang.Do(checking, lang.Correct(lang.Not(due), first))
	}
	return lang.Do(body, b.onRefresh(checking, lang.If(due, again)))
}

// heldBack is whether a guard without a model keeps an exec from running.
func (b *builder) heldBack(r *Resource) *lang.Expr {
	held := b.cell("other", "the guard of "+r.Ref(), "holds it back", yesOrNo)
	cell := b.World.Of(held)
	cell.Guess = true
	cell.Other = lang.Present
	return lang.Has(held)
}

func (sh *shell) makeWhatItCreates(r *Resource) *lang.Stmt {
	creates := r.Texts("creates")
	if len(creates) != 1 {
		return nil
	}
	sh.assume("A command whose effect is not modelled makes the path that its `creates` names.")
	p := sh.at(creates[0])
	if p.kinds[lang.Directory] || sh.isKnownDirectory(p.name) {
		return sh.makeDirectories(p, sh.by)
	}
	content := sh.withheld("made by "+r.Ref(), "as "+r.Ref()+" makes it", true)
	return lang.Do(sh.makeDirectories(p.up(), sh.by), lang.If(lang.Not(sh.exists(p)), sh.become(p, lang.File, sh.by), sh.write(p, content)))
}

// uncreated is whether all paths of `creates` are missing.
func (sh *shell) uncreated(r *Resource) *lang.Expr {
	missing := lang.True
	for _, name := range r.Texts("creates") {
		missing = lang.And(missing, lang.Not(sh.following(sh.at(name), sh.exists)))
	}
	return missing
}

// due is whether an exec's guards let it run.
func (sh *shell) due(r *Resource) (*lang.Expr, error) {
	due := sh.uncreated(r)
	for _, param := range []string{"onlyif", "unless"} {
		for _, line := range commandLines(r.Param(param), false) {
			passes, err := sh.check(line)
			if err != nil && sh.Guard != nil && sh.Guard(r.Resource) != "" {
				passes, err = sh.check(sh.Guard(r.Resource))
				if err != nil {
					return nil, err
				}
				return lang.And(sh.uncreated(r), passes), nil
			} else if err != nil {
				return nil, unsupported("in its " + param + ", " + err.Error())
			}
			if param == "unless" {
				passes = lang.Not(passes)
			}
			due = lang.And(due, passes)
		}
	}
	return due, nil
}

func (b *builder) newShell(r *Resource) *shell {
	umask, err := strconv.ParseUint(r.Text("umask"), 8, 9)
	if err != nil {
		umask = 0o022
	}
	user := b.accountName("user", cmp.Or(r.Text("user"), "root"))
	sh := &shell{
		builder: b, user: user, cwd: r.Text("cwd"), by: b.as(user, uint32(umask)), path: strings.Split(strings.Join(r.Texts("path"), ":"), ":"),
	}
	if group := r.Text("group"); group != "" {
		sh.by.group = b.word(b.accountName("group", group))
	}
	return sh
}

func (sh *shell) needFirstProgram(line string) *lang.Stmt {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	return sh.needProgram(strings.Trim(words[0], `"'`), sh.path)
}

// needProgram fails where the catalog installs a program and has not done so yet.
func (b *builder) needProgram(program string, searched []string) *lang.Stmt {
	candidates := []string{program}
	if !path.IsAbs(program) {
		if _, modelled := commands[program]; modelled || tests[program] != nil || !plainWord(program) {
			return nil
		}
		candidates = nil
		for _, dir := range searched {
			if path.IsAbs(dir) {
				candidates = append(candidates, path.Join(dir, program))
			}
		}
	} else if !plainWord(program) {
		return nil
	}
	return b.needAny(candidates, "the command "+program, "is not found")
}

func plainWord(word string) bool { return !strings.ContainsAny(word, "$`=*?<>|&;(){}") }

func (b *builder) isProgram(name string) bool { return strings.HasSuffix(path.Dir(name), "bin") }

// installScripts is what has been learned of a package's scripts, if anything.
func (b *builder) installScripts(r *Resource) *lang.Stmt {
	if b.Script == nil {
		return nil
	}
	script := b.Script(r.Resource)
	if script == "" {
		return nil
	}
	effect, err := b.newShell(r).run(script, false)
	if err != nil {
		return b.opaque("in what stands for its install scripts, " + err.Error())
	}
	return effect
}
