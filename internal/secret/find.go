// Package secret finds passwords, tokens and private keys in text, and hides them.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// span is a range of bytes; end is exclusive.
type span struct{ start, end int }

const secretWords = `pass(?:word|wd|phrase)?|pwd|pw|secrets?|token|credentials?|psk|community|masterauth|` +
	`(?:api|access|secret|private|auth|license|encryption|signing|shared|account|client|master|app)[_-]?key|secret_key_base|preshared_key|` +
	`password[_-]?(?:hash|sha2|sha256)|secret[_-]?id`

var (
	// A setting's name has to end in the word, which spares PasswordAuthentication, password_file and server_tokens.
	wholeName = lazy(`(?i)(?:` + secretWords + `)$`)
	// These name a secret only where the value is long and random.
	weakName   = lazy(`(?i)(?:[_.-]key|salt|pepper)$`)
	publicName = lazy(`(?i)pub|gpg|pgp|apt|repo|ssh|host|site`)
	longRandom = lazy(`^[\w+=-][\w+/=-]{11,}$`)
	// These end in a secret word by chance.
	innocentName = lazy(`(?i)(?:^|[_.-])(?:nopasswd|(?:by|com|sur|over|tres|first_|one_|two_|multi_?)pass|oldpwd|` +
		`(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_?pass|askpass|no[_-]?password|use_(?:first|mapped)_pass|try_first_pass)$`)
	separator = lazy(`^(?:\\?["'])?\]?(?:[ \t]*(=>|:=|=|:|,)[ \t]*|[ \t]+|(>))`)
	reference = lazy(`^(?:[/~]|\.\.?/|\$[{(]|\$\d$|\$[A-Za-z_]+/|\d+/(?:tcp|udp)$|%[{(]|\{\{|<|\.[*+]|\\[(1-9]|[\[{(|>]|` +
		"`" + `|(?:https?|file|puppet)://|ENC\[|Sensitive\b|lookup\(|ssh-|ecdsa-|pam_|[*x]+$)`)
	netrcLogin = lazy(`^[^#]*\blogin \S+ +$`)
	// expression starts a call, or a part of a variable, in Puppet's language.
	expression  = lazy(`^(?:[A-Za-z][\w:]*\(|\$[a-z_:][\w:]*[.\[])`)
	blockScalar = lazy(`^[|>][+-]?$`)
	// nextOption ends a value in a list such as a mount's options, a query or a printf format.
	nextOption = lazy(`[,&;][\w.-]+=|\\n`)
	keywords   = strings.Fields(`yes no true false on off none null nil undef all any required requisite sufficient optional include
		substack files compat systemd sss ldap nis db md5 sha256 sha512 yescrypt scram-sha-256 prompt ask auto default enabled disabled
		always never string hash absent present`)

	// In each of these, the last group that matched is the secret.
	shapes = []shape{
		newShape("-----begin", `(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|\z)`),
		// The same in base64.
		newShape("ls0tls1crudjti", `LS0tLS1CRUdJTi[\w+/]{0,16}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[\w+/]*`+
			`(?:\r?\n[ \t]*[\w+/]{16,})*(?:\r?\n[ \t]*[\w+/]*=)?=*`),
		// A number and a slash after the colon are a port and a path.
		newShape("@", `://[^\s/:@'"<]*:((?:\d*[^\d\s/'"$%{<]|%[0-9A-F]{2})[^\s'"]*|\d+)@[\w\[]`),
		newShape("@", `://([\w-]*(?:\d[A-Za-z]|[A-Za-z]\d[\w-]*[A-Za-z])[\w-]{6,})@[\w\[]`),
		newShape("createuser", `(?im)^[ \t]*createUser\b.*? (?:MD5|SHA[\d-]*) +"?([^\s"]+)`),
		newShape("createuser", `(?im)^[ \t]*createUser\b.* (?:DES|AES[\d-]*) +"?([^\s"]+)`),
		newShape("bearer authorization", `(?i)\b(?:bearer|authorization["']?[: ]+["']?(?:basic|token))[ \t]+([\w.~+/-]{12,}=*)`),
		newShape("$1$ $2 $5$ $6$ $7$ $y$ $gy$ $apr1$ $argon2", `\$(?:1|2[abxy]|5|6|7|y|gy|apr1|argon2i?d?)\$[\w./$=,+-]{16,}`),
		newShape("{sha {ssha", `\{S?SHA\d*\}[\w+/]{20,}=*`),
		newShape("akia asia", `\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`),
		newShape("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox k_live_ k_test_ hvs. hvb. aiza age-secret",
			`\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|hv[sb]\.|AIza|AGE-SECRET-KEY-)[\w-]{16,}`),
		newShape(".eyj", `\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`),
		newShape("hooks.slack", `hooks\.slack\.com/services/([\w/]{20,})`),
		newShape("identified", `(?i)\bidentified (?:with \w+ )?by \\?['"]([^'"\\]+)`),
		newShape("stats", `(?m)^[ \t]*stats auth [^\s:]+:(\S+)`),
	}
	commandShapes = []shape{
		newShape("mysql mariadb", `\b(?:mysql\w*|mariadb[\w-]*)\b[^|;&\n]*? -p`+shellWord),
		newShape("sshpass useradd usermod groupadd mongo docker",
			`\b(?:sshpass|useradd|usermod|groupadd|mongo(?:sh)?|docker login)\b[^|;&\n]*? -p ?`+shellWord),
		newShape("redis-cli", `\bredis-cli\b[^|;&\n]*? -a `+shellWord),
		newShape("ldap", `\bldap\w+\b[^|;&\n]*? -w ?`+shellWord),
		newShape("curl wget", `\b(?:curl|wget)\b[^|;&\n]*? (?:-u ?|--user[ =])['"]?[^\s:]+:([^\s'"]+)`),
		newShape("htpasswd", `\bhtpasswd +-\w*b\w* [^|;&\n]* `+shellWord),
		newShape("chpasswd", `\b(?:echo|printf) +(?:-\w+ +)?['"]?[\w.-]+:([^|\n]+?)['"]? *\|[^|\n]*\bchpasswd\b`),
		newShape("chpasswd", `\bchpasswd\b[^|;&\n]*<<(?:<|[^\n]*\n) *['"]?[\w.-]+:([^\s'"]+)`),
		newShape("passw sudo", `\b(?:echo|printf) +(?:-\w+ +)?`+shellWord+` *\|[^|\n]*(?:\b(?:smb)?passwd\b|--password-stdin|\bsudo -S)`),
		newShape("passwd", `\b(?:openssl passwd|mkpasswd)\b(?: +-\S+)* +`+shellWord),
		newShape("rabbitmqctl", `\brabbitmqctl +(?:add_user|change_password) +\S+ +`+shellWord),
		newShape("eyaml", `\beyaml +encrypt\b[^|;&\n]*? -s +`+shellWord),
	}
)

