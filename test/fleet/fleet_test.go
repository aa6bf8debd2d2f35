//go:build fleet

package fleet

import (
	"fmt"
	"testing"

	"repair/internal/testutil/termtest"
)

// The steps share the servers, which take a minute to start.
func TestFleet(t *testing.T) {
	start(t)
	t.Run("hot-fix", hotFix)
	t.Run("collected file", collectedFile)
	t.Run("across nodes", acrossNodes)
	t.Run("loop", loop)
	t.Run("queries", queries)
	t.Run("certificates", certificates)
	t.Run("server", onTheServer)
	t.Run("two servers", twoServers)
	t.Run("many nodes", manyNodes)
	enrolVault(t)
	t.Run("a run under way", runUnderWay)
	t.Run("static catalog", staticCatalog)
	t.Run("secrets", secrets)
}

func fetchRecording(t *testing.T) {
	run(t, "", 0, "cp /run/hosts/web1/changes/root/fix.rec /root/; rm /run/hosts/web1/changes/root/fix.rec")
}

func hotFix(t *testing.T) {
	run(t, "web1", 0, "puppet agent --test; [ ! -e "+environments+" ]")
	terminal, err := termtest.Start(shell("web1", "SHELL=/bin/bash TERM=xterm repair --record -o fix.rec"), 200, 50, nil)
	must(t, err)
	defer terminal.Close()
	must(t, terminal.Await("(rec)"))
	must(t, terminal.Type("sed -i 's/workers 4/workers 16/' /etc/shop/app.conf; echo 'allow vpn' >>/etc/shop/banner\rpuppet agent --test\r"))
	must(t, terminal.Await("administratively disabled"))
	must(t, terminal.Type("exit\r"))
	must(t, terminal.Await("STILL HELD OFF"))
	terminal.Wait()
	holds(t, run(t, "web1", 1, "puppet agent --test"), "administratively disabled")
	fetchRecording(t)
	holds(t, run(t, "", 0, "zcat -f /root/fix.rec"), "r7", "north", "pp_role", "!correct-horse-battery")

	// The checkout matches the cached catalog only with plugin facts, trusted facts, the server's path and the collected file.
	suggest := "repair suggest /root/fix.rec --repo " + checkout
	for _, flags := range []string{"", withDatabase} {
		text := run(t, "", 0, suggest+" --json"+flags)
		holds(t, text, "!not the code that the server last ran", "!correct-horse-battery")
		if r := decoded[suggestions](t, text); len(r.Candidates) == 0 || !r.Candidates[0].Verified || len(r.Candidates[0].Captures) != 2 {
			t.Fatal(text)
		} else if flags != "" && fmt.Sprint(r.Candidates[0].AffectedNodes) != "[db1.example.com]" {
			t.Error(text)
		}
	}
	run(t, "", 0, suggest+" --pick 1 --apply; cd "+checkout+"; git add -A; git commit -qm 'Keep the fix'")
	deploy(t, "production")
	holds(t, run(t, "web1", 0, "puppet agent --enable; puppet agent --test; cat /etc/shop/app.conf"), "workers 16")
	holds(t, run(t, "db1", 2, "puppet agent --test"), "+allow vpn")
}

// collectedFile is captured after the fact, from the cached catalog alone.
func collectedFile(t *testing.T) {
	run(t, "web1", 0, "echo 'port 1' | tee /etc/shop/peers/db1 /etc/shop/peers/web1; repair capture -o fix.rec")
	fetchRecording(t)
	suggest := "repair suggest /root/fix.rec --json --repo " + checkout
	text := run(t, "", 1, suggest)
	r := decoded[suggestions](t, text)
	if len(r.Changes) != 2 || r.Changes[0].Label != "will be reverted" || r.Changes[1].Label != "will be reverted" ||
		len(r.Unexplained) != 1 || len(r.Candidates) == 0 {
		t.Fatal(text)
	}
	holds(t, r.Unexplained[0].Reason, "another node exports File[/etc/shop/peers/db1]")

	// PuppetDB tells who that is.
	holds(t, decoded[suggestions](t, run(t, "", 0, suggest+withDatabase)).Candidates[0].Patch, "+profile::db::port: 1\n")
	run(t, "web1", 2, "puppet agent --test")
}

func queries(t *testing.T) {
	listing := func(query string) string {
		return `echo "file { '/etc/shop/all': content => String(puppetdb_query(` + query + `)) }" >manifests/all.pp`
	}
	review := "repair review - --json --node web1.example.com" + withDatabase
	for _, query := range []string{
		`'nodes[certname] { certname ~ \"^db1[.]\" }'`, `['from', 'nodes', ['extract', 'certname', ['=', 'certname', 'db1.example.com']]]`,
	} {
		holds(t, run(t, "", 0, patched(listing(query), review)), "'db1.example.com'}]")
	}
	holds(t, run(t, "", 1, patched(listing(`'nodez {}'`), review)), "PQL parse error")
}

