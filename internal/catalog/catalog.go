// Package catalog holds a compiled catalog as plain data: resources, their order and where their values came from.
package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"repair/internal/source"
	"repair/internal/value"
)

// Node is the machine that a catalog is compiled for.
type Node struct {
	Certname    string     `json:"certname"`
	Environment string     `json:"environment,omitempty"`
	Facts       value.Hash `json:"facts,omitempty"`
	// Extensions are those of the node's certificate, as in $trusted['extensions'].
	Extensions value.Hash `json:"extensions,omitempty"`
	// External is $trusted['external'], and ServerFacts is $server_facts. Only a server knows them.
	External    value.Hash `json:"external,omitempty"`
	ServerFacts value.Hash `json:"server_facts,omitempty"`
	// Settings are those of the node's Puppet that change a compile, by their names in puppet.conf.
	Settings value.Hash `json:"settings,omitempty"`
	// Collected stands in for PuppetDB: it is what the node last collected from other nodes.
	Collected []Collected `json:"collected,omitempty"`
	// Exports and Answers take the place of what PuppetDB or Collected has for those resources and queries.
	Exports []Export   `json:"exports,omitempty"`
	Answers value.Hash `json:"answers,omitempty"`
	// Classes and Parameters come from an external node classifier. Each class has a Hash of parameters, or nil.
	Classes    value.Hash `json:"classes,omitempty"`
	Parameters value.Hash `json:"parameters,omitempty"`
}

// Trusted is the node's $trusted.
func (n Node) Trusted() value.Hash {
	var domain any
	host, rest, qualified := strings.Cut(n.Certname, ".")
	if qualified {
		domain = rest
	}
	return value.Hash{}.With("authenticated", "remote").With("certname", n.Certname).With("extensions", n.Extensions).
		With("hostname", host).With("domain", domain).With("external", n.External)
}

// Catalog is what Puppet compiled for one node. Treat it as read-only once a method has been called.
type Catalog struct {
	Certname string `json:"certname"`
	// Resources are in manifest order and include classes and instances of defines. Virtual and exported ones are left out.
	Resources []*Resource `json:"resources"`
	// Exported are the resources that the node offers to others, and Collects the types that it takes from them.
	Exported []*Resource `json:"exported,omitempty"`
	Collects []string    `json:"collects,omitempty"`
	// Edges is the effective graph, if it was asked for.
	Edges []Edge `json:"edges,omitempty"`
	// Shape comes with the Edges of a compile. Two catalogs of one shape have one graph.
	Shape string `json:"shape,omitempty"`
	// Read lists the repo's files that the compile read, or looked for and missed. An entry that ends in a slash
	// stands for a directory that was searched.
	Read []string `json:"read,omitempty"`
	// Notes say where the compile had to stand in for PuppetDB.
	Notes []Note `json:"notes,omitempty"`
	Lacking
	Observed
	// Environment, CodeID and Version are set in a server's catalog. They may tell which code it was compiled from.
	Environment string `json:"-"`
	CodeID      string `json:"-"`
	Version     string `json:"-"`
	// MaskUse is set for a compile with masks.
	MaskUse *MaskUse `json:"mask_use,omitempty"`
	// Provenance is set if it was asked for.
	Provenance *Provenance `json:"provenance,omitempty"`

	indexed sync.Once
	byRef   map[string]*Resource
}

// WithProvenance returns a copy of a compiled catalog that shares its resources.
func (c *Catalog) WithProvenance(provenance *Provenance) *Catalog {
	return &Catalog{
		Certname: c.Certname, Resources: c.Resources, Exported: c.Exported, Collects: c.Collects, Edges: c.Edges, Shape: c.Shape,
		Read: c.Read, Notes: c.Notes, Lacking: c.Lacking, Observed: c.Observed, Provenance: provenance,
	}
}

// CompileError is why Puppet gave no catalog for some code.
type CompileError struct {
	source.Diagnostic
	Lacking
	// AbsentModulePath lists the directories of the module path that are not there.
	AbsentModulePath []string `json:"absent_modulepath"`
	// Suspect names the stand-in whose type may be at fault.
	Suspect string   `json:"suspect"`
	MaskUse *MaskUse `json:"mask_use"`
}

func (e *CompileError) Unwrap() error { return &e.Diagnostic }

// Options say what a compile gives besides the resources, and what it pretends.
type Options struct {
	// Graph asks for Edges, and has the resources validated as an agent would.
	Graph  bool
	Trace  *Query
	Probes []Probe
}

// Resource is one resource of a catalog.
type Resource struct {
	// Type is capitalised as in a reference: "File", "Apache::Vhost".
	Type  string `json:"type"`
	Title string `json:"title"`
	// Name is the namevar's value. For a file or a concat_file it is the cleaned path.
	Name string `json:"name"`
	// Native is false for classes, stages, nodes and instances of defines, which only contain others.
	Native bool `json:"native"`
	// Params are as the code gave them, with defaults and overrides applied. References are strings: "File[/a]".
	// A sensitive value is replaced by a token that starts with SensitivePrefix, and a deferred one by DeferredPrefix.
	Params value.Hash `json:"params"`
	// Container is the reference of the class, define or node that declared it.
	Container string `json:"container,omitempty"`
	source.Location
	// Tags are set for an exported resource.
	Tags []string `json:"tags,omitempty"`
	// Content is set for a file, concat_file or concat_fragment that has `content`, fragments or a `source`.
	Content *Content `json:"content,omitempty"`
}

