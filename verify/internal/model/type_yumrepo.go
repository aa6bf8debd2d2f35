package model

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/value"
	"repair/verify/internal/lang"
)

func init() { register("Yumrepo", rankRepository, yumrepoModel) }

func yumrepoModel(b *builder, r *Resource) *lang.Stmt {
	b.assume("A package that the distribution has is available whether or not the catalog's repositories and keys are in place.")
	section := name(r.Resource)
	file := cmp.Or(r.Text("target"), "/etc/yum.repos.d/"+section+".repo")
	if absent(r) {
		sections := b.formatOf("section", func(text string) map[string]string {
			found := map[string]string{}
			for key := range parseINI(text) {
				name, _, _ := strings.Cut(key, "] ")
				found[name[1:]] = ""
			}
			return found
		})
		return b.keepEntryIn(file, recordEntry(sections, section), "")
	}
	var steps []*lang.Stmt
	for _, param := range r.Params {
		if slices.Contains(metaparameters, param.Key) || slices.Contains([]string{"ensure", "name", "provider", "target"}, param.Key) {
			continue
		}
		setting, line := param.Key, ""
		if setting == "descr" {
			setting = "name"
		}
		if param.Value != "absent" {
			line = setting + "=" + strings.ReplaceAll(value.Text(param.Value), "\n", " ")
		}
		steps = append(steps, b.keepEntryIn(file, iniEntry(section, setting), line))
	}
	return lang.Do(steps...)
}
