package trace

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"repair/diffmodel"
)

// maxPath is twice what the kernel takes, so no path that a recorder has seen is longer.
const maxPath = 8192

// checkBlobs counts a content for each change that names it, since each change is compared and shown by itself.
func checkBlobs(changes []storedChange, members map[string][]byte) error {
	total := 0
	for _, c := range changes {
		for _, side := range []struct {
			state *storedState
			blob  string
		}{{c.Before, c.BeforeBlob}, {c.After, c.AfterBlob}} {
			content, found := members[side.blob]
			if side.blob != "" && (!found || side.state == nil) {
				return fmt.Errorf("%.200q: its content %.200q is missing", c.Name, side.blob)
			}
			total += len(content)
			if total > maxUnpacked {
				return fmt.Errorf("its changes hold more than %d MB of content", maxUnpacked>>20)
			}
		}
	}
	return nil
}

// validate checks what the later stages rely on. The node's names and the paths become parts of file names.
func validate(r *Recording) error {
	if names := r.Node.Certname + r.Node.Environment; strings.ContainsAny(names, "/\x00") || strings.Contains(names, "..") {
		return fmt.Errorf("the certname %.200q or the environment %.200q is not valid", r.Node.Certname, r.Node.Environment)
	}
	for _, change := range r.Changes {
		if err := validateChange(change); err != nil {
			return fmt.Errorf("%.200q: %w", change.String(), err)
		}
	}
	return nil
}

func validateChange(c diffmodel.Change) error {
	var paths []string
	switch c.Kind {
	case diffmodel.File, diffmodel.Directory, diffmodel.Link:
		paths = []string{c.Name}
	case diffmodel.Rename:
		paths = []string{c.Name, c.From}
	case diffmodel.Package, diffmodel.User, diffmodel.Group, diffmodel.AuthorizedKey, diffmodel.Cron, diffmodel.Host,
		diffmodel.Mount, diffmodel.Service, diffmodel.Reading, diffmodel.Unread:
	default:
		return errors.New("no such kind of change")
	}
	if c.In != "" {
		paths = append(paths, c.In)
	}
	for _, name := range paths {
		if len(name) > maxPath {
			return errors.New("its path is too long")
		}
		if !path.IsAbs(name) || path.Clean(name) != name || strings.Contains(name, "\x00") {
			return errors.New("its path is not absolute and plain")
		}
	}
	if c.After == nil || c.Name == "" {
		return errors.New("it has no name or no final state")
	}
	return nil
}
