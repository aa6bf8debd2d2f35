package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/internal/provider"
	"repair/internal/sandbox"
	"repair/internal/secret"
)

// A thing is a path, or an account written as "user:NAME" or "group:NAME". An account that exists is an Entry of
// the kind File. A user's text is the number of its primary group.
const (
	userPrefix  = "user:"
	groupPrefix = "group:"
)

func isAccountFile(name string) bool {
	return name == provider.PasswdFile || name == provider.GroupFile
}

// accountsIn returns the accounts of a box as things.
func accountsIn(accounts provider.Accounts) map[string]sandbox.Entry {
	things := map[string]sandbox.Entry{}
	for _, user := range slices.Backward(accounts.Users) {
		things[userPrefix+user.Name] = sandbox.Entry{Kind: sandbox.File, Text: fmt.Sprint(user.PrimaryGroup)}
	}
	for _, group := range accounts.Groups {
		things[groupPrefix+group.Name] = sandbox.Entry{Kind: sandbox.File}
	}
	return things
}

func isAccount(thing string) bool { return thing[0] != '/' }

// state is a box with some things changed.
type state struct {
	base    *sandbox.Box
	changes map[string]sandbox.Entry
}

// sample is what the guards and the command did from one state.
type sample struct {
	state
	// start holds that state, and seen what has been looked up in it.
	start *sandbox.Box
	seen  map[string]sandbox.Entry
	// created is whether `creates` holds the command back, and passed whether the other guards let it run.
	created, passed bool
	// ok is whether it ran and succeeded, and said its last line if it failed.
	ok      bool
	said    string
	changed map[string]sandbox.Entry
	ended   time.Time
}

func (s *sample) ran() bool { return !s.created && s.passed }

func lookUp(box *sandbox.Box, thing string) (sandbox.Entry, error) {
	if isAccount(thing) {
		accounts, err := provider.ReadAccounts(box)
		return accountsIn(accounts)[thing], err
	}
	found, err := box.Look(thing)
	return found[thing], err
}

func (s *sample) before(thing string) sandbox.Entry {
	e, known := s.seen[thing]
	if !known {
		e, _ = lookUp(s.start, thing) // What cannot be read fits no model.
		s.seen[thing] = e
	}
	return e
}

func (s *sample) after(thing string) sandbox.Entry {
	if e, changed := s.changed[thing]; changed {
		return e
	}
	for dir := path.Dir(thing); len(dir) > 1; dir = path.Dir(dir) {
		if e, changed := s.changed[dir]; changed && e.Kind != sandbox.Directory {
			return sandbox.Entry{}
		}
	}
	return s.before(thing)
}

func put(box *sandbox.Box, thing string, e sandbox.Entry) error {
	if !isAccount(thing) {
		return box.Put(thing, e)
	}
	_, name, _ := strings.Cut(thing, ":")
	files := []string{provider.PasswdFile, "/etc/shadow"}
	if strings.HasPrefix(thing, groupPrefix) {
		files = []string{provider.GroupFile, "/etc/gshadow"}
	}
	isItsLine := func(line string) bool { return strings.HasPrefix(line, name+":") }
	found, err := box.Look(files...)
	for _, file := range files {
		table := found[file]
		table.Text = strings.Join(slices.DeleteFunc(strings.SplitAfter(table.Text, "\n"), isItsLine), "")
		err = errors.Join(err, box.Put(file, table))
	}
	return err
}

// try runs the guards and, if they let it, the command. With keep, it returns the box in which they ran.
func (s *study) try(ctx context.Context, from state, keep bool) (result *sample, end *sandbox.Box, err error) {
	if time.Now().After(s.deadline) {
		return nil, nil, errors.New("trying it on enough states would take too long")
	}
	result = &sample{state: from, seen: map[string]sandbox.Entry{}, changed: map[string]sandbox.Entry{}, passed: true}
	if result.start, err = from.base.Fork(); err != nil {
		return nil, nil, err
	}
	s.boxes = append(s.boxes, result.start)
	// From the deepest up, so that a directory which is gone takes its files along.
	for _, thing := range slices.Backward(slices.Sorted(maps.Keys(from.changes))) {
		err := put(result.start, thing, from.changes[thing])
		if err != nil && len(from.changes) == 1 && from.changes[thing].Kind == sandbox.Absent {
			return nil, nil, err
		}
	}
	if end, err = result.start.Fork(); err != nil {
		return nil, nil, err
	}
	if keep {
		s.boxes = append(s.boxes, end)
	} else {
		defer end.Close()
	}
	result.created = slices.ContainsFunc(s.creates, func(name string) bool { return result.before(name).Kind != sandbox.Absent })
	touched := map[string]bool{}
	if !result.created {
		err = s.play(ctx, result, end, touched)
	}
	for name := range touched {
		s.touched[name]++
	}
	result.ended = time.Now()
	return result, end, err
}

func (s *study) play(ctx context.Context, result *sample, box *sandbox.Box, touched map[string]bool) error {
	for i, guard := range slices.Concat(s.onlyif, s.unless) {
		answer, err := s.execute(ctx, box, guard, touched)
		if err != nil {
			return fmt.Errorf("in a guard, %w", err)
		}
		result.passed = (answer.Status == 0) == (i < len(s.onlyif))
		if !result.passed {
			break
		}
	}
	maps.Copy(s.guarded, touched)
	if len(touched) > 0 {
		if changed, err := sandbox.Differences(result.start, box, s.counts); err != nil {
			return err
		} else if len(changed) > 0 {
			return errors.New("a guard changes " + changed[0])
		}
	}
	if !result.passed {
		return nil
	}
	answer, err := s.execute(ctx, box, s.command, touched)
	result.ok = slices.Contains(s.returns, strconv.Itoa(answer.Status))
	result.said = answer.LastLine()
	if err != nil || !result.ok {
		return err
	}
	return s.noteChanges(result, box)
}

