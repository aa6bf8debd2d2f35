package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The code branches on each node's number, so that no compile can stand for another. Only n07 runs the second patched line.
func TestShardsMergeIntoTheSameReport(t *testing.T) {
	const code = "include app\nif $serial %% 3 == 0 { file { '/etc/a': mode => '%s' } }\n" +
		"if $serial == 7 { file { '/etc/b': mode => '%[1]s' } }\n"
	e := largeSite(t, map[string]string{"manifests/site.pp": fmt.Sprintf(code, "0600")})
	patch := map[string]string{"manifests/site.pp": fmt.Sprintf(code, "0640")}
	whole, _ := review(t, e, ReviewRequest{}, patch)
	parts := t.TempDir()
	for index := 1; index <= 3; index++ {
		e.options.Shard = Shard{index, 3}
		_, c := review(t, e, ReviewRequest{}, patch)
		if len(c.Part.Outcomes) > 16 {
			t.Errorf("shard %d has %d of 24 nodes", index, len(c.Part.Outcomes))
		}
		text, err := json.Marshal(c.Part)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(parts, fmt.Sprint(index, ".json")), text, 0o644))
	}
	e.options.Shard, e.options.Merge = Shard{}, parts
	s := startReview(t, e, ReviewRequest{}, patch)
	if merged := finished(t, s); asJSON(t, merged) != asJSON(t, whole) || !merged.Candidates[0].Verified || compiledBy(s) != 3 {
		t.Errorf("with %d nodes compiled, the merged report is\n%s\nand the whole one\n%s", compiledBy(s), asJSON(t, merged), asJSON(t, whole))
	}

	must(t, os.Remove(filepath.Join(parts, "2.json")))
	_, c := review(t, e, ReviewRequest{}, patch)
	equal(t, "without one part", c.AffectedNodes, whole.Candidates[0].AffectedNodes...)
	if !strings.Contains(fmt.Sprint(c.Warnings), "no shard had") {
		t.Errorf("the warnings are %q", c.Warnings)
	}

	_, err := startReview(t, e, ReviewRequest{}, map[string]string{"data/common.yaml": "app::workers: 2\n"}).Wait()
	refused(t, err, "of another patch")
	e.put(t, "data/roles/web.yaml", "app::workers: 5\n")
	_, err = startReview(t, e, ReviewRequest{}, patch).Wait()
	refused(t, err, "from other code")
}
