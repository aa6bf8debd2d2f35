package model

import "repair/verify/internal/lang"

// A concat_fragment's text is in its concat_file.
func init() {
	register("Concat_fragment", rankFile, func(_ *builder, r *Resource) *lang.Stmt { return missingSource(r) })
}
