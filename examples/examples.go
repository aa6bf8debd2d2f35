// Package examples holds the incidents that `repair demo` plays. Each is also a test.
//
// An incident is one txtar archive. Its comment tells the story. repo/ is the control repo, fleet/ has each node's facts
// with the hot-fixed node first, hotfix.sh is what the operator does in that node's root directory, and expected is the gist
// of what the demo prints: the whole ranked list. The code finds that root directory in the fact "sandbox".
package examples

import "embed"

// Incidents has one NAME.txtar for each incident.
//
//go:embed *.txtar
var Incidents embed.FS
