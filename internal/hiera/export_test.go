package hiera

import "repair/internal/value"

const (
	MaxBytes = maxBytes
	MaxDepth = maxDepth
)

func (d *Document) Data() value.Hash { return d.data }
