package engine

import (
	"encoding/asn1"
	"encoding/base64"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/internal/source"
	"repair/internal/testutil/gittest"
)

func TestAPatchIsSeenHoweverItIsRead(t *testing.T) {
	const files = "site/app/files/"
	e := newEngine(t, map[string]string{
		sitePP: "include app\nif $facts['role'] == 'web' { file { '/etc/keys': content => template('app/keys.erb') } }\n",
		"site/app/templates/keys.erb": `<% dir = File.expand_path('../files', File.dirname(file)) -%>
<%= Dir.glob("#{dir}/keys/*").sort.map { |key| File.foreach(key).to_a }.join %><%= $kept_by_test ||= File.read("#{dir}/kept") %>`,
		files + "keys/ann": "ann\n", files + "kept": "old\n",
	})
	_, c := review(t, e, ReviewRequest{}, map[string]string{files + "keys/bob": "bob\n", files + "kept": "new\n"})
	equal(t, "affected", append(blocking(c), c.AffectedNodes...), "web1.test", "web2.test", "web3.test")
	says(t, []string{contentOf(c.Effects[0])}, "-old\n+bob\n+new\n")
}

func TestCodeThatNoNodeRunsIsNotTried(t *testing.T) {
	const site = `include app
if $facts['role'] == 'db' { file { '/db': content => 'one' } } elsif $facts['role'] == 'mail' {
  # unused
  file { '/mail': content => 'two', mode => '0600' }
}
`
	e := newEngine(t, map[string]string{sitePP: site})
	for _, c := range []struct{ old, changed, blocking string }{
		{"unused", "not yet used", ""}, {"two", "three", "tried unknown"}, {", mode => '0600'", "", "tried unknown"}, {"one", "four", ""},
	} {
		_, patch := review(t, e, ReviewRequest{}, map[string]string{sitePP: strings.Replace(site, c.old, c.changed, 1)})
		equal(t, c.old, []string{strings.Join(blocking(patch), "")}, c.blocking)
	}
}

func TestARevisionThatNeedsAnIgnoredFile(t *testing.T) {
	e := newEngine(t, map[string]string{".gitignore": "*.local\n", "site/app/files/a.local": "x"})
	e.options.Node = "db1.test"
	gittest.Init(t, e.options.Repo)
	e.put(t, sitePP, "include app\nnotice(file('app/a.local'))\n")
	gittest.CommitAll(t, e.options.Repo)
	_, c := review(t, e, ReviewRequest{Name: "HEAD~1..HEAD"}, nil)
	equal(t, "blocking", blocking(c), "tried unknown")
	says(t, summaries(c), "site/app/files/a.local, which git ignores")
}

func TestACheckoutThatLacksWhatTheServerManages(t *testing.T) {
	e := newEngine(t, nil)
	e.options.Fleet = ""
	recording := recordingOf(edited("/etc/new", "a\n", "b\n"))
	recording.Catalog = []byte(`{"resources": [{"type": "File", "title": "/etc/new", "file": "new.pp", "parameters": {"content": "a\n"}}]}`)
	r, c := review(t, e, ReviewRequest{Recording: saved(t, recording)}, map[string]string{
		sitePP: "include app\n" + `file { '/etc/new': ensure => file, content => "b\n", owner => root, group => root, mode => '0644' }`,
	})
	equal(t, "blocking", blocking(c), "nothing_at_risk unknown", "tried unknown")
	equal(t, "label", []string{string(r.Changes[0].Label)}, string(report.Undecided))
}

func TestWhatOnlySomeNodesGetIsMissedOnTheOthers(t *testing.T) {
	const site = "include app\nif $facts['role'] == 'web' { user { 'erin': ensure => present } file { '/opt/x': ensure => directory } }\n"
	e := newEngine(t, map[string]string{sitePP: site})
	for added, want := range map[string]string{
		"file { '/a': content => '', owner => 'erin' }": "on db1.test, File[/a] needs the user erin",
		"file { '/opt/x/a': content => '' }":            "on db1.test, File[/opt/x/a] needs /opt/x",
	} {
		_, c := review(t, e, ReviewRequest{}, map[string]string{sitePP: site + added})
		equal(t, added, blocking(c), "succeeds unknown")
		says(t, summaries(c), want)
	}
}

