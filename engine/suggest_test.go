package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

const nodeData = "data/nodes/web1.yaml"

func TestSuggestTellsWhoIsAffected(t *testing.T) {
	_, r := suggest(t, newEngine(t, nil), moreWorkers)
	own, role := &r.Candidates[0], touching(t, r, roleData)
	equal(t, "the first patch", own.Files.Paths(), nodeData)
	equal(t, "blocking", append(blocking(own), blocking(role)...))
	equal(t, "restarts", own.Restarts, "Service[app]")
	equal(t, "affected by the role's data", role.AffectedNodes, "web2.test", "web3.test")
	if r.Changes[0].Label != report.Reverted || !strings.Contains(asJSON(t, r), `"affected_nodes": []`) {
		t.Error(asJSON(t, r))
	}
}

func TestWithoutAFleetNothingIsClaimedOfOtherNodes(t *testing.T) {
	e := newEngine(t, nil)
	e.options.Fleet = ""
	if _, r := suggest(t, e, moreWorkers); !r.Candidates[0].Verified || strings.Contains(asJSON(t, r), "affected_nodes") {
		t.Error(asJSON(t, r))
	}
}

func TestTheCandidatesFollowTheOperator(t *testing.T) {
	background := newMotd
	background.Background = true
	s, r := suggest(t, newEngine(t, nil), moreWorkers, background)
	equal(t, "at first", r.Candidates[0].Captures, moreWorkers.String())
	s.Toggle(newMotd.String())
	equal(t, "with the background's change", finished(t, s).Candidates[0].Captures, moreWorkers.String(), newMotd.String())

	choices := s.Report().Changes[0].Choices
	s.Choose(moreWorkers.String(),
		choices[slices.IndexFunc(choices, func(c report.Choice) bool { return strings.Contains(c.Title, "web.yaml") })].ID)
	for _, c := range finished(t, s).Candidates {
		if !slices.Contains(c.Files.Paths(), roleData) || !c.Verified {
			t.Errorf("after choosing the role's data: %s is %s", c.Title, c.Verdict)
		}
	}

	s.Toggle(moreWorkers.String())
	r = finished(t, s)
	equal(t, "with one left out", r.Candidates[0].Captures, newMotd.String())
	if r.Changes[0].Label != report.LeftOut || r.Unexplained != nil {
		t.Error(asJSON(t, r))
	}
}

func TestAnEditedCandidateIsVerifiedAfresh(t *testing.T) {
	e := newEngine(t, nil)
	s, r := suggest(t, e, moreWorkers)
	revise := func(text string) *report.Candidate {
		id, err := s.Revise(r.Candidates[0].ID, source.Overlay{nodeData: []byte(text)})
		must(t, err)
		return finished(t, s).Candidate(id)
	}
	equal(t, "with a comment", blocking(revise("# For the sale.\napp::workers: 16\n")))
	equal(t, "with a fault", blocking(revise("app::workers: [\n")), "compiles failed")
	wrong := revise("app::workers: 17\n")
	equal(t, "with another value", blocking(wrong)[:2], "agrees failed", "reaches failed")

	if err := s.Apply(wrong.ID, false); !errors.Is(err, errUnverified) || e.read(nodeData) != nil {
		t.Fatalf("applying without an override: %v", err)
	}
	must(t, s.Apply(wrong.ID, true))
	if got := string(e.read(nodeData)); got != "app::workers: 17\n" {
		t.Errorf("wrote %q", got)
	}
}

func TestApplyRefusesCodeThatChangedSinceVerification(t *testing.T) {
	e := newEngine(t, nil)
	s, r := suggest(t, e, moreWorkers)
	// The patch does not touch the template, but its verdict rests on it.
	e.put(t, template, shop[template]+"<%# A remark. -%>\n")
	refused(t, s.Apply(r.Candidates[0].ID, false), template, "has changed")
	if e.read(nodeData) != nil {
		t.Fatal("it was written all the same")
	}
	s.Reload()
	must(t, s.Apply(finished(t, s).Candidates[0].ID, false))
}

