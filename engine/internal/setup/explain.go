package setup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
)

// Puppet's own words for what it could not find.
var (
	missingCode = regexp.MustCompile(`(?i)Could not find (?:declared )?(?:class|template|resource type|module)|Unknown (?:resource ` +
		`type|function)|Resource type not found|unresolved type|module .*not found`)
	missingType     = regexp.MustCompile(`(?:Unknown resource type: '|Resource type not found: )(\w+)\b(?:[^:]|$)`)
	missingVariable = regexp.MustCompile(`Unknown variable|Undefined variable`)
	missingNode     = regexp.MustCompile(`Could not find node statement`)
)

// bundledTypes names the module that holds each type which the vendor's agent brings along.
var bundledTypes = map[string]string{
	"augeas": "augeas_core", "cron": "cron_core", "host": "host_core", "mount": "mount_core", "sshkey": "sshkeys_core",
	"ssh_authorized_key": "sshkeys_core", "selboolean": "selinux_core", "selmodule": "selinux_core", "yumrepo": "yumrepo_core",
	"mailalias": "mailalias_core", "zfs": "zfs_core", "zpool": "zfs_core",
}

// Explain puts the likely causes of a failed compile, each with its remedy, above Puppet's message. It returns any other error as it is.
func Explain(ctx context.Context, pool *puppet.Pool, code puppet.Code, node catalog.Node, err error) error {
	fault, rejected := errors.AsType[*puppet.CompileError](err)
	if !rejected {
		return err
	}
	failure := failure{repo: openRepo(ctx, pool, code), node: node, fault: fault}
	causes := slices.Concat(failure.ofHiera(), failure.ofModules(), failure.ofNode())
	if len(causes) == 0 && len(fault.StandIns) > 0 && !missingCode.MatchString(fault.Summary) {
		causes = append([]string{"The code may have refused a value that was made up for it."}, reason.Words(Lacks(fault.Lacking))...)
	}
	lines := append([]string{"the code does not compile for " + node.Certname}, causes...)
	if len(causes) > 0 {
		return fmt.Errorf("%s\nPuppet says: %w", strings.Join(lines, "\n"), err)
	}
	return fmt.Errorf("%s\n%w", lines[0], err)
}

type failure struct {
	*repo
	node  catalog.Node
	fault *puppet.CompileError
}

func (f failure) ofHiera() []string {
	if f.code.HieraConfig != "" || f.code.Manifest != "" || f.hasEnvironmentHiera() {
		return nil
	}
	found := f.hieraFiles()
	if len(found) == 0 || f.machineHasHiera(found) {
		return nil
	}
	return []string{fmt.Sprintf("There is no hiera.yaml at the repo's root; the repo has one at %s. Run `repair init`.", found[0].path)}
}

func (f failure) ofModules() (causes []string) {
	if !missingCode.MatchString(f.fault.Summary) {
		return nil
	}
	if found := missingType.FindStringSubmatch(f.fault.Summary); found != nil && bundledTypes[strings.ToLower(found[1])] != "" {
		module := bundledTypes[strings.ToLower(found[1])]
		return []string{fmt.Sprintf("The type %s comes with the vendor's agent, and not with this Puppet. "+
			"Install it with `sudo apt-get install puppet-module-puppetlabs-%s`, or `puppet module install puppetlabs-%s`.",
			strings.ToLower(found[1]), strings.ReplaceAll(module, "_", "-"), module)}
	}
	if missing := f.missingModules(); len(missing) > 0 {
		// Those that Puppet's message names go first.
		named := func(module string) bool { return strings.Contains(strings.ToLower(f.fault.Summary), module) }
		first := slices.DeleteFunc(slices.Clone(missing), func(module string) bool { return !named(module) })
		missing = slices.Concat(first, slices.DeleteFunc(missing, named))
		causes = append(causes, fmt.Sprintf("The Puppetfile names modules that are not installed: %s. "+
			"In the repo, run `r10k puppetfile install`.", reason.Few(missing)))
	}
	if unused := f.unusedModuleDirectories(); len(unused) > 0 {
		causes = append(causes, fmt.Sprintf("The modules in %s are not on the module path. Run `repair init`.", reason.Few(unused)))
	}
	for _, directory := range f.fault.AbsentModulePath {
		if strings.HasPrefix(directory, "/") {
			causes = append(causes, fmt.Sprintf("The module path has %s, which only the server has. "+
				"No value can stand in for code: get a copy, and add `map %[1]s = DIR` to %s.",
				directory, config.UserFile()))
		}
	}
	return causes
}

func (f failure) ofNode() (causes []string) {
	if missingNode.MatchString(f.fault.Summary) {
		return []string{"The code has no node of that name. Name one that it has with --node, and give its facts with --facts."}
	}
	unclassified := f.node.Parameters == nil && f.node.Classes == nil
	if enc := f.encFile(); enc != "" && unclassified && !missingCode.MatchString(f.fault.Summary) {
		causes = append(causes, fmt.Sprintf("The server seems to run the ENC %s, and this compile had nothing from it. "+
			"Give it with --enc, or put its `classes` and `parameters` beside `values` in a file for --facts.", enc))
	}
	if puppet.SettingsFor(f.code, f.node)["strict_variables"] == "true" && missingVariable.MatchString(f.fault.Summary) {
		causes = append(causes, fmt.Sprintf("It was compiled with strict variables, as the node's Puppet %s would. "+
			"If the server is set otherwise, run `repair init`.", puppet.VersionOf(f.node)))
	}
	return causes
}
