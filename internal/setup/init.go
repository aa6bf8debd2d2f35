package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/puppetapi"
	"repair/internal/report"
	"repair/internal/source"
	"repair/internal/value"
	"repair/internal/worktree"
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

// Outcome is what Init found.
type Outcome struct {
	File string `json:"file"`
	// Added are the settings that the file did not have.
	Added []string `json:"added"`
	// Own are those that a repo may not hold, and that belong into the user's configuration.
	Own       []string `json:"own"`
	Node      string   `json:"node"`
	Resources int      `json:"resources"`
	// Notes say what was stood in for, and what still needs a person.
	Notes []string `json:"notes"`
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
func Init(ctx context.Context, pool *puppet.Pool, request Request) (*Outcome, error) {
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
	outcome.Notes = slices.Concat(outcome.Notes, compiled.Notes, Lacks(compiled.Lacking))
	return outcome, s.write(outcome.Added)
}

func newSurvey(ctx context.Context, pool *puppet.Pool, request Request) (*survey, error) {
	dir, manifest, err := worktree.Find(request.Repo, "")
	if err != nil {
		return nil, err
	}
	if manifest != "" {
		return nil, &source.Diagnostic{Summary: "a single manifest needs no set-up", Remedy: "Give --repo the top folder of a control repo."}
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
	return site
}

func (s *survey) compile() (*catalog.Catalog, error) {
	s.update()
	node := s.node
	node.Collected = s.Cached.Collected()
	return s.pool.Compile(s.ctx, puppet.Request{Code: s.code, Node: node})
}

func (s *survey) findModules() {
	s.found.ModulePath = s.unusedModuleFolders()
	s.update()
	if missing := s.missingModules(); len(missing) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("The Puppetfile names modules that are not installed: %s. In the repo, run `r10k puppetfile install`.", report.Few(missing)))
	}
}

// findNodes finds where the facts of the other nodes come from, and the server.
func (s *survey) findNodes() {
	known := s.Flags.Over(s.user.Site).Over(s.kept)
	if s.Recorded != nil && known.ServerURL == "" {
		if server, _ := s.Recorded.ServerFacts.Get("servername"); server != nil {
			s.found.ServerURL = "https://" + value.Text(server) + ":8140"
		}
	}
	if known.Fleet+known.PuppetDB != "" {
		return
	}
	if s.found.Fleet = s.fleetFolder(); s.found.Fleet != "" {
		return
	}
	if s.found.PuppetDB = strings.Join(puppetapi.UsualURLs(), ","); s.found.PuppetDB != "" {
		return
	}
	switch answer := s.Ask("Where do the facts of the other nodes come from? Give PuppetDB's URL, a folder of fact files, or nothing", ""); {
	case answer == "":
		s.notes = append(s.notes, "Nothing is known of the other nodes. To see what a patch does to them, add `puppetdb URL` or `fleet FOLDER` to "+config.RepoFile+".")
	case config.Hosts(answer) != nil:
		s.Flags.PuppetDB = answer
	default:
		s.Flags.Fleet, _ = filepath.Abs(answer)
	}
}

// chooseNode takes the given facts, or the recording's, or the first of the fleet, or else this machine's.
func (s *survey) chooseNode() (err error) {
	facts, fleet := s.Facts, s.update().Fleet
	if facts == "" && fleet != "" && (s.Recorded == nil || s.Certname != "") {
		if files, _ := filepath.Glob(filepath.Join(fleet, cmp.Or(s.Certname, "*")+".*[nl]")); files != nil {
			facts = files[0]
		}
	}
	switch {
	case facts != "":
		s.node, err = s.pool.ReadFacts(s.ctx, facts)
	case s.Recorded != nil && s.Recorded.Facts != nil:
		s.node = *s.Recorded
	default:
		s.node, err = s.pool.LocalNode(s.ctx, s.code)
		s.Certname = cmp.Or(s.Certname, s.namedNode(), s.node.Certname)
		s.notes = append(s.notes, s.Certname+" was compiled with this machine's facts. A recording, or --facts, gives a truer test.")
	}
	s.node.Certname = cmp.Or(s.Certname, s.node.Certname)
	if s.Recorded == nil || s.node.Certname != s.Recorded.Certname {
		s.Cached = nil
	}
	return err
}

// findENC keeps an ENC that the repo holds only if it works in the sandbox.
func (s *survey) findENC() (err error) {
	site := s.update()
	if site.ENC != "" {
		s.node, err = ENC{Program: site.ENC, Home: site.ENCHome, Timeout: s.Timeout}.apply(s.ctx, s.pool, s.node)
		return err
	}
	program := s.encFile()
	if program == "" {
		return nil
	}
	enc := ENC{Program: filepath.Join(s.code.Checkout, program), Home: s.code.Checkout, Timeout: s.Timeout}
	if node, err := enc.apply(s.ctx, s.pool, s.node); err == nil {
		s.node, s.found.ENC = node, program
	} else {
		s.notes = append(s.notes, fmt.Sprintf("The server seems to run the ENC %s, which does not work without its network or its files. "+
			"Until you add `enc PROGRAM` to %s, nodes lack the classes and parameters that it gives.", program, config.UserFile()))
	}
	return s.ctx.Err()
}

