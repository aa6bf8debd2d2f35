package report

import (
	"io"
	"time"
)

// Recording is what `repair show` prints. The recorder has hidden its secrets, except those that the operator asked it to keep.
type Recording struct {
	Host        string            `json:"host"`
	Certname    string            `json:"certname"`
	Environment string            `json:"environment"`
	Puppet      string            `json:"puppet_version"`
	Server      string            `json:"server"`
	Revision    string            `json:"revision"`
	Origin      string            `json:"origin"`
	Started     time.Time         `json:"started"`
	Ended       time.Time         `json:"ended"`
	Person      string            `json:"person"`
	Ticket      string            `json:"ticket"`
	Expires     time.Time         `json:"expires,omitzero"`
	Commands    []RecordedCommand `json:"commands"`
	Changes     []RecordedChange  `json:"changes"`
	Warnings    []string          `json:"warnings"`

	// Meaningful are the changes that may need code. Noise and Background count others, whether Changes has them or not.
	Meaningful []RecordedChange `json:"-"`
	Noise      int              `json:"-"`
	Background int              `json:"-"`
}

// RecordedCommand is one line that the operator typed.
type RecordedCommand struct {
	Text      string    `json:"text"`
	Directory string    `json:"directory,omitempty"`
	Started   time.Time `json:"started"`
	Status    int       `json:"status"`
	Changes   []string  `json:"changes,omitempty"`
}

// RecordedChange is a Change with the states on both sides of it.
type RecordedChange struct {
	Shown Change `json:"-"`

	Kind       string `json:"kind"`
	Name       string `json:"name"`
	From       string `json:"from,omitempty"`
	In         string `json:"in,omitempty"`
	Before     *State `json:"before"`
	After      *State `json:"after"`
	Command    string `json:"command,omitempty"`
	Noise      string `json:"noise,omitempty"`
	Background bool   `json:"background,omitempty"`
	Refreshed  string `json:"refreshed,omitempty"`
	Diff       string `json:"diff,omitempty"`
}

// State is a thing at one moment.
type State struct {
	Absent   bool              `json:"absent,omitempty"`
	Type     string            `json:"type,omitempty"`
	Mode     uint32            `json:"mode,omitempty"`
	Owner    string            `json:"owner,omitempty"`
	Group    string            `json:"group,omitempty"`
	Target   string            `json:"target,omitempty"`
	Withheld string            `json:"withheld,omitempty"`
	Digest   string            `json:"digest,omitempty"`
	Package  string            `json:"package,omitempty"`
	Shipped  bool              `json:"shipped,omitempty"`
	Attrs    map[string]string `json:"attrs,omitempty"`
}

// WriteJSON prints the recording.
func (r *Recording) WriteJSON(w io.Writer) error {
	whole := *r
	whole.Commands = list(r.Commands)
	whole.Changes = list(r.Changes)
	whole.Warnings = list(r.Warnings)
	return writeJSON(w, whole)
}