func TestAQueryWhoseAnswerThePatchChanges(t *testing.T) {
	const site = `include app
class watched {}
if $facts['role'] == 'web' { include watched } else { notice(puppetdb_query('resources { type = "Class" and title = "Watched" }')) }
`
	e := newEngine(t, map[string]string{sitePP: site})
	_, c := review(t, e, ReviewRequest{}, map[string]string{sitePP: strings.ReplaceAll(site, "watched", "seen")})
	says(t, summaries(c), "db1.test asks PuppetDB about resources, and the patch may change the answer through Class[Watched]")
}

func TestWhichQueriesMayFindAResource(t *testing.T) {
	for query, want := range map[string]bool{
		`nodes { certname ~ "web" }`:                                       false,
		`resources[certname] { type = "Host" }`:                            false,
		`["from","resources",["=","title","/other"]]`:                      false,
		`resources[certname] { type = "File" }`:                            true,
		`resources { type = "Host" or exported = true }`:                   true,
		`resources { !(type = "Host") }`:                                   true,
		`resources { type != "Host" }`:                                     true,
		`resources { parameters.type = "a" }`:                              true,
		`resources { certname in resources[certname] { type = "A" }}`:      true,
		`nodes { resources { type = "A" } or resources { type = "B" } }`:   false,
		`resources { type = "Host" and (title = "a" or title = "b") }`:     false,
		`nodes { resources { type = "A" } or resources { title = "/a" } }`: true,
		`resources { (type = "Host" or type = "File") and title ~ "}" }`:   true,
		`["from","resources",["not",["=","type","Host"]]]`:                 true,
	} {
		if mayFind(query, storedChange{kind: "File", title: "/a"}) != want {
			t.Errorf("%s: want %v", query, want)
		}
	}
}

func TestOtherParametersChangeNoListOfNodes(t *testing.T) {
	for query, want := range map[string]bool{
		`facts { name = "ip" and resources { type = "Class" and title = "Web" } }`: false,
		`resources[certname] { type = "Class" }`:                                   false,
		`resources { type = "Class" }`:                                             true,
		`resources[certname, parameters] { type = "Class" }`:                       true,
		`nodes { resources { type = "Class" and parameters.port = 80 } }`:          true,
	} {
		if mayFind(query, storedChange{kind: "Class", title: "Web", stays: true}) != want {
			t.Errorf("%s: want %v", query, want)
		}
	}
}

func TestMalformedEncryptedValues(t *testing.T) {
	empty := asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true}
	type content struct {
		Version               int
		Recipients, Encrypted asn1.RawValue
	}
	der, err := asn1.Marshal(struct {
		Type    asn1.ObjectIdentifier
		Content content `asn1:"explicit,tag:0"`
	}{envelopedData, content{0, empty, empty}})
	must(t, err)
	whole := base64.StdEncoding.EncodeToString(der)
	for text, malformed := range map[string]bool{
		"a: ENC[PKCS7," + whole + "]": false, "a: >\n  ENC[PKCS7," + whole[:9] + "\n  " + whole[9:] + "]": false, "# ENC[...]": false,
		"a: ENC[GPG,YWJj]": false, "a: ENC[AES256_GCM,data:YWJj,type:str]": false,
		"a: ENC[PKCS7," + whole[:20] + "]": true, "a: ENC[PKCS7," + whole + "\nb: [1]": true, "a: ENC[GPG,YWJ]": true,
	} {
		if found := malformedSecrets(source.Patch{{Path: "data/a.eyaml", New: []byte(text)}}); len(found) > 0 != malformed {
			t.Errorf("%s: got %v", text, found)
		}
	}
}
