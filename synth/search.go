package synth

import (
	"context"
	"errors"
)

// Search returns the best patches that it finds within the budget.
func Search(context.Context, Problem) (*Result, error) {
	return nil, errors.New("synthesis is not built yet")
}