// findHiera compiles with each likely global file, and keeps the one that comes closest to the node's last catalog.
func (s *survey) findHiera() (*catalog.Catalog, error) {
	const mostTried = 4
	if s.update().HieraConfig != "" {
		return s.compile()
	}
	files := s.hieraFiles()
	files = files[:min(len(files), mostTried)]
	if s.hasEnvironmentHiera() || len(files) == 0 {
		files = slices.Insert(files, 0, hieraFile{})
	}
	type trial struct {
		hieraFile
		found    config.Site
		compiled *catalog.Catalog
		err      error
		distance int
	}
	var trials []trial
	before := s.found
	for _, file := range files {
		s.found = before.Over(config.Site{Server: file.settings})
		compiled, err := s.compile()
		trials = append(trials, trial{file, s.found, compiled, err, s.distance(compiled)})
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.distance, b.distance) })
	best := trials[0]
	tied := slices.DeleteFunc(trials, func(t trial) bool { return t.distance != best.distance || t.matched != best.matched })
	if len(tied) > 1 {
		var names []string
		for _, t := range tied {
			names = append(names, t.path)
		}
		answer := s.Ask("Which of these is the server's global hiera.yaml? "+strings.Join(names, ", "), best.path)
		best = tied[max(slices.Index(names, answer), 0)]
	}
	s.found = best.found
	s.update()
	return best.compiled, best.err
}

// distance is lower for a catalog that is more like the server's, and needed fewer stand-ins. The catalog may be nil.
func (s *survey) distance(compiled *catalog.Catalog) int {
	const failed = 1 << 30
	switch {
	case compiled == nil:
		return failed
	case s.Cached == nil:
		return len(compiled.StandIns)
	}
	return len(compiled.StandIns) + len(Drift(s.Cached, compiled, nil))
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

// findPaths looks in the repo for what the compile missed on the server, asks for the code that it cannot do without, and tries again.
func (s *survey) findPaths(compiled *catalog.Catalog, err error) (*catalog.Catalog, error) {
	var lacking catalog.Lacking
	var folders []string
	if fault, rejected := errors.AsType[*puppet.CompileError](err); rejected {
		lacking, folders = fault.Lacking, fault.AbsentModulePath
	} else if err == nil {
		lacking = compiled.Lacking
	}
	known := len(s.found.Paths) + len(s.Flags.Paths)
	for _, standIn := range lacking.StandIns {
		if standIn.Kind == catalog.ForFile {
			s.mapFile(standIn.Name)
		}
	}
	for _, folder := range lacking.AbsentLevels {
		s.mapFolder(folder)
	}
	for _, folder := range folders {
		if !path.IsAbs(folder) || s.mapFolder(folder) {
			continue
		}
		if answer := s.Ask("The server has modules in "+folder+". Where is a copy on this machine? Give a folder, or nothing", ""); answer != "" {
			here, _ := filepath.Abs(answer)
			s.Flags.Paths = append(s.Flags.Paths, config.Mapping{Server: folder, Local: here})
		}
	}
	if len(s.found.Paths)+len(s.Flags.Paths) == known {
		return compiled, err
	}
	return s.findPaths(s.compile())
}

// mapFile looks for the end of a server's path in the repo. A name alone is too little to go by.
func (s *survey) mapFile(there string) {
	parts := strings.Split(there, "/")
	for i := 2; i < len(parts)-1 && path.IsAbs(there); i++ {
		if s.has(path.Join(parts[i:]...)) {
			s.addMapping(strings.Join(parts[:i+1], "/"), parts[i])
			return
		}
	}
}

// mapFolder takes a folder of the same name, unless that serves another path already or is read where it lies.
func (s *survey) mapFolder(there string) bool {
	here := path.Base(there)
	modules, _ := s.pool.ModulePath(s.ctx, s.code, noNode)
	levels, _ := s.hierarchyIn("hiera.yaml")
	inUse := slices.Contains(modules, filepath.Join(s.code.Checkout, here)) ||
		slices.ContainsFunc(s.code.Paths, func(m config.Mapping) bool { return m.Local == here })
	for _, level := range levels {
		inUse = inUse || level.Datadir == here
	}
	return path.IsAbs(there) && s.has(here) && !inUse && s.addMapping(there, here)
}

func (s *survey) addMapping(there, here string) bool {
	if slices.ContainsFunc(s.code.Paths, func(m config.Mapping) bool { return m.Server == there }) {
		return false
	}
	s.found.Paths = append(s.found.Paths, config.Mapping{Server: there, Local: here})
	s.update()
	return true
}

// outcome sorts the settings by the file that may hold them.
func (s *survey) outcome() *Outcome {
	outcome := &Outcome{File: filepath.Join(s.code.Dir, config.RepoFile), Added: []string{}, Own: []string{}, Node: s.node.Certname}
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
	_, err = worktree.Apply(s.code.Dir, "Set up the repo", source.Patch{{Path: config.RepoFile, Old: old, New: []byte(text)}})
	return err
}

// namedNode returns the first node that the main manifest names in full, or "".
func (r *repo) namedNode() string {
	for _, name := range r.files {
		if !strings.HasPrefix(name, "manifests/") || path.Ext(name) != ".pp" {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(r.code.Dir, name))
		outline, _ := r.pool.Outline(r.ctx, text)
		for _, node := range outline.Nodes {
			if node.Role == "host_matches" && node.Kind == "LiteralString" {
				return value.Text(node.Value.Value)
			}
		}
	}
	return ""
}
