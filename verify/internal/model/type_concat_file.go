package model

import (
	"slices"

	"repair/verify/internal/lang"
)

func init() { register("Concat_file", rankFile, concatFileModel) }

// A concat_file is the file resource that it generates. The catalog has the joined text of its fragments, but for those from local files.
func concatFileModel(b *builder, r *Resource) *lang.Stmt {
	if absent(r) {
		return fileModel(b, r)
	}
	var reads []*lang.Stmt
	for _, fragment := range b.localFragments {
		tagged := r.Text("tag") != "" && fragment.Text("tag") == r.Text("tag")
		if !tagged && !slices.Contains([]string{r.Title, filePath(r.Resource)}, fragment.Text("target")) {
			continue
		}
		taken := b.cell("other", "the text of "+fragment.Ref(), "content", anyValue)
		reads = append(reads, b.through(b.at(localSource(fragment.Texts("source")[0])), func(from place) *lang.Stmt {
			return lang.Do(b.needFile(from), keep(taken, b.attribute(from.node, "content")))
		}))
	}
	return lang.Do(lang.Do(reads...), fileModel(b, r))
}
