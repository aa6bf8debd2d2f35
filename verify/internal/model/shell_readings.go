package model

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"repair/verify/internal/lang"
)

// reading is the output of a command that prints one value of the machine which is in no file.
type reading struct {
	cell  *lang.Expr
	print func(value string) string
}

// gaugeValue is a value that such a cell may hold.
func (b *builder) gaugeValue(cell *lang.Expr, text string) *lang.Expr {
	text = singleSpaced(text)
	if !slices.Contains(b.gauges[cell], text) {
		b.gauges[cell] = append(b.gauges[cell], text)
		b.dirty = true
	}
	return b.setting("=" + text)
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func (b *builder) kernelSetting(key string) *lang.Expr {
	return b.cell("other", kernelSettingPrefix+strings.ReplaceAll(key, "/", "."), "value", anyValue)
}

const kernelSettingPrefix = "the kernel setting "

func (b *builder) alternative(name string) *lang.Expr {
	return b.cell("other", "the alternative "+name, "value", anyValue)
}

// asTheKernelPrints puts tabs between several numbers.
func asTheKernelPrints(value string) string {
	if strings.Trim(value, "0123456789- ") == "" {
		return strings.ReplaceAll(value, " ", "\t")
	}
	return value
}

// reading returns nil for any other command.
func (c *call) reading() *reading {
	switch args := c.args; {
	case c.name == "sysctl" && len(args) == 2 && args[0] == "-n":
		return &reading{c.kernelSetting(args[1]), asTheKernelPrints}
	case c.name == "sysctl" && len(args) == 1 && !strings.ContainsAny(args[0], "=") && !strings.HasPrefix(args[0], "-"):
		return &reading{c.kernelSetting(args[0]), func(value string) string { return args[0] + " = " + asTheKernelPrints(value) }}
	case c.name == "cat" && len(args) == 1 && strings.HasPrefix(args[0], "/proc/sys/"):
		return &reading{c.kernelSetting(strings.TrimPrefix(args[0], "/proc/sys/")), asTheKernelPrints}
	case c.name == "update-alternatives" && len(args) == 2 && args[0] == "--query":
		return &reading{c.alternative(args[1]), func(value string) string { return "Value: " + value }}
	case c.name == "readlink" && len(args) == 1 && path.Dir(args[0]) == "/etc/alternatives":
		return &reading{c.alternative(path.Base(args[0])), func(value string) string { return value }}
	}
	return nil
}

// prints is whether a reading's output passes a test.
func (b *builder) prints(read *reading, passes func(output string) bool) *lang.Expr {
	b.assume("A guard that reads a kernel setting or an alternative matches only values that the catalog names.")
	holds := lang.False
	for _, value := range b.gauges[read.cell] {
		if passes(read.print(value)) {
			holds = lang.Or(holds, lang.Eq(read.cell, b.gaugeValue(read.cell, value)))
		}
	}
	return holds
}

func (c *call) grepOf(read *reading) *lang.Expr {
	compiled := c.grepPattern(0)
	if compiled == nil {
		return lang.True
	}
	// Of the other lines of --query, nothing is known.
	if strings.HasPrefix(read.print(""), "Value: ") && !strings.Contains(c.operands[0], "Value") {
		c.refuse("this output of update-alternatives is not modelled")
	}
	return c.prints(read, compiled.matches)
}

// comparedReading translates `test "$(READING)" = TEXT`. It is nil for any other command.
func (sh *shell) comparedReading(stmt *syntax.Stmt) *lang.Expr {
	expr, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(expr.Args) < 4 || len(expr.Args[1].Parts) != 1 {
		return nil
	}
	program, operator := sh.program(expr.Args[0].Lit()), expr.Args[2].Lit()
	isTest := program == "test" && len(expr.Args) == 4 || program == "[" && len(expr.Args) == 5
	quoted, isQuoted := expr.Args[1].Parts[0].(*syntax.DblQuoted)
	if !isTest || !isQuoted || len(quoted.Parts) != 1 || operator != "=" && operator != "!=" {
		return nil
	}
	inner, isCommand := quoted.Parts[0].(*syntax.CmdSubst)
	if !isCommand || len(inner.Stmts) != 1 || !sh.onlyDiscards(inner.Stmts[0]) {
		return nil
	}
	read := sh.callOf(inner.Stmts[0]).reading()
	if read == nil || read.print("") != "" {
		return nil
	}
	wanted := sh.unquote(expr.Args[3])
	sh.gaugeValue(read.cell, wanted)
	return sh.prints(read, func(output string) bool { return (output == wanted) == (operator == "=") })
}

func sysctl(c *call) action {
	if slices.Equal(c.args, []string{"--system"}) {
		return action{steps: c.loadKernelSettings(c.managedIn("/etc/sysctl.d", "/etc/sysctl.conf")...)}
	}
	c.options("wpeq", "")
	switch {
	case c.has("p") && len(c.operands) == 0:
		return action{steps: c.loadKernelSettings("/etc/sysctl.conf")}
	case c.has("p"):
		return action{steps: c.loadKernelSettings(c.operands...)}
	}
	c.assume("The kernel takes each value that sysctl gives it, and keeps it as it was written.")
	return action{steps: c.each(c.operands, func(setting string) step {
		key, value, isAssignment := strings.Cut(setting, "=")
		if !isAssignment {
			c.refuse("this form of sysctl is not modelled")
		}
		cell := c.kernelSetting(strings.TrimSpace(key))
		return step{effect: lang.Set(cell, c.gaugeValue(cell, value))}
	})}
}

// managedIn lists the files that the catalog keeps at or below some paths.
func (b *builder) managedIn(places ...string) (files []string) {
	for _, place := range places {
		from := len(files)
		for _, r := range b.writers {
			if isWithin(r.Writes, place) && !slices.Contains(files, r.Writes) {
				files = append(files, r.Writes)
			}
		}
		slices.Sort(files[from:])
	}
	return files
}

func (c *call) loadKernelSettings(files ...string) (steps []step) {
	for _, file := range files {
		p := c.resolved(file)
		var loads []*lang.Stmt
		for _, key := range c.kernelKeysIn(p.name) {
			wanted := iniEntry("", key)
			wanted.value = singleSpaced
			held := c.entryCell(p.node, c.track(p.node, wanted))
			loads = append(loads, lang.If(lang.Has(held), lang.Set(c.kernelSetting(key), held)))
		}
		if c.has("p") {
			steps = append(steps, step{c.needFile(p), lang.Do(loads...)})
		} else {
			steps = append(steps, step{effect: lang.Do(loads...)})
		}
	}
	return steps
}

// kernelKeysIn lists the keys of a file whose text the catalog gives, and for any other those that a command sets or reads.
func (b *builder) kernelKeysIn(file string) (keys []string) {
	if text := knownText(b.byName[[2]string{"File", file}]); text != "" {
		settings := parseINI(text)
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			keys = append(keys, strings.TrimPrefix(key, iniKey("", "")))
			b.gaugeValue(b.kernelSetting(keys[len(keys)-1]), settings[key])
		}
		return keys
	}
	for cell := range b.gauges {
		if key, isKernels := strings.CutPrefix(b.World.Of(cell).Name, kernelSettingPrefix); isKernels {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func updateAlternatives(c *call) action {
	args := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return arg == "--force" || arg == "--quiet" })
	if len(args) != 3 || args[0] != "--set" {
		c.refuse("only --set and --query of update-alternatives are modelled")
		return action{}
	}
	cell := c.alternative(args[1])
	return action{steps: []step{{c.needAny(args[2:], args[2], "does not exist"), lang.Set(cell, c.gaugeValue(cell, args[2]))}}}
}
