package deadline

import (
	"context"
	"testing"
)

func TestWorkThatIgnoresItsContextIsLeftBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if !Met(ctx, cancel) {
		t.Error("work that has ended counts as late")
	}
	if Met(ctx, func() { <-t.Context().Done() }) {
		t.Error("work that goes on counts as ended")
	}
}
