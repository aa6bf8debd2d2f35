package secret

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	backupSuffix = lazy(`(?i)(?:~|\.~\d+~|[._-](?:bak|backup|bkp|orig|original|old|save|saved|prev|previous|before|` +
		`dpkg-(?:old|dist|new|bak|tmp)|ucf-(?:old|dist|new)|rpm(?:new|save|orig))(?:[._-]?\d[\d._:T-]*)?|` +
		`[._-](?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[._T-]?[\d:_-]+)?|\.1\d{9})+$`)
	swapName = lazy(`^(?:\.(.+)\.(?:sw[a-px]|un~)|#(.+)#|\.#(.+))$`)

	secretPaths = []struct {
		reason  string
		pattern func() *regexp.Regexp
	}{
		{"it holds password hashes", lazy(`/(?:g?shadow|opasswd)(?:[-+]|\.edit)?$|/\.?htpasswd$`)},
		{"it is a private key", lazy(`/ssh_host_\w+_key$|/id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?$|\.(?:p12|pfx|jks|keystore|ppk)$|` +
			`/privkey\d*\.pem$|^/etc/(?:ssl|pki/tls)/private/|/private_keys/|/private-keys-v1\.d/|/secring\.gpg$`)},
		{"it is an eyaml key", lazy(`/private_key\.pkcs7\.pem$`)},
		{"it is a Kerberos keytab", lazy(`\.keytab$`)},
		{"it is in Puppet's ssl directory", lazy(`/puppet/ssl/`)},
		{"it holds credentials", lazy(`/\.pgpass$|/(?:chap|pap)-secrets$|/ipsec\.secrets$|/sasl_passwd(?:\.db)?$|` +
			`/\.erlang\.cookie$|/\.vault-token$|/munge\.key$|/rsyncd\.secrets$|/ldap\.secret$|/ntp\.keys$|/chrony\.keys$`)},
	}

	// Every path that the patterns here match holds one of these, and few others do.
	pathHints = append(strings.Fields("shadow id_ .p12 .pfx .jks .ppk private secring /ssl/ cookie"), nameHints...)

	// Each starts with plain text, which regexp skips to. As one pattern they would be tried at every byte of every file.
	keyHeaders = []func() *regexp.Regexp{
		lazy(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`), lazy(`BEGIN OpenVPN Static key`),
		lazy(`PuTTY-User-Key-File-\d`), lazy(`AGE-SECRET-KEY-1`),
	}
	shadowLine = lazy(`(?m)^[\w.$-]+:[^:\n]*:\d*:\d*:\d*:\d*:\d*:\d*:\r?$`)
	// The start of an RSA, PKCS #8 or elliptic-curve private key in DER.
	derKey = [][]byte{{2, 1, 0, 2, 0x82}, {2, 1, 0, 2, 0x81}, {2, 1, 0, 0x30}, {2, 1, 1, 4}}
	// One word alone in a file with such a name is the secret itself.
	bareName = lazy(`(?i)(?:` + secretWords + `|[._/-]key)(?:\.txt)?$|/(?:secrets?|credentials|private)/`)
)

// Original returns the path that name is a backup or an editor's swap file of, or "" if it is named like neither.
func Original(name string) string {
	dir, base := path.Split(name)
	if parts := swapName().FindStringSubmatch(base); parts != nil {
		return dir + parts[1] + parts[2] + parts[3]
	}
	if at := backupSuffix().FindStringIndex(base); at != nil && at[0] > 0 {
		return dir + base[:at[0]]
	}
	return ""
}

const (
	maxBareSecretBytes   = 1024
	maxShadowSearchBytes = 4096
)

// Withhold says why none of a file's content may be kept, or returns "". A file's mode is never a reason.
func Withhold(name string, content []byte) string {
	original, suspect := "", hasAny(lowerASCII(name), pathHints)
	if suspect {
		original = Original(name)
		for _, rule := range secretPaths {
			if rule.pattern().MatchString(name) || original != "" && rule.pattern().MatchString(original) {
				return rule.reason
			}
		}
	}
	hasHeader := func(header func() *regexp.Regexp) bool { return header().Match(content) }
	word := string(bytes.TrimSpace(content[:min(len(content), maxBareSecretBytes+1)]))
	isOneWord := len(content) <= maxBareSecretBytes && !strings.ContainsAny(strings.TrimRight(word, "="), " \t\n=:")
	switch {
	case slices.ContainsFunc(keyHeaders, hasHeader), isDERKey(content):
		return "it holds a private key"
	case isArchive(content):
		return "it is an archive, which could hold any secret"
	case bytes.Contains(content, []byte("::")) && shadowLine().Match(content[:min(len(content), maxShadowSearchBytes)]):
		return "it holds password hashes"
	case suspect && isOneWord && !harmless("", word) && (bareName().MatchString(name) || bareName().MatchString(original)):
		return "it holds nothing but a secret"
	}
	return ""
}

// The first bytes of gzip, zip, xz, zstd and bzip2.
var packed = []string{"\x1f\x8b\x08", "PK\x03\x04", "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "BZh91AY&SY"}

func isArchive(content []byte) bool {
	return slices.ContainsFunc(packed, func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }) ||
		len(content) >= 512 && content[256] == 0 && string(content[257:262]) == "ustar"
}

func isDERKey(content []byte) bool {
	if len(content) < 32 || content[0] != 0x30 {
		return false
	}
	body := content[2:]
	if content[1] == 0x81 || content[1] == 0x82 {
		body = body[content[1]&3:]
	}
	for _, start := range derKey {
		if bytes.HasPrefix(body, start) {
			return true
		}
	}
	return false
}