const shellWord = `(?:'([^']+)'|"([^"$][^"]*)"|([^\s'"$|;&)-][^\s|;&)]*))`

// shape is a pattern, with words in lower case of which any match holds one: looking for those is far quicker.
type shape struct {
	hints   []string
	pattern func() *regexp.Regexp
}

func newShape(hints, pattern string) shape { return shape{strings.Fields(hints), lazy(pattern)} }

// lazy keeps the patterns from slowing every start of the program.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var nameEndings = strings.Fields(`pass word wd phrase pw secret secrets token credential credentials psk community auth key base hash
	sha2 sha256 id`)

// IsName reports whether a setting, fact or parameter of this name holds a secret.
func IsName(name string) bool {
	// The pattern is slow, and most names end otherwise.
	lower := lowerASCII(name)
	if !slices.ContainsFunc(nameEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) }) {
		return false
	}
	return wholeName().MatchString(name) && !innocentName().MatchString(name) && name != "PWD"
}

func isWeakSecret(name, value string) bool {
	if len(value) < minDistinctiveLength || !longRandom().MatchString(value) || !weakName().MatchString(name) ||
		publicName().MatchString(name) ||
		strings.HasPrefix(value, "AAAA") {
		return false
	}
	return looksRandom(value) && lowerASCII(value) != value || len(value) >= 32 && strings.Trim(value, "0123456789abcdef") == ""
}

// find returns where text holds secrets. The spans may overlap.
func find(text string, command bool) []span {
	lower := lowerASCII(text)
	spans := slices.Concat(match(shapes, text, lower), findTokens(text, lower), findStructured(text, lower))
	if command {
		spans = append(spans, match(commandShapes, text, lower)...)
	}
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && (isWordByte(text[end]) || strings.IndexByte("_.-", text[end]) >= 0) {
			end++
		}
		if hasAny(lower[start:end], nameHints) && (IsName(text[start:end]) || hasWeakEnding(lower[start:end])) {
			if value, found := settingValue(text, span{start, end}, command); found {
				spans = append(spans, value)
			}
		}
		start = end
	}
	return spans
}

func hasWeakEnding(name string) bool {
	return strings.HasSuffix(name, "key") || strings.HasSuffix(name, "salt") || strings.HasSuffix(name, "pepper")
}

var nameHints = strings.Fields("pass pw secret token credential psk community auth key salt pepper")

func hasAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if b >= 'A' && b <= 'Z' {
			lower[i] = b + 'a' - 'A'
		}
	}
	return string(lower)
}

func match(shapes []shape, text, lower string) []span {
	var spans []span
	for _, s := range shapes {
		if !hasAny(lower, s.hints) {
			continue
		}
		for _, groups := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			last := len(groups) - 2
			for groups[last] < 0 {
				last -= 2
			}
			spans = append(spans, span{groups[last], groups[last+1]})
		}
	}
	return spans
}

// maxNearbyBytes bounds how far from a name its line is read, so that one very long line costs no more than many short ones.
const maxNearbyBytes = 4096

// settingValue finds the value that follows a secret's name, as in `password = x`, `"token": "x"` or `--pass x`.
func settingValue(text string, at span, command bool) (span, bool) {
	name := text[at.start:at.end]
	before := text[max(0, at.start-maxNearbyBytes):at.start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	rest, _, _ := strings.Cut(text[at.end:min(len(text), at.end+maxNearbyBytes)], "\n")
	parts := separator().FindStringSubmatch(rest)
	if parts == nil {
		return span{}, false
	}
	sign := parts[1] + parts[2]
	opensLine := strings.Trim(before, " \t#;-+\"'\ufeff") == ""
	start := at.end + len(parts[0])
	rest = strings.TrimRight(rest[len(parts[0]):], " \t\r")

	value, offset, quoted := cutValue(rest, sign, opensLine && !command && sign != "" && !strings.ContainsAny(before, `#"'`))
	var plausible bool
	switch {
	case !IsName(name):
		plausible = isWeakSecret(name, value)
	case sign == ":" && opensLine && blockScalar().MatchString(rest):
		return indentedBelow(text, start, len(before))
	case sign == ">":
		plausible = strings.HasSuffix(before, "<")
	case sign == ",":
		plausible = quoted && strings.HasSuffix(strings.TrimRight(before, `"'`), "(")
	case strings.HasSuffix(before, "/") && sign != "=":
		// The name ends a path, as in /etc/passwd.
		plausible = command && before != "/" && name != "passwd" && looksRandom(value) && !strings.Contains(value, ":")
	case sign == "=>" && !quoted && expression().MatchString(rest):
	case quoted, sign == "=", sign == "=>", sign == ":=":
		plausible = true
	case sign == ":":
		plausible = (opensLine && !strings.Contains(before, "#")) || value == rest && opensLine || looksRandom(value)
	case strings.HasPrefix(name, "-"):
		plausible = !strings.HasPrefix(value, "-")
	case command && strings.HasSuffix(name, "passwd"):
	default: // Only a blank separates the two, as it does in prose.
		plausible = (opensLine && value == rest && !strings.Contains(before, "#")) || looksRandom(value) || netrcLogin().MatchString(before)
	}
	isExample := strings.Contains(before, "#") && IsName(value) && !looksRandom(value)
	return span{start + offset, start + offset + len(value)}, plausible && !isExample && !harmless(name, value)
}

