package engine

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/reason"
	"repair/internal/source"
)

var (
	// codeFile matches what a compile could read. Plans, tasks, tests and documents are none of it.
	codeFile = regexp.MustCompile(`(?:^|/)(?:(?:manifests|functions|types)/.*\.pp|(?:hiera)?data/.*\.(?:e?yaml|json)|(?:templates|files)/.*)$`)
	testFile = regexp.MustCompile(`(?:^|/)spec/`)
	// pluginFile matches the Ruby that runs on the agent, where no compile can try it.
	pluginFile = regexp.MustCompile(`(?:^|/)(?:facts\.d|lib/facter|lib/puppet/(?:provider|type))/`)
)

// unread lists the patched files that could matter to some node, and that wasRead denies.
func (t *trial) unread(wasRead func(string) bool) source.Patch {
	return slices.DeleteFunc(slices.Clone(t.summary.Files), func(file source.FileChange) bool {
		return file.New == nil || !codeFile.MatchString(file.Path) || testFile.MatchString(file.Path) || wasRead(file.Path)
	})
}

// warnOfUnread follows the last compile.
func (t *trial) warnOfUnread() {
	if names := t.unread(t.site.hasRead).Paths(); len(names) > 0 {
		t.warn(reason.UnreadFiles.With(names))
	}
}

// malformed returns the syntax errors that the patch puts into files which no compile would meet them in.
func (t *trial) malformed(ctx context.Context, wasRead func(string) bool) (faults []string, err error) {
	for _, file := range t.unread(wasRead) {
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
	return faults, nil
}

func (t *trial) parse(ctx context.Context, name string, text []byte) (*source.Diagnostic, error) {
	var err error
	switch asset := strings.Contains(name, "/files/") || strings.Contains(name, "/templates/"); {
	case asset:
	case path.Ext(name) == ".pp":
		_, err = t.site.base.pool.Outline(ctx, text)
	default:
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
