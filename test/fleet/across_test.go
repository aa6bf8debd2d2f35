//go:build fleet

package fleet

import "testing"

func acrossNodes(t *testing.T) {
	t.Run("changed export", changedExport)
	t.Run("renamed class", renamedClass)
	t.Run("recording on the server", recordingOnTheServer)
}

func changedExport(t *testing.T) {
	text := run(t, "", 0, patched("sed -i s/5432/5433/ site/profile/manifests/db.pp", "repair review - --json"+withDatabase))
	affects(t, text, 2, "web1.example.com")
	holds(t, text, `"File[/etc/shop/peers/db1]"`, "port 5433")
}

// renamedClass is one that the web node finds by a query.
func renamedClass(t *testing.T) {
	run(t, "", 0, "cd "+checkout+`; cat >manifests/monitor.pp <<'END'
if $trusted['hostname'] == 'web1' {
  $found = puppetdb_query('resources[certname] { type = "Class" and title = "Profile::Db" }')
  file { '/etc/shop/monitored': content => $found.map |$row| { "watch ${row['certname']}\n" }.join }
}
END
		git add -A; git commit -qm Monitor`)
	defer run(t, "", 0, "cd "+checkout+"; git reset -q --hard HEAD~")
	rename := "git mv site/profile/manifests/{db,store}.pp; sed -i s/profile::db/profile::store/ site/*/manifests/*.pp"
	text := run(t, "", 0, patched(rename, "repair review - --text"+withDatabase))
	holds(t, text, "File[/etc/shop/monitored]", "- watch db1.example.com")
}

func recordingOnTheServer(t *testing.T) {
	run(t, "web1", 0, "repair --record --no-hold -o fix.rec -- sed -i 's/workers .*/workers 24/' /etc/shop/app.conf")
	fetchRecording(t)
	for name, workers := range map[string]string{"keeps": "24", "misses": "25"} {
		branch(t, name, "mkdir -p data/nodes; echo 'profile::app::workers: "+workers+"' >data/nodes/web1.example.com.yaml")
	}
	review := " --text --recording /root/fix.rec" + withServer + withDatabase
	holds(t, run(t, "", 0, "repair review production..keeps"+review), "keeps the fix", "+ workers 24")
	holds(t, run(t, "", 1, "repair review production..misses"+review), "failed    keeps the fix")
	run(t, "web1", 2, "puppet agent --test")
}