func (s *study) execute(ctx context.Context, box *sandbox.Box, c sandbox.Command, touched map[string]bool) (sandbox.Result, error) {
	c.Hostname = s.hostname
	c.Time = s.timeout
	answer, err := box.Run(ctx, c)
	switch {
	case err != nil:
		return answer, err
	case answer.Exceeded != "":
		return answer, errors.New("it reaches the limit of " + answer.Exceeded)
	case s.resource.Type == "Exec":
		if err := beyondFiles(answer.Trace); err != nil {
			return answer, err
		}
	}
	// The links are those of the start, since the command may have removed anything.
	paths, err := s.context.Resolve(slices.Concat(answer.Trace.Programs, answer.Trace.Paths))
	for i, name := range paths {
		touched[name] = true
		s.programs[name] = s.programs[name] || i < len(answer.Trace.Programs)
	}
	written, writtenErr := s.context.Resolve(answer.Trace.Written)
	for _, name := range written {
		s.opened[name] = true
	}
	return answer, errors.Join(err, writtenErr)
}

// counts is whether a change at a path is part of the effect.
func (s *study) counts(name string) bool {
	switch {
	case isAccountFile(name):
		return true
	case s.resource.Type == "Package":
		return !scratch.MatchString(name) && !s.unpacked[name]
	case s.site.matters(name):
		return !within(name, provider.Workspace)
	}
	representedByAnother := func(dir string) bool { return within(path.Dir(name), dir) && name != s.standIns[dir] }
	return !scratch.MatchString(name) && !slices.ContainsFunc(s.trees, representedByAnother)
}

const (
	maxOutputs = 40
	// maxNamed is how many new files a new directory may hold before one of them stands for the rest.
	maxNamed = 8
	// maxGroupedPaths bounds the search for such directories, which is quadratic.
	maxGroupedPaths = 50_000
)

func (s *study) noteChanges(result *sample, box *sandbox.Box) error {
	if err := s.noteUnpacked(result.start, box); err != nil {
		return err
	}
	changed, err := sandbox.Differences(result.start, box, s.counts)
	if err != nil {
		return err
	}
	if s.resource.Type == "Package" {
		for _, name := range changed {
			s.wrote[name] = true
		}
		changed = slices.DeleteFunc(changed, func(name string) bool { return !s.site.matters(name) && !isAccountFile(name) })
	} else if slices.Contains(changed, "/var/lib/dpkg/status") {
		return errors.New("it installs or removes packages")
	}
	for _, dir := range changed {
		inside := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !within(path.Dir(name), dir) })
		if len(inside) > maxNamed && s.counts(dir) && s.standIns[dir] == "" && result.before(dir).Kind == sandbox.Absent {
			s.trees = append(s.trees, dir)
			s.standIns[dir] = inside[0]
		}
		if len(s.trees) > maxOutputs || len(changed) > maxGroupedPaths {
			break
		}
	}
	changed = slices.DeleteFunc(changed, func(name string) bool { return !s.counts(name) })
	if len(changed) > maxOutputs {
		return fmt.Errorf("it changes more than %d paths", maxOutputs)
	}
	found, err := box.Look(changed...)
	for _, name := range changed {
		if isAccountFile(name) {
			if s.resource.Type == "Exec" && !strings.HasPrefix(found[name].Text, result.before(name).Text) {
				return errors.New("it changes or removes accounts")
			}
			continue
		}
		result.changed[name] = found[name]
		s.outputs[name] = true
		s.sawSecret = s.sawSecret || secret.Withhold(name, []byte(found[name].Text)) != ""
	}
	return errors.Join(err, s.noteAccounts(result, box))
}

// noteUnpacked finds the files that came out of a package, which its list accounts for.
func (s *study) noteUnpacked(start, end *sandbox.Box) error {
	if s.resource.Type != "Package" || len(s.unpacked) > 0 {
		return nil
	}
	isFileList := func(name string) bool { return within(name, "/var/lib/dpkg/info") && path.Ext(name) == ".list" }
	lists, err := sandbox.Differences(start, end, isFileList)
	if err != nil {
		return err
	}
	found, err := end.Look(lists...)
	for _, list := range found {
		for name := range strings.SplitSeq(list.Text, "\n") {
			s.unpacked[inUsr(name)] = true
			s.unpacked[inUsr(name)+".dpkg-dist"] = true
		}
	}
	return err
}

// noteAccounts records the accounts that a run has made, and the names for the numbers that own its files.
func (s *study) noteAccounts(result *sample, end *sandbox.Box) error {
	before, beforeErr := provider.ReadAccounts(result.start)
	after, afterErr := provider.ReadAccounts(end)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	existed := accountsIn(before)
	for thing, e := range accountsIn(after) {
		if existed[thing].Kind == sandbox.Absent {
			result.changed[thing] = e
			s.outputs[thing] = true
		}
	}
	s.seenAccounts.Users = withNew(s.seenAccounts.Users, after.Users)
	s.seenAccounts.Groups = withNew(s.seenAccounts.Groups, after.Groups)
	return nil
}

func withNew(known, found provider.AccountTable) provider.AccountTable {
	return append(known, slices.DeleteFunc(found, func(a provider.Account) bool { return slices.Contains(known, a) })...)
}