func certificates(t *testing.T) {
	review := func(flags string) string {
		return patched("echo Hello >README.md", "repair review - --node db1.example.com"+flags)
	}
	run(t, "", 0, `ssl=/var/lib/puppet/ssl
		printf '{"puppetdb": {"server_urls": ["https://puppet.example.com:8089", "https://puppet.example.com:8081"],
		"cacert": "%s", "cert": "%s", "key": "%s"}}' $ssl/certs/ca.pem $ssl/{certs,private_keys}/puppet.example.com.pem >/root/puppetdb.conf
		echo none >/root/token`)
	run(t, "", 0, review(" --puppetdb /root/puppetdb.conf"))
	run(t, "", 0, review(" --puppetdb http://localhost:8080"))
	holds(t, run(t, "", 2, review(" --puppetdb https://localhost:8081")), "a host name that the server's certificate lists")
	holds(t, run(t, "", 2, review(withDatabase+" --token-file /root/token")), "--cert and --key")
	holds(t, run(t, "", 2, review(" --puppetdb https://puppet.example.com:8140")), "PuppetDB at https://puppet.example.com:8140 answered")
	const agent = "/run/hosts/web1/changes/var/lib/puppet/ssl/"
	holds(t, run(t, "", 2, "repair review production..production"+withServer+withDatabase+
		" --cert "+agent+"certs/web1.example.com.pem --key "+agent+"private_keys/web1.example.com.pem"), "auth.conf")
}

func onTheServer(t *testing.T) {
	branch(t, "same", "echo Hello >README.md")
	branch(t, "next", "cd site/profile/files; echo 'allow lab' >>access; echo 'allow backup' >rules/backup; sed -i "+
		"s/horse/mare/ ../../../data/common.yaml")
	branch(t, "faulty", `sed -i '$i fail("no database today")' site/profile/manifests/db.pp`)
	branch(t, "exports", "sed -i s/5432/5433/ site/profile/manifests/db.pp")
	const stamps = `nodes[certname, facts_timestamp, catalog_timestamp, catalog_environment] { certname ~ "^(db|web)1[.]" order by certname }`
	before := query(t, stamps)
	review := func(status int, to string) string {
		return run(t, "", status, "repair review production.."+to+" --json"+withServer+withDatabase)
	}
	affects(t, review(0, "same"), 2)
	next := review(0, "next")
	affects(t, next, 2, "db1.example.com", "web1.example.com")
	holds(t, next, "allow lab", "File[/etc/shop/rules/backup]", "File[/etc/shop/password]", "!correct-")
	holds(t, review(1, "faulty"), "db1.example.com no longer compiles", "no database today")
	holds(t, review(1, "exports"), "@@File[/etc/shop/peers/db1]")
	holds(t, review(2, "undeployed"), "has no environment undeployed")

	// The checkout gives the same answer as the server.
	local := run(t, "", 0, "cd "+checkout+"; repair review production..next --json"+withDatabase)
	refs := func(text string) (all []string) {
		for _, effect := range decoded[analysis](t, text).Effects {
			for _, resource := range effect.Resources {
				all = append(all, effect.Nodes[0]+" "+resource.Action+" "+resource.Resource)
			}
		}
		return all
	}
	if fmt.Sprint(refs(local)) != fmt.Sprint(refs(next)) {
		t.Errorf("the checkout shows %v, and the server %v", refs(local), refs(next))
	}
	if after := query(t, stamps); after != before {
		t.Errorf("PuppetDB had %s, and now has %s", before, after)
	}
}

// manyNodes fills more than one page of PuppetDB's answers.
func manyNodes(t *testing.T) {
	const count = 1050
	facts := decoded[[]struct{ Facts map[string]any }](t, query(t, `inventory[facts] { certname = "web1.example.com" }`))[0].Facts
	few := map[string]any{"os": facts["os"], "clientversion": facts["clientversion"]}
	for i := range count {
		if name := fmt.Sprintf("n%04d.example.com", i); i%500 == 40 {
			store(t, name, "production", "db", few, "Role::Db", "Profile::Base", "Profile::Db")
		} else {
			environment := "production"
			if i == 7 {
				environment = "next"
			}
			store(t, name, environment, "web", few, "Role::Web", "Profile::Base", "Profile::App")
		}
	}
	await(t, count+2, "nodes[certname] { catalog_timestamp is not null and facts_timestamp is not null }")
	databases := []string{"db1.example.com", "n0040.example.com", "n0540.example.com", "n1040.example.com"}
	review := "repair review - --json" + withDatabase
	text := run(t, "", 0, patched("echo 'allow backup' >>site/profile/files/rules/web", review))
	affects(t, text, 4, databases...)
	holds(t, text, "Puppet compiles it for 1051 nodes", "PuppetDB also has 1 in next")
	affects(t, run(t, "", 0, patched("echo 'profile::app::workers: 3' >data/roles/db.yaml", review)), 4)
	affects(t, run(t, "", 0, patched("mkdir -p data/nodes; echo 'profile::app::workers: 3' >data/nodes/n1049.example.com.yaml", review)), 1,
		"n1049.example.com")
}
