package engine

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"

	"repair/engine/report"
	"repair/internal/source"
)

var (
	// assetFile matches what a module serves or renders, whatever its name.
	assetFile = regexp.MustCompile(`(?:^|/)(?:templates|files)/`)
	// codeFile matches manifests and data.
	codeFile = regexp.MustCompile(`(?:^|/)(?:(?:manifests|functions|types)/.*\.pp|(?:hiera)?data/.*\.(?:e?yaml|json))$`)
	// toolFile matches what is meant for people and for other tools than Puppet's compiler.
	toolFile = regexp.MustCompile(`(?:^|/)(?:\.|(?:tests?|examples|docs?|plans|tasks|locales)/|[A-Z][^/.]*$|` +
		`(?:metadata\.json|Gemfile\.lock|Puppetfile\.lock|bolt-project\.yaml|inventory\.yaml)$)|\.(?:md|markdown|rst|adoc)$|` +
		`^(?:scripts|bin)/|^[^/]*\.(?:sh|txt)$`)
	testFile = regexp.MustCompile(`(?:^|/)spec/`)
	// pluginFile matches the Ruby that runs on the agent, where no compile can try it.
	pluginFile = regexp.MustCompile(`(?:^|/)(?:facts\.d|lib/facter|lib/puppet/(?:provider|type))/`)
)

// mayMatter is whether a file could be part of some node's catalog.
func mayMatter(path string) bool {
	return !testFile.MatchString(path) && (assetFile.MatchString(path) || codeFile.MatchString(path) || !toolFile.MatchString(path))
}

// unread lists the patched files that could matter to some node, and that none has read. Plugins have a check of their own.
func (t *trial) unread() source.Patch {
	// A Puppetfile may take its versions from other files, whose change the check of the modules then covers.
	otherVersions := slices.ContainsFunc(t.given, func(c report.Check) bool { return c.Name == report.Modules })
	return slices.DeleteFunc(slices.Clone(t.summary.Files), func(file source.FileChange) bool {
		isCode := codeFile.MatchString(file.Path) || assetFile.MatchString(file.Path) || path.Ext(file.Path) == ".rb"
		return otherVersions && !isCode || !mayMatter(file.Path) || pluginFile.MatchString(file.Path) || t.attempts.files[file.Path] != nil
	})
}

// malformed returns the syntax errors that the patch puts into files which no compile so far has met them in.
func (t *trial) malformed(ctx context.Context) (faults []string, err error) {
	for _, file := range t.unread() {
		if file.New == nil || !codeFile.MatchString(file.Path) || assetFile.MatchString(file.Path) {
			continue
		}
		fault, err := t.parse(ctx, file.Path, file.New)
		if fault != nil && file.Old != nil {
			var old *source.Diagnostic
			if old, err = t.parse(ctx, file.Path, file.Old); old != nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if fault != nil {
			faults = append(faults, fault.Error())
		}
	}
	return append(faults, malformedSecrets(t.summary.Files)...), nil
}

func (t *trial) parse(ctx context.Context, name string, text []byte) (*source.Diagnostic, error) {
	var err error
	if path.Ext(name) == ".pp" {
		_, err = t.site.base.pool.Outline(ctx, text)
	} else {
		_, err = t.site.base.pool.DataNodes(ctx, text)
	}
	fault, isFault := errors.AsType[*source.Diagnostic](err)
	if !isFault {
		return nil, err
	}
	located := *fault
	located.File = name
	return &located, nil
}