func TestCommitUndoAndApplyAnother(t *testing.T) {
	e := newEngine(t, nil)
	gittest.Init(t, e.options.Repo)
	s, r := suggest(t, e, moreWorkers)
	own, role := &r.Candidates[0], touching(t, r, roleData)
	must(t, s.Commit(own.ID, s.Branch(own.ID), false))
	message := gittest.Run(t, e.options.Repo, "log", "-1", "--format=%D%n%B")
	for _, want := range []string{"HEAD -> hotfix_web1_", "web1.test", "$ vi /etc/app.conf", "proved   deterministic", "Service[app]"} {
		if !strings.Contains(message, want) {
			t.Errorf("the commit lacks %q:\n%s", want, message)
		}
	}
	refused(t, s.Apply(role.ID, false), "applied already")
	must(t, s.Undo())
	must(t, s.Apply(role.ID, false))
	if got := gittest.Run(t, e.options.Repo, "status", "--porcelain", "--branch"); got != "## production\n M "+roleData {
		t.Errorf("git says %q", got)
	}
	if _, again := suggest(t, e, moreWorkers); again.Changes[0].Label != report.Agreed || again.Candidates != nil {
		t.Errorf("with the patch applied:\n%s", asJSON(t, again))
	}
}

func TestACommitIsVerifiedWithoutTheWorkTreesOtherEdits(t *testing.T) {
	e := newEngine(t, map[string]string{template: "name <%= @trusted['certname'] %>\nworkers 4\n"})
	gittest.Init(t, e.options.Repo)
	e.put(t, template, shop[template])
	s, r := suggest(t, e, moreWorkers)
	refused(t, s.Commit(touching(t, r, nodeData).ID, "fix", false), "not verified without the uncommitted changes to "+template)
	if got := gittest.Run(t, e.options.Repo, "status", "--porcelain", "--branch"); got != "## production\n M "+template {
		t.Errorf("git says %q", got)
	}

	gittest.CommitAll(t, e.options.Repo)
	e.put(t, template, shop[template]+"<%# A remark. -%>\n")
	s, r = suggest(t, e, moreWorkers)
	must(t, s.Commit(touching(t, r, nodeData).ID, "fix", false))
	if got := gittest.Run(t, e.options.Repo, "status", "--porcelain", "--branch"); got != "## fix\n M "+template {
		t.Errorf("git says %q", got)
	}
}

func TestACheckoutThatTheServerDidNotRunIsSaidSo(t *testing.T) {
	cached := func(mode string) []byte {
		return []byte(`{"name": "web1.test", "resources": [
			{"type": "File", "title": "/etc/app.conf", "parameters": {"content": "name web1.test\nworkers 4\n", "notify": "Service[app]"}},
			{"type": "File", "title": "/etc/motd", "parameters": {"source": "puppet:///modules/app/motd", "mode": "` + mode + `"}},
			{"type": "Service", "title": "app", "parameters": {"ensure": "running"}}]}`)
	}
	e := newEngine(t, nil)
	for mode, warns := range map[string]bool{"0644": false, "0600": true} {
		recording := recordingOf()
		recording.Catalog = cached(mode)
		s, err := e.Suggest(t.Context(), saved(t, recording))
		must(t, err)
		if got := strings.Join(finished(t, s).Warnings, ""); warns != strings.Contains(got, "changes mode of File[/etc/motd]") ||
			!warns && got != "" {
			t.Errorf("with %s cached: %q", mode, got)
		}
		s.Close()
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		fleet map[string]string
		want  []string
	}{
		{files: map[string]string{sitePP: "include app\nfile { '/x' }\n"},
			want: []string{"does not compile for web1.test", "manifests/site.pp:2"}},
		{files: map[string]string{sitePP: ""}, want: []string{"empty catalog"}},
		{fleet: map[string]string{"README": ""}, want: []string{"holds no fact files"}},
		{fleet: map[string]string{"a.json": "{"}, want: []string{"a.json", "cannot read facts"}},
		{fleet: map[string]string{"a.json": `{"clientcert": "x"}`, "b.json": `{"clientcert": "x"}`}, want: []string{"both hold the facts of x"}},
	} {
		e := newEngine(t, c.files)
		if c.fleet != nil {
			e.options.Fleet = puppettest.Repo(t, c.fleet)
		}
		s, err := e.Suggest(t.Context(), saved(t, recordingOf(moreWorkers)))
		must(t, err)
		_, err = s.Wait()
		refused(t, err, c.want...)
		s.Close()
	}
}

func BenchmarkSuggestOnWarmWorkers(b *testing.B) {
	e := newEngine(b, nil)
	for b.Loop() {
		suggest(b, e, moreWorkers)
	}
}

