package model

import "repair/verify/internal/lang"

// A notify reports a change in every run.
func init() {
	register("Notify", rankCommand, func(*builder, *Resource) *lang.Stmt { return lang.Changed })
}