// indentedBelow finds the body of a YAML block scalar: the lines after the one at from that are indented past its key.
func indentedBelow(text string, from, indent int) (body span, found bool) {
	at := from
	for line := range strings.Lines(text[from:]) {
		if content := strings.TrimLeft(line, " "); at > from && strings.TrimSpace(line) != "" {
			if len(line)-len(content) <= indent {
				break
			} else if !found {
				body.start = at + len(line) - len(content)
				found = true
			}
			body.end = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	return body, found && !strings.HasPrefix(text[body.start:], "ENC[")
}

// cutValue takes the value from the start of rest, and returns its offset there.
func cutValue(rest, sign string, wholeLine bool) (value string, offset int, quoted bool) {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if !strings.HasPrefix(rest, quote) {
			continue
		}
		for end := len(quote); end < len(rest); end++ {
			if strings.HasPrefix(rest[end:], quote) {
				return rest[len(quote):end], len(quote), true
			}
			if rest[end] == '\\' {
				end++
			}
		}
	}
	if wholeLine {
		for _, comment := range []string{" #", "\t#", " ;"} {
			rest, _, _ = strings.Cut(rest, comment)
		}
		return strings.TrimRight(rest, " \t;,"), 0, false
	}
	ends := " \t\"'"
	if sign == ">" {
		ends = "<"
	}
	if end := strings.IndexAny(rest, ends); end >= 0 {
		rest = rest[:end]
	}
	if next := nextOption().FindStringIndex(rest); next != nil {
		rest = rest[:next[0]]
	}
	return strings.TrimRight(rest, ";,)"), 0, false
}

// harmless reports whether a value is a keyword, a path, a reference to something else or a small number.
func harmless(name, value string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(value, "\t", " "), " ")
	switch {
	case first == "", slices.Contains(keywords, strings.ToLower(first)),
		strings.HasPrefix(first, "always-"), strings.HasPrefix(first, "never-"):
		return true
	case strings.Trim(value, "0123456789.-") == "":
		return len(value) < 4 || (len(value) < 6 && !strings.Contains(strings.ToLower(name), "passw"))
	case strings.HasPrefix(value, "/") && len(value) >= 20 && strings.ContainsAny(value, "+=") && !strings.ContainsAny(value, ". "):
		return false // base64 that happens to start with a slash
	case strings.LastIndexByte(value, '/') == 0 && len(value) > 8 && !strings.Contains(value, ".") && looksRandom(value):
		return false // Nobody keeps a file of such a name in the root.
	}
	return isVariable(value) || reference().MatchString(value)
}

// looksRandom tells a likely password from a word of prose.
func looksRandom(word string) bool {
	word = strings.Trim(word, ".,:;!?()[]`/")
	return len(word) >= 6 && strings.ContainsAny(word, "0123456789!@#%^&*+") && strings.ContainsFunc(word, isLetter)
}

func isLetter(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }

func isWordByte(b byte) bool { return isLetter(rune(b)) || b >= '0' && b <= '9' }
