package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/verify"
)

// otherText is a content that no catalog has, and that most programs take for a comment.
const otherText = "# some other content\n"

// entryTypes manage one entry of a file, and remove it with ensure => absent.
var entryTypes = strings.Fields("File_line Ini_setting Host Cron Ssh_authorized_key Sshkey Mailalias")

// start builds a witness's starting state. The machine may be one that the catalog has converged already.
type start struct {
	*provider.Runner
	box   *sandbox.Box
	cat   *catalog.Catalog
	facts []verify.Fact
	// services are started in the same command as the runs, since no daemon outlives one.
	services provider.Document
}

func (s *start) named(kind, state string) (names []string) {
	for _, f := range s.facts {
		if f.Kind == kind && f.Property == "state" && (f.Value == "absent") == (state == "absent") && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (s *start) build(ctx context.Context, w *verify.Witness) error {
	s.facts = slices.Concat(w.Lacks, w.Start)
	if err := s.Purge(ctx, s.box, s.named("package", "absent")); err != nil {
		return err
	}
	if err := s.Supply(ctx, s.box, append(provider.AptNames(s.cat), s.named("package", "present")...)); err != nil {
		return err
	}
	things, err := s.things(w)
	if err != nil {
		return err
	}
	if err := s.applyDocument(ctx, things, false); err != nil {
		return err
	}
	for _, name := range slices.Concat(s.named("path", "absent"), slices.Sorted(slices.Values(s.named("path", "present")))) {
		if err := s.putPath(name); err != nil {
			return err
		}
	}
	entries := provider.Document{}
	for _, f := range s.facts {
		switch r := s.cat.Resource(f.Resource); {
		case f.Kind == "service":
			s.declareService(f)
		case f.Kind == "entry" && f.Value != "absent" && r != nil && slices.Contains(entryTypes, r.Type):
			entries.Add(r)
		case f.Kind == "entry" && f.Value != "absent":
			return fmt.Errorf("the witness needs that %s, and no resource can bring that about", f.Text)
		}
	}
	return s.applyDocument(ctx, entries, true)
}

// things installs the packages, makes and removes the accounts, and takes the witness's entries out of files that stay.
func (s *start) things(w *verify.Witness) (provider.Document, error) {
	d := provider.Document{}
	accounts, err := provider.ReadAccounts(s.box)
	if err != nil {
		return d, err
	}
	s.declareAccounts(&d, "user", accounts.Users)
	s.declareAccounts(&d, "group", accounts.Groups)
	for _, name := range s.named("package", "present") {
		d.Declare("Package", name, map[string]any{"ensure": "installed"})
	}
	for _, ref := range involved(w) {
		if r := s.cat.Resource(ref); r != nil && slices.Contains(entryTypes, r.Type) && s.mayHold(r) {
			d.AddAbsent(r)
		}
	}
	return d, nil
}

// declareAccounts makes and removes the users or the groups in which the box differs from the witness.
func (s *start) declareAccounts(d *provider.Document, kind string, existing provider.AccountTable) {
	for _, ensure := range []string{"absent", "present"} {
		for _, name := range s.named(kind, ensure) {
			if _, exists := existing.Find(name); exists != (ensure == "present") {
				d.Declare(catalog.Capitalise(kind), name, map[string]any{"ensure": ensure})
			}
		}
	}
}

// mayHold is false where it is plain that the box lacks a resource's entry, which spares a run.
func (s *start) mayHold(r *catalog.Resource) bool {
	path := cmp.Or(r.Text("path"), r.Text("target"))
	if path == "" && r.Type == "Host" {
		path = "/etc/hosts"
	}
	if !strings.HasPrefix(path, "/") {
		return true
	}
	found, err := s.box.Look(path)
	return err != nil || found[path].Kind != sandbox.Absent && !slices.Contains(s.named("path", "absent"), path) &&
		(r.Type != "Host" || strings.Contains(found[path].Text, r.Name))
}

func (s *start) applyDocument(ctx context.Context, d provider.Document, strict bool) error {
	if d.Empty() {
		return nil
	}
	outcome, err := s.Apply(ctx, s.box, provider.Plan{Runs: []provider.Document{d}})
	if err != nil {
		return err
	}
	for _, ref := range outcome.Runs[0].Failed {
		// Removing an entry fails if its file or account is missing, but then the entry is gone anyway.
		if kind, _, _ := strings.Cut(ref, "["); strict || !slices.Contains(entryTypes, kind) && kind != "Group" {
			return fmt.Errorf("%s: %s", ref, outcome.Runs[0].Failures[ref])
		}
	}
	return nil
}

func (s *start) declareService(f verify.Fact) {
	on := f.Value != "absent" && f.Value != "other"
	parameters := s.services.Parameters(f.Name)
	if f.Property == "running" {
		parameters["ensure"] = on
	} else {
		parameters["enable"] = on
	}
	if on {
		s.services.Declare("Service", f.Name, parameters)
	}
}

// putPath keeps what the machine has at a path, as far as the witness allows.
func (s *start) putPath(path string) error {
	accounts, err := provider.ReadAccounts(s.box)
	if err != nil {
		return err
	}
	found, err := s.box.Look(path)
	if err != nil {
		return err
	}
	e := found[path]
	for _, f := range s.facts {
		if f.Kind != "path" || f.Name != path {
			continue
		}
		switch {
		case f.Property == "state" && f.Value == "absent":
			return s.box.Put(path, sandbox.Entry{})
		case f.Property == "state" && sandbox.Kind(f.Value) != e.Kind:
			e = blank(sandbox.Kind(f.Value))
		case f.Property == "content":
			e.Text = s.content(f, e)
			e.Large = false
		case f.Property == "owner":
			e.UID = accounts.Users.ID(f.Value)
		case f.Property == "group":
			e.GID = accounts.Groups.ID(f.Value)
		case f.Property == "mode" && f.Value == "other":
			e.Mode ^= 0o022
		case f.Property == "mode":
			mode, _ := strconv.ParseUint(f.Value, 8, 12)
			e.Mode = uint32(mode)
		case f.ModeBit != 0 && f.Value == "present":
			e.Mode |= f.ModeBit
		case f.ModeBit != 0:
			e.Mode &^= f.ModeBit
		}
	}
	if e == found[path] || e.Large {
		return nil
	}
	return s.box.Put(path, e)
}

func blank(kind sandbox.Kind) sandbox.Entry {
	switch kind {
	case sandbox.Directory:
		return sandbox.Entry{Kind: kind, Mode: 0o755}
	case sandbox.Link:
		return sandbox.Entry{Kind: kind, Mode: 0o777, Text: "/dev/null"}
	}
	return sandbox.Entry{Kind: sandbox.File, Mode: 0o644, Text: otherText}
}

// content is the text of a file, or the target of a link, that a fact asks for.
func (s *start) content(f verify.Fact, now sandbox.Entry) string {
	switch r := s.cat.Resource(f.Resource); {
	case f.LinkTarget != "":
		return f.LinkTarget
	case f.Value == "empty":
		return ""
	case r != nil && r.Content != nil:
		return string(r.Content.Bytes)
	case f.Value == "other" && now.Kind == sandbox.File && !strings.HasSuffix(now.Text, otherText):
		return now.Text + otherText // A program or a setting that is there has to go on working.
	}
	return now.Text
}

// involved lists the resources in a witness's runs.
func involved(w *verify.Witness) (refs []string) {
	for _, run := range w.Runs {
		for _, ref := range run.Order {
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
