package propose

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"repair/internal/value"
)

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth > 0 && kind == 0:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	case depth > 0 && kind == 1:
		hash := value.Hash{}
		for key := range 4 {
			if random.IntN(2) == 0 {
				hash = hash.With(fmt.Sprint("key", key), randomValue(random, depth-1))
			}
		}
		return hash
	}
	return []any{"a", "b", int64(1), true}[random.IntN(4)]
}

func TestEachDeltaBringsAValueNearer(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		old, wanted := randomValue(random, 3), randomValue(random, 3)
		got := old
		for steps := 0; !value.Equal(got, wanted); steps++ {
			deltas := Deltas(got, wanted)
			if len(deltas) == 0 || steps > 200 {
				t.Fatalf("seed %d: from %v the deltas end at %v, not %v", seed, old, got, wanted)
			}
			got = deltas[len(deltas)-1].Apply(got)
		}
	}
}
