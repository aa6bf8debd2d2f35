package trace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"repair/internal/catalog"
	"repair/trace/internal/session"
)

// Handover leaves recordings where the user who logged in can fetch them without root.
type Handover struct {
	// Outbox is a directory of that user's, and Preview the name in it for what is known as the recording begins.
	Outbox, Preview string
}

// Leave puts a copy of a recording into the outbox.
func (h Handover) Leave(r *Recording) error { return h.write(r.ID()+".rec", r) }

// LeavePreview gives the node and its catalog, as a recording without changes has them.
func (h Handover) LeavePreview(o Options, node catalog.Node, cachedCatalog []byte) error {
	outcome := session.Outcome{Node: node, RawCatalog: cachedCatalog}
	outcome.Catalog, _ = catalog.ReadCached(cachedCatalog) // The recording itself warns of that.
	preview := assemble(outcome, o.Config)
	preview.Origin = "recorded"
	return h.write(h.Preview, preview)
}

func (h Handover) write(name string, r *Recording) error {
	// The directory is another user's, so no link in it may lead root elsewhere.
	root, err := os.OpenRoot(h.Outbox)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	draft := "." + filepath.Base(name)
	_ = root.Remove(draft) // A crash may have left one.
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), r.write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return root.Rename(draft, name)
}

// LeaveUnfinished recovers the sessions that a crash or a reboot cut short, and leaves them too.
func (h Handover) LeaveUnfinished(ctx context.Context, o Options) error {
	crashed, _ := session.List(o.trustedStateDirs())
	for range crashed {
		result, err := Recover(ctx, o)
		if err == nil {
			err = h.Leave(result.Recording)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AwaitRecorders reports whether all recordings that are under way on this machine have ended within that time.
func AwaitRecorders(ctx context.Context, most time.Duration) bool {
	for start := time.Now(); time.Since(start) < most && ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if _, running := session.List(Options{}.trustedStateDirs()); running == nil {
			return true
		}
	}
	return false
}

// Keep saves a recording that came from the host of that name, as Record would have. Of the options it uses Output and Messages.
func Keep(o Options, r *Recording, host string) (string, error) {
	output, err := checkOutput(o.Output)
	if err != nil {
		return "", err
	}
	path, err := o.save(r, output)
	if err != nil {
		return "", err
	}
	known := Look(path, r)
	known.SSH = host
	return path, known.Save()
}

// CheckOutput fails if a recording could not be written to that file. It may be "".
func CheckOutput(output string) error {
	_, err := checkOutput(output)
	return err
}