func TestWhatWasCompiledDuringTheRecordingIsUsedWhileItHolds(t *testing.T) {
	e := newEngine(t, nil)
	warmed := func(node catalog.Node) *site {
		e.Warm(t.Context(), node, nil)
		ahead := e.ahead.Load()
		<-ahead.ready
		return ahead.site
	}
	reused := func(early *site) (bool, *report.Report) {
		s, r := suggest(t, e, moreWorkers)
		return s.site.recorded.baseline.Known() == early.recorded.baseline.Known(), r
	}
	node := recordingOf().Node
	if same, r := reused(warmed(node)); !same || !r.Candidates[0].Verified {
		t.Errorf("with nothing changed, the baseline was compiled again:\n%s", asJSON(t, r))
	}
	early := warmed(node)
	e.put(t, nodeData, "app::workers: 16\n")
	if same, r := reused(early); same || r.Changes[0].Label != report.Agreed {
		t.Errorf("data that was written meanwhile was not seen:\n%s", asJSON(t, r))
	}
	node.Facts = factsOf("db")
	if same, _ := reused(warmed(node)); same {
		t.Error("a catalog for other facts was used")
	}
}

func TestScopeChoosesWhereToWrite(t *testing.T) {
	e := newEngine(t, nil)
	for scope, path := range map[string]string{"node": nodeData, "role": roleData, "source": roleData} {
		e.options.Scope = scope
		_, r := suggest(t, e, moreWorkers)
		equal(t, "with --scope "+scope, append(r.Candidates[0].Files.Paths(), r.Candidates[0].Warnings...), path)
	}
	e.options.Scope = "node"
	if _, r := suggest(t, e, newMotd); !strings.Contains(strings.Join(r.Candidates[0].Warnings, ""), "keeps to --scope node") {
		t.Error(asJSON(t, r))
	}
}

func TestAnEquivalentIsLabelledAndItsCommentKept(t *testing.T) {
	const header = "# Managed by Puppet.\n"
	_, r := suggest(t, newEngine(t, map[string]string{template: header + shop[template]}),
		edited("/etc/app.conf", header+"name web1.test\nworkers 4\n", header+"name web1.test\n# For the sale.\nworkers 16\n"))
	c := &r.Candidates[0]
	if !c.Verified || len(c.Equivalents) != 1 || !strings.Contains(c.Equivalents[0].Rewrite.String(), "\n-# For the sale.\n") ||
		!strings.Contains(r.CommitMessage(c.Title, c), "comments:\n  # For the sale.\n") {
		t.Error(asJSON(t, r), r.CommitMessage(c.Title, c))
	}
}

func TestAClassifiersClassesAndParametersCount(t *testing.T) {
	e := newEngine(t, map[string]string{sitePP: "", "hiera.yaml": strings.Replace(shop["hiera.yaml"], "facts.role", "::tier", 1)})
	classified := func(classes string) *report.Report {
		e.options.Fleet = puppettest.Repo(t,
			map[string]string{"web1.test.json": `{"values": {"kernel": "Linux"}, "parameters": {"tier": "web"}, "classes": ` + classes + "}"})
		_, r := suggest(t, e, moreWorkers)
		return r
	}
	r := classified(`["app"]`)
	equal(t, "blocking", blocking(touching(t, r, roleData)))
	// Hiera has no say in a parameter that the classifier sets.
	for _, c := range classified(`{"app": {"workers": 4}}`).Candidates {
		if strings.HasPrefix(c.Files[0].Path, "data/") {
			t.Errorf("%s is offered", c.Title)
		}
	}
}

func TestAChangeMadeInTheBackgroundIsNotLeftOutInSilence(t *testing.T) {
	background := newMotd
	background.Background = true
	e := newEngine(t, nil)
	if _, r := suggest(t, e, background); r.SettledBy(nil) || r.Uncaptured(newMotd.String()) == nil {
		t.Error(asJSON(t, r))
	}
	e.options.LeaveOut = []string{"/etc/motd"}
	if _, r := suggest(t, e, background); !r.SettledBy(nil) {
		t.Error(asJSON(t, r))
	}
	e.options.LeaveOut = nil
	e.options.TakeIn = []string{"/etc/motd"}
	if _, r := suggest(t, e, background); r.Warnings != nil || !r.Candidates[0].Captured(newMotd.String()) {
		t.Error(asJSON(t, r))
	}
	_, err := e.Suggest(t.Context(), saved(t, recordingOf(moreWorkers)))
	refused(t, err, `no change named "/etc/motd"`)
}

func TestAValueThatVariesWithoutBeingSeenToCostsNoPatch(t *testing.T) {
	const counted = "include app\nfile { '/etc/counted': content => inline_template('<%= Object.new.object_id %>') }\n"
	_, r := suggest(t, newEngine(t, map[string]string{sitePP: counted}), moreWorkers)
	if ranked := r.Ranked(); len(ranked) == 0 || !ranked[0].Verified {
		t.Errorf("want a verified patch:\n%s", asJSON(t, r))
	}
}
