package remote

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"repair/trace"
)

// Handover is where the copy that is running leaves recordings: beside itself.
func Handover() (trace.Handover, error) {
	own, err := os.Executable()
	return trace.Handover{Outbox: filepath.Dir(own), Preview: filepath.Base(own) + ".preview"}, err
}

// RemoveCopy removes the copy that is running, since its connection may be lost.
func RemoveCopy() {
	if own, err := os.Executable(); err == nil && copyName.MatchString(filepath.Base(own)) {
		_ = os.Remove(own + ".preview") // A later call removes both.
		_ = os.Remove(own)
	}
}

var copyName = regexp.MustCompile(`^repair-[A-Z2-7]{8}$`)

// Preview waits for what the server knows of the node as a recording begins. It is nil if that does not come.
func (h *Host) Preview(ctx context.Context) *trace.Recording {
	script := fmt.Sprintf(`cd "%s"; for i in $(seq 600); do [ -e %s ] || break; cat %[2]s.preview 2>/dev/null && break; sleep 0.3; done`,
		h.place, h.program)
	// It must not ask for a password on the terminal that the operator is typing on.
	answer, _ := h.ask(ctx, script, nil, "-o", "BatchMode=yes", "-q")
	preview, _ := trace.Read(bytes.NewReader(answer))
	return preview
}

var waiting = regexp.MustCompile(`(?m)^([0-9]) ([0-9a-f-]+\.rec)$`)

// Fetch gives keep each recording that waits on the server, oldest first. One that is kept is removed there.
func (h *Host) Fetch(ctx context.Context, keep func(*trace.Recording) error) error {
	var script string
	for i, place := range places {
		script += fmt.Sprintf(`d="%s"; { %s && ls "$d" | sed "s/^/%d /"; } 2>/dev/null; `, place, isOwn, i)
	}
	listing, err := h.ask(ctx, script+"true", nil)
	if err != nil {
		return err
	}
	for _, found := range waiting.FindAllStringSubmatch(string(listing), -1) {
		i, _ := strconv.Atoi(found[1])
		path := `"` + places[min(i, len(places)-1)] + "/" + found[2] + `"`
		data, err := h.ask(ctx, "cat "+path, nil)
		if err != nil {
			return err
		}
		recording, err := trace.Read(bytes.NewReader(data))
		if err != nil {
			return fmt.Errorf("%s on %s is damaged: %w", found[2], h.Name, err)
		}
		if err := keep(recording); err != nil {
			return err
		}
		if _, err := h.ask(ctx, "rm -f "+path, nil); err != nil {
			return err
		}
	}
	return nil
}
