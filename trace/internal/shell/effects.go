package shell

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Effect is a change that a call makes to state which is in no file.
type Effect struct {
	// Call names it for the operator. It starts with the program, and has none of a database's data.
	Call string
	// Subject is what it changes, such as "the firewall".
	Subject string
	// Words are the Tokens that a record of the change would hold. There are none where the call does not tell.
	Words []string
	// Setting, if any, is what it gives a value. A later effect on that replaces it.
	Setting string
}

const (
	firewall = "the firewall"
	kernel   = "the running kernel"
	network  = "the network's settings"
	database = "a database"
)

// Tokens splits a text into lower-case names, numbers and addresses.
func Tokens(text string) []string {
	isBetween := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-"+UnknownText, c)
	}
	var tokens []string
	for _, field := range strings.FieldsFunc(strings.ToLower(text), isBetween) {
		if token := strings.Trim(field, ".-"); token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// invocation is one call, with what is known of its standard input.
type invocation struct {
	program        string
	args, operands []string
	input          input
	// absolute gives the path that an argument names.
	absolute func(string) string
}

var (
	packetFilter = regexp.MustCompile(`^(?:ip|ip6|eb|arp)tables(?:-legacy|-nft)?(-restore)?$`)
	effectsOf    = map[string]func(invocation) []Effect{
		"nft": nftEffects, "firewall-cmd": firewalldEffects,
		"ipset":  byVerb(firewall, "add del create destroy flush swap rename restore"),
		"sysctl": sysctlEffects, "tee": teeEffects,
		"modprobe": moduleEffects, "insmod": moduleEffects, "rmmod": moduleEffects,
		"setenforce": byOperand(kernel), "setsebool": byOperand(kernel), "hostname": byOperand(kernel),
		"swapon": byOperand(kernel), "swapoff": func(c invocation) []Effect { return c.effect(kernel, c.operands) },
		"ip": ipEffects, "tc": ipEffects, "bridge": ipEffects, "route": byVerb(network, "add del"),
		"ethtool": byVerb(network, "-s -A -C -G -K -L"), "ipvsadm": byVerb(network, "-A -E -D -C -R -a -e -d"),
		"mysql": sqlEffects("e", "--execute"), "mariadb": sqlEffects("e", "--execute"), "psql": sqlEffects("c", "--command"),
		"createuser": databaseTool, "dropuser": databaseTool, "createdb": databaseTool, "dropdb": databaseTool,
		"mysqladmin": mysqladminEffects, "mariadb-admin": mysqladminEffects, "redis-cli": redisEffects,
	}
)

// Understood reports whether a program only reads, or has all that it changes outside files among a Line's Effects.
func Understood(program string) bool {
	return slices.Contains(readers, program) || effectsOf[program] != nil || packetFilter.MatchString(program)
}

func (c invocation) effects() []Effect {
	filter := packetFilter.FindStringSubmatch(c.program)
	switch {
	case c.has("--help --version"):
		return nil
	case filter != nil && filter[1] != "":
		return c.loads(firewall, !c.has("-t --test"), append(slices.Clone(c.operands), c.input.file)...)
	case filter != nil:
		return packetFilterEffects(c)
	case effectsOf[c.program] != nil:
		return effectsOf[c.program](c)
	}
	return nil
}

func isAmong(words string) func(string) bool {
	list := strings.Fields(words)
	return func(word string) bool { return slices.Contains(list, word) }
}

func (c invocation) has(words string) bool { return slices.ContainsFunc(c.args, isAmong(words)) }

func (c invocation) effect(subject string, words []string) []Effect {
	call := strings.ReplaceAll(c.program+" "+strings.Join(c.args, " "), UnknownText, "...")
	return []Effect{{Call: strings.Join(strings.Fields(call), " "), Subject: subject, Words: Tokens(strings.Join(words, " "))}}
}

// loads is for a call that loads files. What comes from the system's configuration is a change to that file, or none.
func (c invocation) loads(subject string, acts bool, files ...string) []Effect {
	files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
	isOtherFile := func(file string) bool {
		path := c.absolute(file)
		return file == "-" || !strings.HasPrefix(path, "/etc/") && !strings.HasPrefix(strings.TrimPrefix(path, "/usr"), "/lib/")
	}
	if acts && (len(files) == 0 || slices.ContainsFunc(files, isOtherFile)) {
		return c.effect(subject, nil)
	}
	return nil
}

func byVerb(subject, verbs string) func(invocation) []Effect {
	return func(c invocation) []Effect {
		if !c.has(verbs) {
			return nil
		}
		return c.effect(subject, slices.DeleteFunc(slices.Clone(c.operands), isAmong(verbs)))
	}
}

func byOperand(subject string) func(invocation) []Effect {
	return func(c invocation) []Effect {
		if len(c.operands) == 0 {
			return nil
		}
		return c.effect(subject, c.operands)
	}
}

func packetFilterEffects(c invocation) []Effect {
	if c.has("-F --flush -X --delete-chain -E --rename-chain") {
		return c.effect(firewall, nil)
	}
	if !c.has("-A --append -I --insert -D --delete -R --replace -P --policy -N --new-chain") {
		return nil
	}
	var words []string
	for i, arg := range c.args {
		namesNoPartOfRule := i > 0 && isAmong("-m --match -t --table -w --wait")(c.args[i-1])
		isPosition := i > 1 && isAmong("-I --insert -R --replace")(c.args[i-2])
		if !strings.HasPrefix(arg, "-") && !namesNoPartOfRule && !isPosition {
			words = append(words, arg)
		}
	}
	return c.effect(firewall, words)
}

func nftEffects(c invocation) []Effect {
	words := strings.Fields(strings.Join(c.operands, " "))
	changes := isAmong("add insert delete destroy flush replace create rename")
	switch {
	case c.has("-c --check"):
		return nil
	case c.has("-f --file -i --interactive"):
		return c.loads(firewall, true, append(slices.Clone(c.operands), c.input.file)...)
	case slices.ContainsFunc(words, changes):
		return c.effect(firewall, slices.DeleteFunc(words, changes))
	}
	return nil
}

var firewalldChange = regexp.MustCompile(`^--(?:add-|remove-|change-|panic-on|passthrough)`)

// What firewalld is told to keep goes into its files.
func firewalldEffects(c invocation) []Effect {
	if c.has("--permanent") || !slices.ContainsFunc(c.args, firewalldChange.MatchString) {
		return nil
	}
	words := slices.Clone(c.operands)
	for _, arg := range c.args {
		if _, given, found := strings.Cut(arg, "="); found && firewalldChange.MatchString(arg) {
			words = append(words, given)
		}
	}
	return c.effect(firewall, words)
}

func sysctlEffects(c invocation) []Effect {
	var effects []Effect
	var files []string
	for _, arg := range c.args {
		key, given, assigns := strings.Cut(arg, "=")
		switch {
		case key == "--load" && assigns:
			files = append(files, given)
		case assigns && !strings.HasPrefix(arg, "-"):
			effects = append(effects, kernelSetting("sysctl "+arg, key, given)...)
		case c.has("-p -f --load") && !strings.HasPrefix(arg, "-"):
			files = append(files, arg)
		}
	}
	return append(effects, c.loads(kernel, len(files) > 0, files...)...)
}

// kernelTrigger matches the keys that make the kernel do something once, and hold no setting.
var kernelTrigger = regexp.MustCompile(`\.(?:drop_caches|compact_memory|flush|scan|rescan)$`)

func kernelSetting(call, key, given string) []Effect {
	key = strings.ReplaceAll(strings.TrimSpace(key), "/", ".")
	if kernelTrigger.MatchString(key) {
		return nil
	}
	call = strings.Join(strings.Fields(strings.ReplaceAll(call, UnknownText, "...")), " ")
	return []Effect{{Call: call, Subject: kernel, Words: Tokens(key + " " + given), Setting: key}}
}

// kernelWrite is the effect of writing a text to a path, if that is one of the kernel's.
func kernelWrite(path, text string) []Effect {
	key, isParameter := strings.CutPrefix(path, "/proc/sys/")
	if !isParameter && !strings.HasPrefix(path, "/sys/") {
		return nil
	}
	return kernelSetting("echo "+text+" > "+path, key, text)
}

func teeEffects(c invocation) (effects []Effect) {
	for _, operand := range c.operands {
		effects = append(effects, kernelWrite(c.absolute(operand), c.input.textOrUnknown())...)
	}
	return effects
}

func moduleEffects(c invocation) []Effect {
	if len(c.operands) == 0 || c.has("-n --dry-run -c --showconfig -D --show-depends -R --resolve-alias") {
		return nil
	}
	return c.effect(kernel, []string{filepath.Base(c.operands[0])})
}

// These programs take an object and a verb, and any start of a word for the whole.
func ipEffects(c invocation) []Effect {
	if len(c.operands) < 2 {
		return nil
	}
	abbreviates := func(verb string) bool { return c.operands[1] != "" && strings.HasPrefix(verb, c.operands[1]) }
	hasShortVerb := slices.ContainsFunc(strings.Fields("add append delete replace flush"), abbreviates)
	changes := hasShortVerb || c.has("add del delete change replace set")
	emptiesCache := c.has("flush") && c.has("cache n neigh neighbor neighbour tcp_metrics")
	if !changes || emptiesCache {
		return nil
	}
	return c.effect(network, slices.DeleteFunc(slices.Clone(c.operands[2:]), isAmong("dev via to")))
}
