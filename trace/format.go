package trace

import (
	"time"

	"repair/diffmodel"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/stored"
)

// These names and types are the recording file. Version 2 has digests in place of text, and is otherwise version 1.
// A field may be added, but no JSON name may change.
const (
	formatVersion = 2
	indexMember   = "recording.json"
	catalogMember = "catalog.json"
)

// storedRecording is the archive's first member.
type storedRecording struct {
	Version   int              `json:"version"`
	Host      string           `json:"host"`
	Started   time.Time        `json:"started"`
	Ended     time.Time        `json:"ended"`
	Origin    string           `json:"origin"`
	Node      stored.Node      `json:"node"`
	Commands  []storedCommand  `json:"commands,omitempty"`
	Revision  string           `json:"revision,omitempty"`
	Packages  []stored.Package `json:"packages,omitempty"`
	Watched   []string         `json:"watched,omitempty"`
	Warnings  []string         `json:"warnings,omitempty"`
	Changes   []storedChange   `json:"changes"`
	DigestKey string           `json:"digest_key,omitempty"`
	Operator  string           `json:"operator,omitempty"`
	Ticket    string           `json:"ticket,omitempty"`
	Expires   time.Time        `json:"expires,omitzero"`
	Hold      string           `json:"hold,omitempty"`

	UnaffectedTypes []string `json:"unaffected_types,omitempty"`
}

type storedCommand struct {
	Text      string    `json:"text"`
	Directory string    `json:"directory,omitempty"`
	Started   time.Time `json:"started"`
	Status    int       `json:"status"`
	Changes   []string  `json:"changes,omitempty"`
}

type storedChange struct {
	Kind         string              `json:"kind"`
	Name         string              `json:"name"`
	From         string              `json:"from,omitempty"`
	In           string              `json:"in,omitempty"`
	Before       *storedState        `json:"before"`
	After        *storedState        `json:"after"`
	Command      string              `json:"command,omitempty"`
	Noise        string              `json:"noise,omitempty"`
	Background   bool                `json:"background,omitempty"`
	DaemonsLines []int               `json:"daemons_lines,omitempty"`
	Refreshed    string              `json:"refreshed,omitempty"`
	Aliases      []string            `json:"aliases,omitempty"`
	Links        map[string]string   `json:"links,omitempty"`
	InSetGID     bool                `json:"in_set_gid,omitempty"`
	Validated    *storedValidation   `json:"validated,omitempty"`
	Unchanged    []storedPermissions `json:"unchanged,omitempty"`
	// BeforeBlob and AfterBlob name the members that hold the contents.
	BeforeBlob string `json:"before_blob,omitempty"`
	AfterBlob  string `json:"after_blob,omitempty"`
}

type storedPermissions struct {
	Type    diffmodel.Kind `json:"type"`
	Mode    uint32         `json:"mode"`
	Owner   string         `json:"owner"`
	Group   string         `json:"group"`
	OwnerID string         `json:"owner_id"`
	GroupID string         `json:"group_id"`
}

type storedValidation struct {
	Command  string `json:"command"`
	Accepted bool   `json:"accepted"`
	Output   string `json:"output,omitempty"`
}

type storedState struct {
	Absent   bool              `json:"absent,omitempty"`
	Type     string            `json:"type,omitempty"`
	Mode     uint32            `json:"mode,omitempty"`
	Owner    string            `json:"owner,omitempty"`
	Group    string            `json:"group,omitempty"`
	OwnerID  string            `json:"owner_id,omitempty"`
	GroupID  string            `json:"group_id,omitempty"`
	Target   string            `json:"target,omitempty"`
	Withheld string            `json:"withheld,omitempty"`
	Digest   string            `json:"digest,omitempty"`
	Package  string            `json:"package,omitempty"`
	Shipped  bool              `json:"shipped,omitempty"`
	Attrs    map[string]string `json:"attrs,omitempty"`
}

func storeRecording(r *Recording, contents *blobs) storedRecording {
	changes := []storedChange{}
	for _, change := range r.Changes {
		changes = append(changes, storeChange(change, contents))
	}
	return storedRecording{
		Version: formatVersion, Host: r.Host, Started: r.Started, Ended: r.Ended, Origin: r.Origin, Node: stored.NodeOf(r.Node),
		Commands: stored.Slice(r.Commands, storeCommand), Revision: r.Revision, Packages: stored.Slice(r.Packages, stored.PackageOf),
		Watched: r.Watched, Warnings: r.Warnings, Changes: changes, DigestKey: string(r.DigestKey),
		Operator: r.Operator, Ticket: r.Ticket, Expires: r.Expires, Hold: r.Hold, UnaffectedTypes: r.UnaffectedTypes,
	}
}

