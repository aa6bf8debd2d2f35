package fleet

import (
	"testing"

	"repair/internal/catalog"
)

func TestBaselinesShareWhatIsEqual(t *testing.T) {
	var s Shared
	of := func(text string) *catalog.Catalog {
		c := &catalog.Catalog{Resources: []*catalog.Resource{{Title: "same"}, {Title: "own", Content: &catalog.Content{Bytes: []byte(text)}}}}
		s.Absorb(c)
		return c
	}
	if a, b := of("a"), of("b"); a.Resources[0] != b.Resources[0] || string(b.Resources[1].Content.Bytes) != "b" {
		t.Errorf("got %+v and %+v", a, b)
	}
}
