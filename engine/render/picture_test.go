package render

import (
	"strings"
	"testing"

	"repair/engine/report"
)

func TestTwoOrdersStaySideBySideAtAnyWidth(t *testing.T) {
	long := "File[/etc/nginx/sites-available/shop.example.com.conf]"
	theme := Theme{ASCII: true}
	lines := Indent(4, theme.orders(&report.Picture{
		Steps: [][2]string{{"Package[nginx]", long}, {long, ""}},
		Ends:  [2]string{"succeeds", "fails: no directory"}, Failed: [2]bool{false, true},
	})...)
	for _, width := range []int{40, 80, 160} {
		var halves [2]string
		dividers := map[int]bool{}
		for _, row := range theme.Wrap(width, lines...) {
			var text string
			for _, span := range row.Spans {
				text += span.Text
			}
			left, right, _ := strings.Cut(text, "|")
			dividers[len(left)] = true
			halves[0] += strings.TrimSpace(left)
			halves[1] += strings.TrimSpace(right)
			if len(text) > width {
				t.Errorf("at width %d: %q", width, text)
			}
		}
		if len(dividers) != 1 || !strings.Contains(halves[0], long) || !strings.Contains(halves[1], long) {
			t.Errorf("at width %d the dividers are at %v, between %q", width, dividers, halves)
		}
	}
}
