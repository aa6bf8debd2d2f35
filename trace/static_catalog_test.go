package trace

import (
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
)

const staticCatalog = `{"name": "web1", "environment": "feature_4711x", "version": "puppet-feature-0a1b2c3", "code_id": "0a1b2c3d4e5f",
"resources": [
  {"type": "File", "title": "key", "parameters": {"path": "HOME/etc/id_rsa", "source": "puppet:///modules/m/a"}},
  {"type": "File", "title": "HOME/etc/tree", "parameters": {"recurse": true, "source": "puppet:///modules/m/tree"}},
  {"type": "Notify", "title": "branch", "parameters": {"message": "feature_4711x"}, "sensitive_parameters": ["message"]}],
"metadata": {
  "HOME/etc/app.conf": {"checksum": {"type": "sha256", "value": "{sha256}1111kept"}},
  "HOME/etc/passwords": {"checksum": {"type": "sha256", "value": "{sha256}2222kept"}},
  "HOME/etc/cleaned.ini": {"checksum": {"type": "sha256", "value": "{sha256}3333gone"}},
  "key": {"mode": 384, "checksum": {"type": "sha256", "value": "{sha256}4444gone"}}},
"recursive_metadata": {"HOME/etc/tree": {"puppet:///modules/m/tree": [
  {"relative_path": "plain", "checksum": {"type": "sha256", "value": "{sha256}5555kept"}},
  {"relative_path": "db.ini", "checksum": {"type": "sha256", "value": "{sha256}6666gone"}}]}}}`

func TestStaticCatalogKeepsWhatNamesItsCodeAndNoChecksumOfASecret(t *testing.T) {
	d := newDesk(t)
	d.write("etc/passwords", "minimum length 12\n")
	d.write("etc/tree/db.ini", "password = Zq81-on-disk\n")
	raw := []byte(strings.ReplaceAll(staticCatalog, "HOME", d.home))
	cached, err := catalog.ReadCached(raw)
	must(t, err)
	cleaned := diffmodel.Change{
		Kind: diffmodel.File, Name: d.watched + "/cleaned.ini",
		Before: &diffmodel.State{Type: diffmodel.File, Content: []byte("password = Zq81-before\n")},
		After:  &diffmodel.State{Type: diffmodel.File, Content: []byte("\n")},
	}
	outcome := session.Outcome{RawCatalog: raw, Catalog: cached, Changes: []classify.Change{{Change: cleaned, During: classify.NoCommand}}}

	got := string(assemble(outcome, config.Config{}).Catalog)
	contains(t, got, `"environment":"feature_4711x"`, `"version":"puppet-feature-0a1b2c3"`, `"code_id":"0a1b2c3d4e5f"`,
		"{sha256}1111kept", "{sha256}2222kept", "{sha256}5555kept", `"key":{"mode":384}`, `{"relative_path":"db.ini"}`)
	if strings.Contains(got, "gone") {
		t.Errorf("the checksum of a secret is in %s", got)
	}
}
