package model

import "repair/verify/internal/lang"

// These types order or configure others, and leave the machine alone. A concat_fragment's text is in its concat_file.
func init() {
	for _, name := range []string{"Anchor", "Stage", "Schedule", "Filebucket", "Concat_fragment"} {
		register(name, rankFile, func(*builder, *Resource) *lang.Stmt { return nil })
	}
}
