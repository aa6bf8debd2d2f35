package setup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
)

var noNode = catalog.Node{}

// Request is what `repair init` starts from.
type Request struct {
	Repo string
	// Flags are kept as the repo's settings where a repo may hold them, and otherwise only used.
	Flags config.Site
	// Recorded is the node of a recording, and Cached its last catalog. Either may be nil.
	Recorded *catalog.Node
	Cached   *catalog.Catalog
	// Facts and Certname name another node to compile.
	Facts, Certname string
	Timeout         time.Duration
	// Ask puts a question to the user, and returns the answer or else the usual one. It is nil without a terminal.
	Ask func(question, usual string) string
}

// survey is one run of Init.
type survey struct {
	*repo
	Request
	user config.Config
	// kept is what the repo's file has, and found what is to be added to it.
	kept, found config.Site
	node        catalog.Node
	notes       []string
}

// Init works out a repo's settings, and adds them to its file once a node has compiled with them.
// With an error nothing is written, and the outcome has what was found so far.
func Init(ctx context.Context, pool *puppet.Pool, request Request) (*report.Setup, error) {
	s, err := newSurvey(ctx, pool, request)
	if err != nil {
		return nil, err
	}
	s.findModules()
	s.findNodes()
	if err := s.chooseNode(); err != nil {
		return nil, err
	}
	if err := s.findENC(); err != nil {
		return nil, err
	}
	compiled, err := s.findHiera()
	compiled, err = s.relax(compiled, err)
	compiled, err = s.findPaths(compiled, err)
	outcome := s.outcome()
	if err != nil {
		return outcome, Explain(ctx, pool, s.code, s.node, err)
	}
	for _, r := range compiled.Resources {
		if r.Native {
			outcome.Resources++
		}
	}
	if outcome.Resources == 0 {
		return outcome, &source.Diagnostic{Summary: "the code gives " + s.node.Certname + " an empty catalog",
			Remedy: "Name a node that the code knows with --node or a recording. If an ENC assigns the classes, give it with --enc."}
	}
	outcome.Notes = slices.Concat(outcome.Notes, reason.Words(compiled.Warnings()), reason.Words(Lacks(compiled.Lacking)))
	return outcome, s.write(outcome.Added)
}

func newSurvey(ctx context.Context, pool *puppet.Pool, request Request) (*survey, error) {
	dir, manifest, err := worktree.Find(request.Repo, "")
	if err != nil {
		return nil, err
	}
	if manifest != "" {
		return nil, &source.Diagnostic{Summary: "a single manifest needs no set-up", Remedy: "Give --repo the top directory of a control repo."}
	}
	s := &survey{Request: request}
	if s.user, err = config.Load(); err != nil {
		return nil, err
	}
	if s.kept, err = config.LoadRepo(dir); err != nil {
		return nil, err
	}
	code, err := codeIn(dir, "", config.Server{})
	if err != nil {
		return nil, err
	}
	s.repo = openRepo(ctx, pool, code)
	s.code.DeployedAt = puppet.DeployedAt(request.Cached, dir)
	if s.Ask == nil {
		s.Ask = func(_, usual string) string { return usual }
	}
	s.update()
	return s, nil
}

// update has the code compiled with all that is known by now.
func (s *survey) update() Site {
	site, _ := combine(s.code.Checkout, s.Flags, s.user, s.kept.Over(s.found))
	s.code.Server = site.Server
	s.code.Outside = Outside(s.code.Checkout, site.Server)
	return site
}

func (s *survey) compile() (*catalog.Catalog, error) {
	s.update()
	node := s.node
	node.Collected = s.Cached.Collected()
	return s.pool.Compile(s.ctx, puppet.Request{Code: s.code, Node: node})
}

func (s *survey) findModules() {
	s.found.ModulePath = s.unusedModuleDirectories()
	s.update()
	if missing := s.missingModules(); len(missing) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("The Puppetfile names modules that are not installed: %s. "+
			"In the repo, run `r10k puppetfile install`.", reason.Few(missing)))
	}
}

// relax finds out whether the server is less strict than the node's release is by default.
func (s *survey) relax(compiled *catalog.Catalog, err error) (*catalog.Catalog, error) {
	if err == nil || len(s.code.Settings) > 0 || puppet.SettingsFor(s.code, s.node)["strict"] != "error" {
		return compiled, err
	}
	s.found.Settings = map[string]string{"strict": "warning", "strict_variables": "false"}
	if relaxed, err := s.compile(); err == nil {
		s.notes = append(s.notes, "The code compiles only with the strictness of Puppet 7, so the server is taken to be set that way.")
		return relaxed, nil
	}
	s.found.Settings = nil
	s.update()
	return compiled, err
}

// outcome sorts the settings by the file that may hold them.
func (s *survey) outcome() *report.Setup {
	outcome := &report.Setup{File: filepath.Join(s.code.Dir, config.RepoFile), Added: []string{}, Own: []string{}, Node: s.node.Certname}
	outcome.Notes = append([]string{}, s.notes...)
	for _, line := range s.Flags.Over(s.found).Lines() {
		line = strings.Replace(line, " "+s.code.Checkout+"/", " ", 1)
		switch {
		case slices.Contains(s.kept.Lines(), line), slices.Contains(outcome.Added, line):
		case config.FitsRepo(s.code.Checkout, line):
			outcome.Added = append(outcome.Added, line)
		default:
			outcome.Own = append(outcome.Own, line)
		}
	}
	if remedy := distrust(s.Flags.PuppetDB, s.user); remedy != "" {
		outcome.Own = append(outcome.Own, "trust-host "+config.Hosts(s.Flags.PuppetDB)[0])
	}
	return outcome
}

// write keeps what the file has, with its comments. Of two lines for one setting, the later holds.
func (s *survey) write(lines []string) error {
	old, err := worktree.Read(s.code.Dir, config.RepoFile)
	if err != nil || old != nil && len(lines) == 0 {
		return err
	}
	text := cmp.Or(string(old), "# How `repair` compiles this repo as its server does. Commit this file.\n")
	ending := "\n"
	if strings.Contains(text, "\r\n") {
		ending = "\r\n"
	}
	if !strings.HasSuffix(text, "\n") {
		text += ending
	}
	for _, line := range lines {
		text += line + ending
	}
	repo, err := worktree.Lock(s.ctx, s.code.Dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	_, err = repo.Apply("Set up the repo", source.Patch{{Path: config.RepoFile, Old: old, New: []byte(text)}})
	return err
}
