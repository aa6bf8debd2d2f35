// Package drift finds how a machine differs from its cached catalog. Each difference is a change whose Before is what
// the catalog asks for.
package drift

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/reason"
	"repair/internal/value"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
)

// Options say what to compare with.
type Options struct {
	// RawCatalog is the cached catalog's JSON.
	RawCatalog []byte
	// ModuleDirs are patterns for the directories that hold modules, where the code is on this machine.
	ModuleDirs []string
	Config     config.Config
}

// Result is the drift, before its secrets are redacted.
type Result struct {
	Changes []diffmodel.Change
	// Secret holds the digests of the secret files.
	Secret   map[string]bool
	Warnings []reason.Reason
}

// maxNamedResources is how many resources one warning names.
const maxNamedResources = 8

type attrs = map[string]string

type finder struct {
	Options
	Result
	catalog *catalog.Catalog
	// static is the catalog's JSON, for what a static one knows of sources. checksums has those of files, by title.
	static        value.Hash
	checksums     map[string]string
	key           []byte
	users, groups map[string]attrs
	manager       host.Manager
	packages      func() map[string]host.Package
	services      func() map[string]host.Service
	unitAliases   func() map[string]string
	// edited has, by path, a file's text as the resources that manage its lines would leave it.
	edited map[string]string
	// skipped has the resources that could not be compared, by the reason.
	skipped map[reason.Code][]string
}

// Find compares the machine with the catalog.
func Find(ctx context.Context, o Options) (Result, error) {
	cat, document, err := readInClear(o.RawCatalog)
	if err != nil {
		return Result{}, err
	}
	manager := host.FindManager(ctx)
	f := &finder{
		Options: o, Result: Result{Secret: map[string]bool{}}, catalog: cat, static: document, key: newKey(),
		checksums: map[string]string{},
		manager:   manager, edited: map[string]string{}, skipped: map[reason.Code][]string{},
		unitAliases: sync.OnceValue(host.UnitAliases),
		services: sync.OnceValue(func() map[string]host.Service {
			services, _ := host.ReadServices(ctx) // Each service is then reported as not compared.
			return services
		}),
		packages: sync.OnceValue(func() (packages map[string]host.Package) {
			if manager != nil {
				packages, _ = manager.Read(ctx) // Each package is then reported as not compared.
			}
			return packages
		}),
	}
	metadata, _ := dig(document, "metadata").(value.Hash)
	for _, file := range metadata {
		f.checksums[file.Key] = value.Text(dig(file.Value, "checksum", "value"))
	}
	f.users, f.groups = classify.Accounts(readText("/etc/passwd"), readText("/etc/group"))
	compare := map[string]func(*catalog.Resource){
		"File": f.file, "Concat_file": f.file, "File_line": f.editLines, "Ini_setting": f.editLines, "Package": f.pkg, "Service": f.service,
		"User": f.user, "Group": f.group, "Host": f.host, "Cron": f.cron, "Ssh_authorized_key": f.authorizedKey, "Mount": f.mount,
	}
	stateless := strings.Fields("Concat_fragment Notify Anchor Schedule Filebucket Resources")
	for _, r := range cat.Resources {
		switch {
		case !r.Native || slices.Contains(stateless, r.Type) || r.Flag("noop", false):
		case compare[r.Type] == nil:
			f.skip(r, reason.CaptureUnknownType)
		default:
			compare[r.Type](r)
		}
	}
	f.listEdited()
	var changes []*diffmodel.Change
	for i := range f.Changes {
		changes = append(changes, &f.Changes[i])
	}
	classify.NoteOwners(ctx, manager, classify.Manages(cat), changes)
	for _, why := range slices.Sorted(maps.Keys(f.skipped)) {
		refs := f.skipped[why]
		if len(refs) > maxNamedResources {
			refs = append(refs[:maxNamedResources], fmt.Sprintf("and %d more", len(refs)-maxNamedResources))
		}
		f.Warnings = append(f.Warnings, reason.CaptureNotCompared.With(why.With(), strings.Join(refs, ", ")))
	}
	return f.Result, nil
}

// readInClear reads a catalog with its Sensitive values as they are, since they have to be compared.
func readInClear(raw []byte) (cat *catalog.Catalog, document value.Hash, err error) {
	if err := document.UnmarshalJSON(raw); err != nil {
		return nil, nil, err
	}
	resources, _ := dig(document, "resources").([]any)
	for i, resource := range resources {
		hash, _ := resource.(value.Hash)
		resources[i] = hash.Without("sensitive_parameters")
	}
	if raw, err = document.MarshalJSON(); err == nil {
		cat, err = catalog.ReadCached(raw)
	}
	return cat, document, err
}

func dig(v any, keys ...string) any {
	for _, key := range keys {
		hash, _ := v.(value.Hash)
		v, _ = hash.Get(key)
	}
	return v
}

func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (f *finder) skip(r *catalog.Resource, why reason.Code) {
	f.skipped[why] = append(f.skipped[why], r.Ref())
}

func (f *finder) add(change diffmodel.Change) {
	if !slices.ContainsFunc(f.Changes, func(listed diffmodel.Change) bool { return listed.String() == change.String() }) {
		f.Changes = append(f.Changes, change)
	}
}

// thing lists a change if actual, which is nil for a missing thing, differs from the attributes that r wants.
// The Before of a missing thing is wanted on top of defaults.
func (f *finder) thing(change diffmodel.Change, r *catalog.Resource, wanted, defaults, actual attrs) {
	maps.DeleteFunc(wanted, func(_, text string) bool { return text == "" || isOpaque(text) })
	expected := maps.Clone(actual)
	if expected == nil {
		expected = attrs{}
		maps.Copy(expected, defaults)
	}
	maps.Copy(expected, wanted)
	change.Before = &diffmodel.State{Attrs: expected}
	change.After = &diffmodel.State{Absent: actual == nil, Attrs: actual}
	if r.Text("ensure") == "absent" {
		change.Before = &diffmodel.State{Absent: true}
		if actual == nil {
			return
		}
	} else if actual != nil && maps.Equal(expected, actual) {
		return
	}
	f.add(change)
}

func isOpaque(text string) bool {
	return strings.HasPrefix(text, catalog.SensitivePrefix) || strings.HasPrefix(text, catalog.DeferredPrefix)
}
