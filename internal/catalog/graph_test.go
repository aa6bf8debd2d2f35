package catalog

import (
	"strings"
	"testing"
)

func TestRunOrderFollowsTheManifestUnlessAnEdgeSaysOtherwise(t *testing.T) {
	c := &Catalog{Edges: []Edge{
		{From: "File[c]", To: End("Class[X]")}, {From: End("Class[X]"), To: "File[a]"}, {From: "File[e]", To: "File[e]"},
	}}
	for _, title := range strings.Fields("a b c d e") {
		c.Resources = append(c.Resources, &Resource{Type: "File", Title: title, Native: true})
	}
	var got string
	for _, r := range c.RunOrder() {
		got += r.Title
	}
	if got != "bcad" {
		t.Errorf("got %s", got)
	}
}
