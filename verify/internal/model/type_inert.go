package model

import "repair/verify/internal/lang"

// These types order or configure others, and leave the machine alone.
func init() {
	for _, name := range []string{"Anchor", "Stage", "Schedule", "Filebucket"} {
		register(name, rankFile, func(*builder, *Resource) *lang.Stmt { return nil })
	}
}
