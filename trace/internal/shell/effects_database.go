package shell

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// passingSQL matches the statements that read, or that change nothing which lasts.
	passingSQL = regexp.MustCompile(`(?i)^(?:(?:select|show|describe|desc|explain|use|table|begin|start\s+transaction|commit|rollback|` +
		`flush|analyze|vacuum|checkpoint|kill|help|status|quit|exit)\b|\\[cdlqxG])`)
	sessionSQL  = regexp.MustCompile(`(?i)^set\s`)
	serverSQL   = regexp.MustCompile(`(?i)\b(?:global|persist|persist_only|password|default\s+role)\b`)
	sqlComment  = regexp.MustCompile(`(?m)^\s*(?:--|#).*$`)
	sqlCommand  = regexp.MustCompile(`(?m)^\s*\\.*$`)
	sqlPassword = regexp.MustCompile(`(?i)\b(?:by|password)\s+'[^']*'`)
	sqlKeyword  = isAmong(`create alter drop grant revoke set global persist system user role database schema if not exists on to from with
		identified privileges option character collate default owner`)
	sqlVerb = isAmong("create alter drop grant revoke set insert update delete truncate rename replace call")
)

// sqlEffects is for a client that takes statements by this option, or else from its input or the operator.
func sqlEffects(letter, long string) func(invocation) []Effect {
	// Only options that take no value can share a dash with it.
	short := regexp.MustCompile(`^-[ABNEXnqrstvx]*` + letter + `(?s:(.*))$`)
	return func(c invocation) []Effect {
		if c.has("-V -l --list") {
			return nil
		}
		var scripts []string
		for i, arg := range c.args {
			joined, isLong := strings.CutPrefix(arg, long)
			parts := short.FindStringSubmatch(arg)
			switch {
			case isLong && joined != "":
				scripts = append(scripts, strings.TrimPrefix(joined, "="))
			case parts != nil && parts[1] != "":
				scripts = append(scripts, parts[1])
			case (isLong || parts != nil) && i+1 < len(c.args):
				scripts = append(scripts, c.args[i+1])
			}
		}
		if scripts == nil {
			scripts = []string{c.input.textOrUnknown()}
		}
		return statementEffects(c.program, strings.Join(scripts, ";"))
	}
}

func statementEffects(program, script string) (effects []Effect) {
	script = sqlCommand.ReplaceAllString(sqlComment.ReplaceAllString(script, ""), "$0;")
	for statement := range strings.SplitSeq(sqlPassword.ReplaceAllString(script, ""), ";") {
		statement = strings.TrimSpace(statement)
		words := Tokens(statement)
		if len(words) == 0 || passingSQL.MatchString(statement) || sessionSQL.MatchString(statement) && !serverSQL.MatchString(statement) {
			continue
		}
		call := program
		if sqlVerb(words[0]) {
			call += " " + strings.ToUpper(words[0]) + " ..."
		}
		effects = append(effects, Effect{Call: call, Subject: database, Words: slices.DeleteFunc(words, sqlKeyword)})
	}
	return effects
}

// databaseTool is for a program whose last operand names what it makes or drops.
func databaseTool(c invocation) []Effect {
	if len(c.operands) == 0 {
		return []Effect{{Call: c.program, Subject: database}}
	}
	return []Effect{{Call: c.program, Subject: database, Words: Tokens(c.operands[len(c.operands)-1])}}
}

func mysqladminEffects(c invocation) []Effect {
	switch {
	case c.has("create drop"):
		return databaseTool(c)
	case c.has("password"):
		return []Effect{{Call: c.program + " password", Subject: database}}
	}
	return nil
}

// Redis respells a value when it saves its configuration, so only the setting's name is looked for.
func redisEffects(c invocation) []Effect {
	for i := 0; i+2 < len(c.args); i++ {
		if strings.EqualFold(c.args[i], "config") && strings.EqualFold(c.args[i+1], "set") {
			name := Tokens(c.args[i+2])
			return []Effect{{Call: c.program + " config set " + strings.Join(name, " "), Subject: database, Words: name}}
		}
	}
	return nil
}
