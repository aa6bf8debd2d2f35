package engine

import (
	"maps"
	"slices"
	"sync"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
)

// riskSet collects what a patch puts at risk, while nodes are compared side by side.
type riskSet struct {
	mutex sync.Mutex
	// nodes has the certnames for each risk. It is empty for one that only a node other than the recorded one could meet.
	nodes map[string][]string
}

// noteRisks looks at what the patch does to one node. Without a recording there is no hot-fix for it to go beyond.
func (t *trial) noteRisks(n *node, baseline *catalog.Catalog, differences []catalog.Difference) {
	if t.site.recorded == nil {
		return
	}
	risks := diffmodel.Risks(t.assessments, baseline, differences)
	t.risks.mutex.Lock()
	defer t.risks.mutex.Unlock()
	if t.risks.nodes == nil {
		t.risks.nodes = map[string][]string{}
	}
	for _, risk := range risks {
		nodes := t.risks.nodes[risk.What.String()]
		if n != t.site.recorded || !risk.SeenHere {
			nodes = withText(nodes, n.Certname)
		}
		t.risks.nodes[risk.What.String()] = nodes
	}
}

// riskCheck is the verdict on the risks noted so far. Until all nodes have been compared, it only names them.
func (t *trial) riskCheck(allCompared bool) report.Check {
	t.risks.mutex.Lock()
	defer t.risks.mutex.Unlock()
	fleetKnown := t.site.roster.Known || len(t.site.others) > len(t.site.peers)
	othersCovered := t.summary.NodeOnly || fleetKnown && allCompared
	var named, possible []string
	for _, what := range slices.Sorted(maps.Keys(t.risks.nodes)) {
		if nodes := slices.Sorted(slices.Values(t.risks.nodes[what])); len(nodes) > 0 {
			named = append(named, reason.AtRiskOn.With(nodes, what).String())
		}
		if !othersCovered {
			possible = append(possible, reason.AtRiskOnUnknownNodes.With(what).String())
		}
	}
	check := verdictOn(report.NothingAtRisk, "it deletes, replaces or opens up nothing that no one has seen", append(named, possible...))
	switch {
	case !allCompared && check.Verdict == report.Proved:
		return report.Check{Name: report.NothingAtRisk, Verdict: report.Checking}
	case !allCompared:
		check.Verdict = report.Checking
	case named != nil:
		check.Details = append(check.Details, reason.CheckNodesAtRisk.With().String())
	case possible != nil:
		check.Verdict = report.Unknown
		check.Details = append(check.Details, reason.NameNodesAtRisk.With().String())
	}
	return check
}
