package session

import (
	"cmp"
	"slices"
	"time"

	"repair/internal/config"
	"repair/internal/reason"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
	"repair/trace/internal/stored"
	"repair/trace/internal/writes"
)

func storeHeader(h Header) *storedHeader {
	return &storedHeader{
		Version: journalVersion, Started: h.Started, Host: h.Host, Output: h.Output, Operator: h.Operator, Home: h.Home,
		Only: h.Only, Config: storeConfig(h.Config), Own: h.StateDirs, Key: h.Key, Lock: h.Lock, Ticket: h.Ticket, Expires: h.Expires,
	}
}

func (h storedHeader) load() Header {
	return Header{
		Started: h.Started, Host: h.Host, Output: h.Output, Operator: h.Operator, Home: h.Home,
		Only: h.Only, Config: h.Config.load(), StateDirs: h.Own, Key: h.Key, Ticket: h.Ticket, Expires: h.Expires,
		// Version 1 did not store it.
		Lock: cmp.Or(h.Lock, holdReason(h.Operator, h.Started.Format(time.RFC3339Nano))),
	}
}

func storeConfig(c config.Config) storedConfig {
	pattern := func(p config.Pattern) string { return string(p) }
	rule := func(r config.Rule) storedRule { return storedRule{Kind: r.Kind, Pattern: pattern(r.Pattern)} }
	return storedConfig{
		Watch: c.Watch, Reveal: stored.Slice(c.Reveal, pattern), Withhold: stored.Slice(c.Withhold, pattern), Trusted: c.Trusted,
		Ignore: stored.Slice(c.Ignore, rule), LeaveAgent: c.LeaveAgent, Site: storeSite(c.Site),
	}
}

func (c storedConfig) load() config.Config {
	pattern := func(p string) config.Pattern { return config.Pattern(p) }
	rule := func(r storedRule) config.Rule { return config.Rule{Kind: r.Kind, Pattern: pattern(r.Pattern)} }
	return config.Config{
		Watch: c.Watch, Reveal: stored.Slice(c.Reveal, pattern), Withhold: stored.Slice(c.Withhold, pattern), Trusted: c.Trusted,
		Ignore: stored.Slice(c.Ignore, rule), LeaveAgent: c.LeaveAgent, Site: c.Site.load(),
	}
}

func storeSite(s config.Site) storedSite {
	server := storedServer{
		HieraConfig: s.HieraConfig, ModulePath: s.ModulePath, EmptyDirectories: s.EmptyDirectories, Settings: s.Settings,
		Paths: stored.Slice(s.Paths, func(m config.Mapping) storedMapping { return storedMapping{Server: m.Server, Local: m.Local} }),
	}
	return storedSite{Server: server, ENC: s.ENC, Fleet: s.Fleet, PuppetDB: s.PuppetDB, ServerURL: s.ServerURL, Rules: storeRules(s.Rules)}
}

func storeRules(r config.Rules) storedRules {
	pattern := func(p config.Pattern) string { return string(p) }
	return storedRules{
		Prefer: r.Prefer, Branch: string(r.Branch), Subject: string(r.Subject),
		Classes: r.Classes, Files: stored.Slice(r.Files, pattern), Paths: stored.Slice(r.Paths, pattern),
	}
}

func (r storedRules) load() config.Rules {
	pattern := func(p string) config.Pattern { return config.Pattern(p) }
	return config.Rules{
		Prefer: r.Prefer, Branch: config.Form(r.Branch), Subject: config.Form(r.Subject),
		Classes: r.Classes, Files: stored.Slice(r.Files, pattern), Paths: stored.Slice(r.Paths, pattern),
	}
}

func (s storedSite) load() config.Site {
	server := config.Server{
		HieraConfig: s.Server.HieraConfig, ModulePath: s.Server.ModulePath, EmptyDirectories: s.Server.EmptyDirectories,
		Settings: s.Server.Settings,
		Paths:    stored.Slice(s.Server.Paths, func(m storedMapping) config.Mapping { return config.Mapping{Server: m.Server, Local: m.Local} }),
	}
	return config.Site{Server: server, ENC: s.ENC, Fleet: s.Fleet, PuppetDB: s.PuppetDB, ServerURL: s.ServerURL, Rules: s.Rules.load()}
}

func storeSettings(s agent.Settings) *storedSettings {
	return &storedSettings{
		Certname: s.Certname, Environment: s.Environment, NodeName: s.NodeName, NodeNameFact: s.NodeNameFact,
		Vardir: s.Vardir, ClientDatadir: s.ClientDatadir, SSLDir: s.SSLDir, Environmentpath: s.Environmentpath,
		DisabledLock: s.DisabledLock, RunLock: s.RunLock, Report: s.Report,
	}
}

func (s storedSettings) load() agent.Settings {
	return agent.Settings{
		Certname: s.Certname, Environment: s.Environment, NodeName: s.NodeName, NodeNameFact: s.NodeNameFact,
		Vardir: s.Vardir, ClientDatadir: s.ClientDatadir, SSLDir: s.SSLDir, Environmentpath: s.Environmentpath,
		DisabledLock: s.DisabledLock, RunLock: s.RunLock, Report: s.Report,
	}
}

var storedKinds = []snapshot.Kind{snapshot.Unknown, snapshot.Absent, snapshot.File, snapshot.Dir, snapshot.Link, snapshot.Special}

