//go:build fleet

package fleet

import (
	"strings"
	"testing"
)

// twoServers kills one of them once it has compiled some of a review's nodes.
func twoServers(t *testing.T) {
	branch(t, "pooled", "echo 'allow pool' >>site/profile/files/access")
	run(t, "", 0, `mkdir /root/pool
		curl -fsS -G `+plainAPI+`/query/v4 --data-urlencode 'query=inventory[facts] { certname = "web1.example.com" }' >/root/web1.json
		for n in $(seq 30); do
			ruby -rjson -e 'puts JSON.generate(name: ARGV[0], values: JSON.parse(STDIN.read)[0]["facts"])' p$n.example.com \
				</root/web1.json >/root/pool/p$n.json
		done`)
	const review = "repair review production..pooled --json --fleet /root/pool --jobs 1" + withServer
	alone := run(t, "", 0, review)
	second := strings.TrimSpace(run(t, "", 0, "./second-server.sh"))
	shared := run(t, "", 0, review+`,https://puppet.example.com:8141 --debug 2>/root/pool.log &
		answers() { grep -c ':8141 endpoint=/puppet/v4/catalog.*answer=200' /root/pool.log; }
		while [ -n "$(jobs -r)" ] && [ "$(answers)" -lt 3 ]; do sleep 0.1; done
		kill -KILL `+second+`
		wait $!`)
	if shared != alone {
		t.Errorf("one server gives\n%.3000s\nand two give\n%.3000s", alone, shared)
	}
	if got := decoded[analysis](t, shared).AffectedNodes; len(got) != 30 {
		t.Errorf("it changes %v", got)
	}
	run(t, "", 0, "grep -q ':8141 .*answer=200' /root/pool.log; grep -q ':8141 .*answer=error' /root/pool.log")
}
