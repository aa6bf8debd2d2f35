package main

import (
	"encoding/json"
	"testing"
)

const reviewFlagsOfSurge = " --repo control-repo --fleet fleet --jobs 1"

func TestReviewOfTheWorkTreeAsMarkdown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("control-repo/data/common.yaml", "---\nproxy::connections: 512\nproxy::keepalive: 65\n")
	stdout, _ := d.run(0, d.git("diff"), "review - --markdown"+reviewFlagsOfSurge)
	d.holds(stdout, "## ✅ Verified", "### api1.example.com", "-connections 256;\n+connections 512;\n", `Restarts Service\[proxy\]`,
		"No change on web1.example.com")
}

func TestReviewOfRevisionsThatBringInACycle(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.commitFile("control-repo/manifests/site.pp", "include proxy\nService['proxy'] -> File <| |>\n")
	stdout, _ := d.run(1, "", "review HEAD~1..HEAD --json"+reviewFlagsOfSurge)
	var result struct {
		Verified *bool
		Findings struct{ Introduced []struct{ Kind string } }
	}
	must(t, json.Unmarshal([]byte(stdout), &result))
	if result.Verified == nil || *result.Verified || len(result.Findings.Introduced) == 0 || result.Findings.Introduced[0].Kind != "cycle" {
		t.Error(stdout)
	}
	d.repoIsUntouched()

	_, stderr := d.run(2, "", "review HEAD~9..HEAD"+reviewFlagsOfSurge)
	d.holds(stderr, "no revision HEAD~9")
	_, stderr = d.run(2, "", "review ../missing.patch"+reviewFlagsOfSurge)
	d.holds(stderr, "cannot read the patch")
}

func TestReviewInShards(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run(0, "", suggestSurge+" --limit 1 --pick 1 --patch fix.patch")
	const review = "review fix.patch --repo control-repo --fleet fleet --jobs 1 "
	for _, index := range []string{"1", "2"} {
		part, _ := d.run(0, "", review+"--shard "+index+"/2")
		d.write("parts/"+index+".json", part)
	}
	whole, _ := d.run(0, "", review+"--json")
	if merged, _ := d.run(0, "", review+"--json --merge parts"); merged != whole {
		t.Errorf("the merged report is\n%s\nand the whole one\n%s", merged, whole)
	}
	_, stderr := d.run(2, "", review+"--shard 3/2")
	d.holds(stderr, "such as 1/4")
	_, stderr = d.run(2, "", review+"--merge fleet")
	d.holds(stderr, "is no part of a review")
}