func (r storedRecording) load(members map[string][]byte) *Recording {
	var changes []diffmodel.Change
	for _, change := range r.Changes {
		changes = append(changes, change.load(members))
	}
	return &Recording{
		Host: r.Host, Started: r.Started, Ended: r.Ended, Origin: r.Origin, Node: r.Node.Load(),
		Commands: stored.Slice(r.Commands, storedCommand.load), Revision: r.Revision, Packages: stored.Slice(r.Packages, stored.Package.Load),
		Watched: r.Watched, Warnings: r.Warnings, Changes: changes, Catalog: members[catalogMember], DigestKey: secret.Key(r.DigestKey),
		Incident: Incident{Operator: r.Operator, Ticket: r.Ticket, Expires: r.Expires}, Hold: r.Hold, UnaffectedTypes: r.UnaffectedTypes,
	}
}

func storeCommand(c Command) storedCommand {
	return storedCommand{
		Text: value.EscapeBytes(c.Text), Directory: value.EscapeBytes(c.Directory), Started: c.Started, Status: c.Status,
		Changes: stored.Slice(c.Changes, value.EscapeBytes),
	}
}

func (c storedCommand) load() Command {
	return Command{
		Text: value.UnescapeBytes(c.Text), Directory: value.UnescapeBytes(c.Directory), Started: c.Started, Status: c.Status,
		Changes: stored.Slice(c.Changes, value.UnescapeBytes),
	}
}

func storeChange(c diffmodel.Change, contents *blobs) storedChange {
	change := storedChange{
		Kind: string(c.Kind), Name: value.EscapeBytes(c.Name), From: value.EscapeBytes(c.From), In: value.EscapeBytes(c.In),
		Command: value.EscapeBytes(c.Command), Noise: value.EscapeBytes(c.Noise), Background: c.Background, Refreshed: c.Refreshed,
		Aliases: stored.Slice(c.Aliases, value.EscapeBytes), Links: convertLinks(c.Links, value.EscapeBytes), DaemonsLines: c.DaemonsLines,
		InSetGID: c.InSetGID,
	}
	change.Unchanged = stored.Slice(c.Unchanged, func(p diffmodel.Permissions) storedPermissions { return storedPermissions(p) })
	if v := c.Validated; v != nil {
		change.Validated = &storedValidation{Command: value.EscapeBytes(v.Command), Accepted: v.Accepted, Output: value.EscapeBytes(v.Output)}
	}
	change.Before, change.BeforeBlob = storeState(c.Before, contents)
	change.After, change.AfterBlob = storeState(c.After, contents)
	return change
}

func (c storedChange) load(members map[string][]byte) diffmodel.Change {
	change := diffmodel.Change{
		Kind: diffmodel.Kind(c.Kind), Name: value.UnescapeBytes(c.Name), From: value.UnescapeBytes(c.From), In: value.UnescapeBytes(c.In),
		Command: value.UnescapeBytes(c.Command), Noise: value.UnescapeBytes(c.Noise), Background: c.Background, Refreshed: c.Refreshed,
		Before: c.Before.load(members[c.BeforeBlob]), After: c.After.load(members[c.AfterBlob]),
		Aliases: stored.Slice(c.Aliases, value.UnescapeBytes), Links: convertLinks(c.Links, value.UnescapeBytes), DaemonsLines: c.DaemonsLines,
		InSetGID: c.InSetGID,
	}
	change.Unchanged = stored.Slice(c.Unchanged, func(p storedPermissions) diffmodel.Permissions { return diffmodel.Permissions(p) })
	if v := c.Validated; v != nil {
		change.Validated = &diffmodel.Validation{
			Command: value.UnescapeBytes(v.Command), Accepted: v.Accepted, Output: value.UnescapeBytes(v.Output),
		}
	}
	return change
}

func convertLinks(links map[string]string, convert func(string) string) map[string]string {
	if links == nil {
		return nil
	}
	converted := make(map[string]string, len(links))
	for link, target := range links {
		converted[convert(link)] = convert(target)
	}
	return converted
}

func storeState(s *diffmodel.State, contents *blobs) (state *storedState, blob string) {
	if s == nil {
		return nil, ""
	}
	return &storedState{
		Absent: s.Absent, Type: string(s.Type), Mode: s.Mode, Owner: s.Owner, Group: s.Group, Target: value.EscapeBytes(s.Target),
		Withheld: s.Withheld, Digest: s.Digest, Package: s.Package, Shipped: s.Shipped, Attrs: stored.Map(s.Attrs, value.EscapeBytes),
		OwnerID: s.OwnerID, GroupID: s.GroupID,
	}, contents.add(s.Content)
}

func (s *storedState) load(content []byte) *diffmodel.State {
	if s == nil {
		return nil
	}
	kind := diffmodel.Kind(s.Type)
	if content == nil && kind == diffmodel.File && !s.Absent && s.Withheld == "" {
		content = []byte{} // An empty file has no blob.
	}
	return &diffmodel.State{
		Absent: s.Absent, Type: kind, Mode: s.Mode, Owner: s.Owner, Group: s.Group, Target: value.UnescapeBytes(s.Target), Content: content,
		Withheld: s.Withheld, Digest: s.Digest, Package: s.Package, Shipped: s.Shipped, Attrs: stored.Map(s.Attrs, value.UnescapeBytes),
		OwnerID: s.OwnerID, GroupID: s.GroupID,
	}
}
