package main

import (
	"path/filepath"
	"testing"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/trace"
)

func TestShowSaysWhatTheNodeRan(t *testing.T) {
	d := newDesk(t)
	recording := &trace.Recording{Origin: "recorded", Catalog: []byte(`{"code_id": "0a1b2c3d"}`), Node: catalog.Node{
		Certname: "web1", Environment: "staging",
		Facts:       value.Hash{{Key: "puppetversion", Value: "8.10.0"}},
		ServerFacts: value.Hash{{Key: "servername", Value: "puppet.example.com"}},
	}}
	must(t, recording.Save(filepath.Join(d.dir, "served.rec")))

	text, _ := d.run(0, "", "show served.rec")
	d.holds(text, "\nPuppet 8.10.0, server puppet.example.com, environment staging, revision 0a1b2c3d\n")
	text, _ = d.run(0, "", "show --json served.rec")
	d.holds(text, `"puppet_version": "8.10.0"`, `"server": "puppet.example.com"`, `"revision": "0a1b2c3d"`)
}
