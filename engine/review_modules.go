package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
)

// defaultModuledir is where a directory of modules goes in a repo that has no Puppetfile.
const defaultModuledir = "modules"

// side is the Puppetfile before or after a patch.
type side struct {
	puppet.Declarations
	// fault is why it cannot be evaluated.
	fault *source.Diagnostic
	// given is the directory that stands in for its modules, or "".
	given string
}

func (e *Engine) sideOf(ctx context.Context, code puppet.Code, dir, given string) (side, error) {
	code.Dir = dir
	declared, err := e.pool.Declarations(ctx, code)
	if fault, ok := errors.AsType[*source.Diagnostic](err); ok {
		return side{fault: fault, given: given}, nil
	}
	return side{Declarations: declared, given: given}, err
}

func (s side) standIn() worktree.StandIn {
	standIn := worktree.StandIn{Directory: s.given, Moduledir: cmp.Or(s.Moduledir, defaultModuledir), Installed: s.Installed()}
	for _, module := range s.Modules {
		if module.Local {
			standIn.Local = append(standIn.Local, module.Dir)
		}
	}
	return standIn
}

// chooseModules gives each side of a change the modules that were named for it.
// It returns the check `modules`, or nothing if the change leaves them as they are.
func (e *Engine) chooseModules(
	ctx context.Context, code puppet.Code, change *worktree.Proposal, request ReviewRequest,
) ([]report.Check, error) {
	before, err := e.sideOf(ctx, code, change.Base, request.OldModules)
	if err != nil {
		return nil, err
	}
	after := before
	after.given = request.NewModules
	edited := slices.Contains(change.Patch.Paths(), "Puppetfile")
	if edited || before.ReadsFiles || before.fault != nil || change.Links {
		dir, err := change.Patched()
		if err != nil {
			return nil, err
		}
		if after, err = e.sideOf(ctx, code, dir, request.NewModules); err != nil {
			return nil, err
		}
	}
	if before.given != "" && before.fault == nil {
		if err := change.UseOldModules(before.standIn()); err != nil {
			return nil, err
		}
	}
	if after.given != "" && after.fault == nil {
		if err := change.UseNewModules(after.standIn()); err != nil {
			return nil, err
		}
	}
	if fault := cmp.Or(after.fault, before.fault); fault != nil && len(change.Submodules) == 0 {
		if !edited && before.fault != nil && after.fault != nil && cmp.Or(before.given, after.given) == "" {
			change.Notes = append(change.Notes, fault.String()+": "+fault.Summary)
			return nil, nil
		}
		return modulesUnknown(fault.String()+": "+fault.Summary, fault.Remedy), nil
	}
	return e.compareModules(ctx, code, change, before, after)
}

func modulesUnknown(why, remedy string) []report.Check {
	return []report.Check{{Name: report.Modules, Verdict: report.Unknown, Summary: why, Details: []string{remedy}}}
}

func (e *Engine) compareModules(
	ctx context.Context, code puppet.Code, change *worktree.Proposal, before, after side,
) ([]report.Check, error) {
	const sameModules = ", and both sides were compiled with the same modules"
	if len(change.Submodules) > 0 {
		return modulesUnknown("the patch moves the submodule "+reason.Few(change.Submodules)+sameModules,
			"Review the submodule's own change."), nil
	}
	old := before.Unlike(after.Declarations)
	fresh := after.Unlike(before.Declarations)
	if len(old) == 0 && len(fresh) == 0 {
		return nil, nil
	}
	if before.given == "" && after.given == "" {
		return modulesUnknown("the patch changes what the Puppetfile installs"+sameModules,
			"Install each side's modules, and give --old-modules and --new-modules."), nil
	}
	patched, err := change.Patched()
	if err != nil {
		return nil, err
	}
	code.Dir = change.Base
	if unknown, err := e.unseenModules(ctx, code, before, old); unknown != nil || err != nil {
		return unknown, err
	}
	code.Dir = patched
	if unknown, err := e.unseenModules(ctx, code, after, fresh); unknown != nil || err != nil {
		return unknown, err
	}
	if name := sharedModule(change.Base, patched, old, fresh); name != "" {
		return modulesUnknown("the patch changes the module "+name+sameModules, "Install each side's modules in a directory of its own."), nil
	}
	return []report.Check{{Name: report.Modules, Verdict: report.Proved, Summary: "each side was compiled with its own modules"}}, nil
}

// unseenModules returns an unknown if one side is not compiled with its own copy of each changed module.
func (e *Engine) unseenModules(ctx context.Context, code puppet.Code, s side, changed []puppet.PuppetfileModule) ([]report.Check, error) {
	if len(changed) == 0 {
		return nil, nil
	}
	for _, module := range changed {
		if filepath.Dir(module.Dir) != s.Moduledir {
			return modulesUnknown(fmt.Sprintf("the patch changes %s, which is installed at %s, "+
				"outside the directory that --old-modules and --new-modules stand in for", module.Name, module.Dir),
				"Review that module's own change."), nil
		}
	}
	if missing := (puppet.Puppetfile{Modules: changed}).Missing(code.Dir); missing != nil {
		return modulesUnknown(fmt.Sprintf("the patch changes %s, which %s lacks", reason.Few(missing), cmp.Or(s.given, "the work tree")),
			"Install each side's modules, and give --old-modules and --new-modules."), nil
	}
	layout, err := e.pool.Layout(ctx, code, e.options.Environment)
	if err != nil {
		return nil, err
	}
	for _, module := range changed {
		found, onPath := layout.Modules[module.Name]
		if !onPath || filepath.IsAbs(found) && !sameDirectory(found, filepath.Join(code.Dir, module.Dir)) {
			return modulesUnknown(fmt.Sprintf("the patch changes %s, which Puppet does not take from %s", module.Name, s.Moduledir),
				"Name "+s.Moduledir+" in the modulepath of environment.conf, by a relative path."), nil
		}
	}
	return nil, nil
}

// sharedModule names a changed module for which both sides have the very same directory, or is "".
func sharedModule(beforeDir, afterDir string, old, fresh []puppet.PuppetfileModule) string {
	for _, module := range fresh {
		if slices.Contains(old, module) && sameDirectory(filepath.Join(beforeDir, module.Dir), filepath.Join(afterDir, module.Dir)) {
			return module.Name
		}
	}
	return ""
}

func sameDirectory(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
