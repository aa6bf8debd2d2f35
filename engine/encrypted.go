package engine

import (
	"bytes"
	"encoding/asn1"
	"encoding/base64"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/reason"
	"repair/internal/source"
)

var (
	// encryptedValue matches eyaml's ENC[METHOD,base64] as far as it is well formed. Backslashes are the escapes of a quoted text.
	encryptedValue = regexp.MustCompile(`\bENC\[(?:(\w+),)?([[:alnum:]+/=\s\\]*)(\]?)`)
	notBase64      = regexp.MustCompile(`\\[nr]|[\s\\]`)
	envelopedData  = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 3}
)

// malformedSecrets finds the eyaml values that a patch brings into data, and that are wrong whatever the key is.
func malformedSecrets(patch source.Patch) (found []string) {
	for _, file := range patch {
		if !slices.Contains([]string{".yaml", ".yml", ".eyaml", ".json"}, path.Ext(file.Path)) {
			continue
		}
		old := encryptedValue.FindAllString(string(file.Old), -1)
		for _, span := range encryptedValue.FindAllIndex(file.New, -1) {
			before, written := file.New[:span[0]], string(file.New[span[0]:span[1]])
			inComment := bytes.HasPrefix(bytes.TrimSpace(before[bytes.LastIndexByte(before, '\n')+1:]), []byte("#"))
			if flaw := flawIn(written); flaw != "" && !inComment && !slices.Contains(old, written) {
				at := source.Location{File: file.Path, Line: 1 + bytes.Count(before, []byte("\n"))}
				found = append(found, reason.MalformedEncrypted.With(at, flaw).String())
			}
		}
	}
	return found
}

// flawIn says what is wrong with a match of encryptedValue, or is "".
func flawIn(written string) string {
	parts := encryptedValue.FindStringSubmatch(written)
	method, closed := strings.ToUpper(parts[1]), parts[3] != ""
	decoded, err := base64.StdEncoding.DecodeString(notBase64.ReplaceAllString(parts[2], ""))
	switch {
	case strings.HasPrefix(method, "AES"):
		// SOPS writes ENC[AES256_GCM,data:...], which is no eyaml.
		return ""
	case !closed:
		return "has a stray character or lacks its closing bracket"
	case err != nil || len(decoded) == 0:
		return "is no valid base64"
	case (method == "" || method == "PKCS7") && !isEnvelope(decoded):
		return "is no whole PKCS7 message"
	}
	return ""
}

func isEnvelope(der []byte) bool {
	var message struct {
		Type    asn1.ObjectIdentifier
		Content struct {
			Version               int
			Recipients, Encrypted asn1.RawValue
		} `asn1:"explicit,tag:0"`
	}
	rest, err := asn1.Unmarshal(der, &message)
	return err == nil && len(rest) == 0 && message.Type.Equal(envelopedData)
}
