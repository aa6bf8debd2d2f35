package secret

import (
	"path"
	"slices"
	"strings"
)

var (
	// These are the names and places of files whose lines are settings, commands or rules, and no bare credentials.
	settingsName = lazy(`(?:\.(?:conf|cnf|cfg|cf|config|ini|ya?ml|json|xml|toml|env|properties|options|sh|php|py|rb|list|sources|repo|rules|` +
		`v[46]|service|timer|socket|mount|network|netdev|nmconnection|local|allow|deny|zone)|_config|rc|profile|/sudoers|/fstab|/crontab)$`)
	settingsPlace  = lazy(`^/etc/(?:default|sysconfig|cron\.\w+|[\w./-]+\.d|[\w./-]+-(?:available|enabled))/|^/var/spool/cron/`)
	credentialName = lazy(`(?i)passw|secret|credential|token|userlist|keyring|keyfile`)
	namedValue     = lazy(`^\s*(?:export\s+)?[\w.-]+(?:\s*=|:(?:\s|$))`)
	sudoRule       = lazy(`^(?:Defaults\b|\w+_Alias |\S+[ \t]+[\w.,-]+[ \t]*=[ \t]*(?:\(|ALL\b|[A-Z]+:|/))`)
	structureLine  = lazy(`^\s*(?:[#;].*|\[[^\]]*\]|[{}]|)\s*$`)
)

// IsCredentialFile is whether a file is named as one that holds secrets.
func IsCredentialFile(name string) bool {
	return credentialName().MatchString(path.Base(name)) && !strings.Contains(name, "sudoers")
}

// HasSettings is whether a file is of a format in which a secret is marked by its key, or by its looks.
// In any other private file, each word may be one.
func HasSettings(name, text string) bool {
	if IsCredentialFile(name) {
		return false
	}
	if settingsName().MatchString(name) || settingsPlace().MatchString(name) || strings.HasPrefix(text, "#!") {
		return true
	}
	for line := range strings.Lines(text) {
		if !namedValue().MatchString(line) && !structureLine().MatchString(line) && !sudoRule().MatchString(line) {
			return false
		}
	}
	return true
}

// IsPlain is whether a word is too common to be a secret: a keyword, a small number or a sign.
func IsPlain(word string) bool {
	return len(word) < 3 || slices.Contains(keywords, strings.ToLower(word)) || len(word) < 4 && !strings.ContainsFunc(word, isLetter)
}

var privatePlace = lazy(`(?i)private|secret|secure|vault|credential`)

// IsPrivatePlace is whether a Hiera level or a directory is named as one that holds secrets.
func IsPrivatePlace(name string) bool { return privatePlace().MatchString(name) }
