package puppet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"repair/internal/source"
)

// Puppetfile is what r10k would install. Its paths are relative to the repo where they lie inside.
type Puppetfile struct {
	Moduledir string
	Modules   []PuppetfileModule
}

// PuppetfileModule is one `mod` declaration.
type PuppetfileModule struct {
	// Name lacks the author, and Dir is the module's own directory.
	Name, Dir string
	// Local marks a module that the repo holds itself, and that r10k leaves alone.
	Local bool
}

// Puppetfile runs the Puppetfile of the repo in dir. It returns the zero value if there is none.
func (p *Pool) Puppetfile(ctx context.Context, code Code) (Puppetfile, error) {
	declared, err := p.runPuppetfile(ctx, code, false)
	return declared.Puppetfile, err
}

// Missing names the modules that are not installed in the repo in dir.
func (f Puppetfile) Missing(dir string) []string {
	var names []string
	for _, module := range f.Modules {
		directory := module.Dir
		if !filepath.IsAbs(directory) {
			directory = filepath.Join(dir, directory)
		}
		if entries, _ := os.ReadDir(directory); len(entries) == 0 && !module.Local {
			names = append(names, module.Name)
		}
	}
	return names
}

// Installed lists the directories that r10k overwrites.
func (f Puppetfile) Installed() []string {
	var directories []string
	for _, module := range f.Modules {
		if !module.Local {
			directories = append(directories, module.Dir)
		}
	}
	return directories
}

// Declarations is a Puppetfile with what it takes to compare it with another.
type Declarations struct {
	Puppetfile
	// ReadsFiles is whether other files than the Puppetfile may have a say in it.
	ReadsFiles bool
	forge      string
	// sources has the version or repository of each module, as text that is only good for comparing.
	sources map[PuppetfileModule]string
}

// Declarations runs the Puppetfile of the repo in dir. A fault in it is a *source.Diagnostic.
func (p *Pool) Declarations(ctx context.Context, code Code) (Declarations, error) {
	return p.runPuppetfile(ctx, code, true)
}

// runPuppetfile tells ReadsFiles only with noteReads, which takes many times as long.
func (p *Pool) runPuppetfile(ctx context.Context, code Code, noteReads bool) (Declarations, error) {
	if _, err := os.Lstat(filepath.Join(code.Dir, "Puppetfile")); errors.Is(err, fs.ErrNotExist) {
		return Declarations{}, nil
	}
	code, err := p.admit(code)
	if err != nil {
		return Declarations{}, err
	}
	var reply struct {
		Moduledir, Forge string
		ReadsFiles       bool `json:"reads_files"`
		Modules          []struct {
			PuppetfileModule
			Source string
		}
	}
	err = p.Call(ctx, "puppetfile", map[string]any{"dir": code.Dir, "note_reads": noteReads}, &reply)
	if fault, ok := errors.AsType[*CompileError](err); ok {
		err = &source.Diagnostic{
			Location: fault.Location,
			Summary:  "cannot be evaluated, so it is not known what it installs: " + fault.Summary,
			Remedy:   "Fix it until `r10k puppetfile check` takes it.",
		}
	}
	if err != nil {
		return Declarations{}, err
	}
	declared := Declarations{ReadsFiles: reply.ReadsFiles, forge: reply.Forge, sources: map[PuppetfileModule]string{}}
	declared.Moduledir = reply.Moduledir
	for _, module := range reply.Modules {
		declared.Modules = append(declared.Modules, module.PuppetfileModule)
		declared.sources[module.PuppetfileModule] += module.Source
	}
	return declared, nil
}

// Unlike lists the modules that d installs and other does not, or not from the same source or into the same directory.
func (d Declarations) Unlike(other Declarations) []PuppetfileModule {
	var modules []PuppetfileModule
	for _, module := range d.Modules {
		if !module.Local && (d.sources[module] != other.sources[module] || d.forge != other.forge) {
			modules = append(modules, module)
		}
	}
	return modules
}
