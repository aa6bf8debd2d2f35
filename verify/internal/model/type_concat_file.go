package model

// A concat_file is the file resource that it generates. The catalog has the joined text of its fragments.
func init() { register("Concat_file", rankFile, fileModel) }