// Tokens that stand for values which never leave Puppet. Within one run, equal values give equal tokens.
const (
	SensitivePrefix = "<sensitive "
	DeferredPrefix  = "<deferred "
)

// Content is the text that a resource puts in its file.
type Content struct {
	Bytes []byte `json:"bytes,omitempty"`
	// Digest is equal for equal content, also where Bytes is withheld. It is empty if nothing is known.
	Digest string `json:"digest,omitempty"`
	// Unknown says why Bytes is withheld: the content is one secret, deferred, too large, a directory or not in a module.
	Unknown Withheld `json:"unknown,omitempty"`
	// Sensitive is set where the code marks all of the text so, or defers it. Bytes then has tokens for the secrets, and is never shown.
	Sensitive bool `json:"sensitive,omitempty"`
	// Source is the module's file or directory that `source` names.
	Source string `json:"source,omitempty"`
	// SourceDigest is the SHA-256 that a static catalog gives for that file.
	SourceDigest string `json:"-"`
	// Fragments are the references of a concat_file's fragments, in the order of their text.
	Fragments []string `json:"fragments,omitempty"`
	// Tree holds the files of a source that is a directory, by their path inside it. Each has its own Source.
	Tree map[string]*Content `json:"tree,omitempty"`
	// Directories are those that Puppet makes for the tree, if that is known. Some may get no file.
	Directories []string `json:"directories,omitempty"`
}

// Ref is the resource's reference, such as "File[/etc/motd]".
func (r *Resource) Ref() string { return r.Type + "[" + r.Title + "]" }

// Param returns a parameter, or nil.
func (r *Resource) Param(name string) any {
	v, _ := r.Params.Get(name)
	return v
}

// Text returns a parameter as text, or "" if it is not set.
func (r *Resource) Text(name string) string { return value.Text(r.Param(name)) }

// Texts returns a parameter that may be one value or an array.
func (r *Resource) Texts(name string) []string { return value.Texts(r.Param(name)) }

// Flag reads a parameter that Puppet takes as true or yes, quoted or not.
func (r *Resource) Flag(name string, unset bool) bool {
	if r.Param(name) == nil {
		return unset
	}
	return slices.Contains([]string{"true", "yes"}, strings.ToLower(r.Text(name)))
}

// Resource finds a resource by its reference, which may use its title, name or alias. It returns nil if there is none.
func (c *Catalog) Resource(ref string) *Resource {
	c.indexed.Do(func() {
		c.byRef = make(map[string]*Resource, len(c.Resources))
		for _, r := range c.Resources {
			for _, name := range append(r.Texts("alias"), r.Name) {
				c.byRef[r.Type+"["+name+"]"] = r
			}
		}
		for _, r := range c.Resources {
			c.byRef[r.Ref()] = r
		}
	})
	return c.byRef[ref]
}

// DependsOn reports whether a change to this file of the repo could change the catalog.
func (c *Catalog) DependsOn(path string) bool {
	// Ruby loads what lies in lib/ by itself, out of the worker's sight.
	return strings.Contains("/"+path, "/lib/") || slices.ContainsFunc(c.Read, func(read string) bool {
		return read == path || strings.HasSuffix(read, "/") && strings.HasPrefix(path, read)
	})
}

// WritesFile is whether the resource manages a whole file, and not for lines of one.
func (r *Resource) WritesFile() bool { return r.Type == "File" || r.Type == "Concat_file" }

// Ensured is the type that a resource gives its path: "absent", "present", "file", "directory", "link", or "" for none.
func (r *Resource) Ensured() string {
	switch ensure := r.Text("ensure"); {
	case ensure == "false":
		return "absent"
	case r.Type == "Concat_file" && ensure != "absent":
		return "file"
	case r.ensuresTarget(), ensure == "" && r.Param("target") != nil:
		return "link"
	case ensure == "" && r.Content != nil && r.Content.Tree != nil:
		return "directory"
	case r.Content != nil && (ensure == "" || ensure == "present"):
		return "file"
	default:
		return ensure
	}
}

// ensuresTarget reports whether a file's ensure is the target of a link, as is any value but its keywords.
func (r *Resource) ensuresTarget() bool {
	ensure := r.Text("ensure")
	isKeyword := slices.Contains([]string{"", "absent", "false", "present", "file", "directory", "link"}, ensure)
	return r.Type == "File" && !isKeyword && !strings.HasPrefix(ensure, DeferredPrefix)
}

// LinkTarget is the target of the link that a resource makes, as the code spells it, or "".
func (r *Resource) LinkTarget() string {
	switch {
	case r.ensuresTarget():
		return r.Text("ensure")
	case r.Ensured() == "link":
		return r.Text("target")
	}
	return ""
}

// Home is a user's home directory, or where useradd puts it by default.
func (r *Resource) Home() string {
	if r.Name == "root" {
		return cmp.Or(r.Text("home"), "/root")
	}
	return cmp.Or(r.Text("home"), "/home/"+r.Name)
}

// Withheld is why a content has no bytes. The worker gives others besides these, which only people read.
type Withheld string

// The causes that code decides by.
const (
	SensitiveContent Withheld = "sensitive"
	DirectorySource  Withheld = "a directory"
	LinkSource       Withheld = "a link"
	MissingSource    Withheld = "missing from its module"
)

// Ancestry is a resource and all that contain it, innermost first.
func (c *Catalog) Ancestry(r *Resource) (chain []*Resource) {
	for ; r != nil && r.Type != "Stage" && !slices.Contains(chain, r); r = c.Resource(r.Container) {
		chain = append(chain, r)
	}
	return chain
}
