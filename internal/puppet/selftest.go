package puppet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
)

// testedVersions are the releases that the project's tests run on. CI runs them on the first, which alone skips the self-test.
var testedVersions = []string{"7.23", "8.10"}

// Tested reports whether the project's own tests run on this version of Puppet.
func Tested(version string) bool {
	return slices.ContainsFunc(testedVersions, func(release string) bool { return strings.HasPrefix(version, release+".") })
}

// refusal is a worker's answer to every request if it could not install its hooks.
type refusal struct{ Puppet, Ruby, Why string }

func (r *refusal) diagnostic() error {
	if r.Puppet == "" {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("Ruby %s cannot load Puppet: %s", r.Ruby, r.Why), Remedy: "Check that `puppet --version` works.",
		}
	}
	return &source.Diagnostic{
		Summary: fmt.Sprintf("Puppet %s is not supported: %s", r.Puppet, r.Why),
		Remedy: "Put Puppet or OpenVox 7 or 8, with Ruby 2.7 or later, first on PATH. " +
			"This release was tested on Puppet " + strings.Join(testedVersions, " and ") + ".",
	}
}

// supported fails if this Puppet is an untested version on which the hooks do not work.
func (p *Pool) supported(ctx context.Context) error {
	p.vetting.Lock()
	defer p.vetting.Unlock()
	if p.vetted {
		return nil
	}
	version, err := p.Version(ctx)
	if err == nil && !strings.HasPrefix(version, testedVersions[0]+".") {
		err = p.SelfTest(ctx)
	}
	p.vetted = err == nil
	return err
}

// The code of the self-test. On disk every value is "disk", and a hook that works puts another in its place.
var (
	selfTestFiles = map[string]string{
		"environment.conf":  "modulepath = modules\n",
		"hiera.yaml":        "version: 5\nhierarchy: [{name: Own, path: own.yaml}, {name: Common, path: common.yaml}]\n",
		"data/common.yaml":  "check::data: disk\n",
		"manifests/site.pp": "include check\n",
		"modules/check/manifests/init.pp": `class check ($data, $probed = 'disk') {
  file { '/erb': content => template('check/text.erb') }
  file { '/erb/epp': content => epp('check/text.epp') }
}`,
		"modules/check/templates/text.erb": "disk",
		"modules/check/templates/text.epp": "disk",
	}
	selfTestRequest = Request{
		Node: catalog.Node{Certname: "check.example.com"},
		Overlay: source.Overlay{
			"data/own.yaml":                    []byte("check::data: memory\n"),
			"modules/check/templates/text.erb": []byte("<%= @data %>"),
			"modules/check/templates/text.epp": []byte("<%= $check::probed %>"),
		},
		Graph:  true,
		Trace:  &catalog.Query{Resources: []string{"File[/erb]"}},
		Probes: []catalog.Probe{{Address: catalog.Address{Resource: "Class[Check]", Name: "probed"}, Value: "probe"}},
	}
)

// SelfTest compiles a few lines that pass through each kind of hook, since a hook that Puppet no longer calls fails in silence.
func (p *Pool) SelfTest(ctx context.Context) error {
	version, err := p.Version(ctx)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(p.confinement.scratch, "self-test-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, text := range selfTestFiles {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	request := selfTestRequest
	request.Code.Dir = dir
	compiled, err := p.compile(ctx, request)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = checkSelfTest(compiled)
	}
	if err != nil {
		return (&refusal{Puppet: version, Why: "in the self-test, " + err.Error()}).diagnostic()
	}
	return nil
}

func checkSelfTest(compiled *catalog.Catalog) error {
	content := func(ref string) string {
		if r := compiled.Resource(ref); r != nil {
			return r.Text("content")
		}
		return ""
	}
	switch {
	case content("File[/erb]") != "memory":
		return errors.New("a patch held in memory had no effect")
	case content("File[/erb/epp]") != "probe":
		return errors.New("a probed parameter had no effect")
	case !compiled.DependsOn("modules/check/manifests/init.pp") || !compiled.DependsOn("data/own.yaml"):
		return errors.New("files were read out of sight")
	case !slices.Contains(compiled.Edges, catalog.Edge{From: "File[/erb]", To: "File[/erb/epp]"}):
		return errors.New("the graph lacked an autorequire")
	case !tracedToHiera(compiled.Provenance):
		return errors.New("a value was not traced back to Hiera")
	}
	return nil
}

func tracedToHiera(provenance *catalog.Provenance) bool {
	if provenance == nil || provenance.Declarations["File[/erb]"] == nil {
		return false
	}
	pending := slices.Clone(provenance.Declarations["File[/erb]"].Parameters)
	for i := 0; i < len(pending) && i < 100; i++ {
		if slices.Contains(pending[i].Hits, "data/own.yaml") {
			return true
		}
		pending = append(pending, pending[i].Inputs...)
	}
	return false
}
