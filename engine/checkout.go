package engine

import (
	"cmp"
	"context"

	"repair/engine/internal/worktree"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/trace"
)

// openCheckout asks git about the code, and returns it as it is to be compiled: a sparse checkout with its left-out files.
func (s *Session) openCheckout(ctx context.Context, code puppet.Code) (*worktree.Checkout, puppet.Code, error) {
	checkout, err := worktree.Open(ctx, code.Dir)
	if err != nil {
		return nil, code, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.cleanup = append(s.cleanup, checkout.Close)
	return checkout, withLeftOutFiles(code, checkout), nil
}

// withLeftOutFiles is the code with the files that a sparse checkout leaves out.
func withLeftOutFiles(code puppet.Code, checkout *worktree.Checkout) puppet.Code {
	if checkout.Whole != checkout.Dir {
		code.Dir = checkout.Whole
		code.Checkout = checkout.Dir
		code.DeployedAt = cmp.Or(code.DeployedAt, checkout.Dir)
	}
	return code
}

// checkedOutSite is the recorded site, with what git says of its code now.
func (s *Session) checkedOutSite(
	ctx context.Context, code puppet.Code, recording *trace.Recording, use purpose,
) (*site, []reason.Reason, error) {
	checkout, code, err := s.openCheckout(ctx, code)
	if err != nil {
		return nil, nil, err
	}
	site, warnings, err := s.engine.recordedSite(ctx, code, recording, use, s.engine.ahead.Swap(nil))
	if err != nil {
		return nil, nil, err
	}
	site.checkout = checkout
	return site, warnings, nil
}

// readOnly returns the test for files that no patch may edit.
func (s *site) readOnly(ctx context.Context) (func(path string) bool, error) {
	installed, err := s.installed(ctx)
	if err != nil {
		return nil, err
	}
	isForeign := s.checkout.ReadOnly(ctx, installed)
	return func(path string) bool { return s.engine.rules.ProtectsFile(path) || isForeign(path) }, nil
}

// readyToWrite fails if the work tree is no longer what was verified, or lacks one of the files since it is sparse.
func (s *site) readyToWrite(ctx context.Context, paths []string) error {
	now, err := worktree.Open(ctx, s.checkout.Dir)
	if err != nil {
		return err
	}
	defer now.Close()
	if err := s.unchangedIn(now.Whole); err != nil {
		return err
	}
	return now.RefuseLeftOut(ctx, paths)
}