func storeEntry(e snapshot.Entry) storedEntry {
	return storedEntry{
		Kind: uint8(slices.Index(storedKinds, e.Kind)), Mode: e.Mode, UID: e.UID, GID: e.GID, Dev: e.Dev, Ino: e.Ino,
		Size: e.Size, Mtime: e.Mtime, Ctime: e.Ctime, Btime: e.Btime, Target: e.Target, Xattrs: e.Xattrs, Label: e.Label,
		Blob: storedBlob{Offset: e.Blob.Offset, Length: e.Blob.Length}, Digest: e.Digest, Withheld: e.Withheld.String(),
		Hashed: e.Hashed, Stored: e.Stored, Secret: e.Secret, Rewritten: e.Rewritten, Listed: e.Listed, Partial: e.Partial, Silent: e.Silent,
	}
}

func (e storedEntry) load() snapshot.Entry {
	kind := snapshot.Unknown
	if int(e.Kind) < len(storedKinds) {
		kind = storedKinds[e.Kind]
	}
	return snapshot.Entry{
		Kind: kind, Mode: e.Mode, UID: e.UID, GID: e.GID, Dev: e.Dev, Ino: e.Ino,
		Size: e.Size, Mtime: e.Mtime, Ctime: e.Ctime, Btime: e.Btime, Target: e.Target, Xattrs: e.Xattrs, Label: e.Label,
		Blob: journal.Blob{Offset: e.Blob.Offset, Length: e.Blob.Length}, Digest: e.Digest, Withheld: quoted(e.Withheld),
		Hashed: e.Hashed, Stored: e.Stored, Secret: e.Secret, Rewritten: e.Rewritten, Listed: e.Listed, Partial: e.Partial, Silent: e.Silent,
	}
}

// quoted makes a reason of words that were written elsewhere. No words give no reason.
func quoted(words string) reason.Reason {
	if words == "" {
		return reason.Reason{}
	}
	return reason.Quoted.With(words)
}

func storeState(s host.State) storedState {
	return storedState{
		Packages: stored.Map(s.Packages, func(p host.Package) storedInstalled {
			return storedInstalled{Version: p.Version, Hold: p.Hold, Auto: p.Auto, Needs: p.Needs, Provides: p.Provides, Files: p.Files}
		}),
		Services: stored.Map(s.Services, func(v host.Service) storedService {
			return storedService{
				Running: v.Running, Enabled: v.Enabled, Instance: v.Instance, Reload: v.Reload, Passing: v.OnDemand, Static: v.Static,
			}
		}),
		Mounts: stored.Map(s.Mounts, func(m host.Mount) storedMount { return storedMount{Device: m.Device, Type: m.Type, Options: m.Options} }),
	}
}

func (s storedState) load() host.State {
	return host.State{
		Packages: stored.Map(s.Packages, func(p storedInstalled) host.Package {
			return host.Package{Version: p.Version, Hold: p.Hold, Auto: p.Auto, Needs: p.Needs, Provides: p.Provides, Files: p.Files}
		}),
		Services: stored.Map(s.Services, func(v storedService) host.Service {
			return host.Service{
				Running: v.Running, Enabled: v.Enabled, Instance: v.Instance, Reload: v.Reload, OnDemand: v.Passing, Static: v.Static,
			}
		}),
		Mounts: stored.Map(s.Mounts, func(m storedMount) host.Mount { return host.Mount{Device: m.Device, Type: m.Type, Options: m.Options} }),
	}
}

func storeCommand(c Command) *storedCommand {
	line := storedLine{Calls: c.Line.Calls, Paths: c.Line.Paths, Directories: c.Line.Directories, Vague: c.Line.Vague}
	line.Effects = stored.Slice(c.Line.Effects, func(e shell.Effect) storedEffect {
		return storedEffect{Call: e.Call, Subject: e.Subject, Setting: e.Setting, Words: e.Words}
	})
	return &storedCommand{Text: c.Text, Directory: c.Directory, Started: c.Started, Status: c.Status, Line: line}
}

func (c storedCommand) load() Command {
	line := shell.Line{Calls: c.Line.Calls, Paths: c.Line.Paths, Directories: c.Line.Directories, Vague: c.Line.Vague}
	line.Effects = stored.Slice(c.Line.Effects, func(e storedEffect) shell.Effect {
		return shell.Effect{Call: e.Call, Subject: e.Subject, Setting: e.Setting, Words: e.Words}
	})
	return Command{Text: c.Text, Directory: c.Directory, Started: c.Started, Status: c.Status, Line: line}
}

func storeStep(s classify.Step) *storedStep {
	return &storedStep{
		Command: s.Command, AgentRun: s.AgentRun, Idle: s.Idle, HasReport: s.HasReport, Reported: s.Reported, State: storeState(s.State),
		Changes: stored.Slice(s.Changes, func(c snapshot.Change) storedChange {
			return storedChange{
				Path: c.Path, Before: storeEntry(c.Before), After: storeEntry(c.After), Inside: c.Inside, Outside: c.Outside, Writer: uint8(c.Writer),
			}
		}),
		Packaging: stored.Slice(s.Packaging, func(p host.Period) storedPeriod { return storedPeriod{Start: p.Start, End: p.End} }),
	}
}

func (s storedStep) load() classify.Step {
	return classify.Step{
		Command: s.Command, AgentRun: s.AgentRun, Idle: s.Idle, HasReport: s.HasReport, Reported: s.Reported, State: s.State.load(),
		Changes: stored.Slice(s.Changes, func(c storedChange) snapshot.Change {
			return snapshot.Change{
				Path: c.Path, Before: c.Before.load(), After: c.After.load(), Inside: c.Inside, Outside: c.Outside, Writer: writes.Writer(c.Writer),
			}
		}),
		Packaging: stored.Slice(s.Packaging, func(p storedPeriod) host.Period { return host.Period{Start: p.Start, End: p.End} }),
	}
}
