package hiera

import "repair/internal/value"

func (d *Document) Data() value.Hash { return d.data }
