package setup

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"repair/engine/internal/puppetapi"
	"repair/internal/config"
	"repair/internal/value"
)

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
	s.found.Fleet = s.fleetDirectory()
	if s.found.Fleet != "" {
		return
	}
	s.found.PuppetDB = strings.Join(puppetapi.UsualURLs(), ",")
	if s.found.PuppetDB != "" {
		return
	}
	switch answer := s.Ask("Where do the facts of the other nodes come from? Give PuppetDB's URL, a directory of fact files, or nothing",
		""); {
	case answer == "":
		s.notes = append(s.notes,
			"Nothing is known of the other nodes. To see what a patch does to them, add `puppetdb URL` or `fleet DIR` to "+config.RepoFile+".")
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
		s.node = node
		s.found.ENC = program
	} else if s.node.Parameters == nil && s.node.Classes == nil {
		s.notes = append(s.notes, fmt.Sprintf("The server seems to run the ENC %s, which does not work without its network or its files. "+
			"Until you add `enc PROGRAM` to %s, nodes lack the classes and parameters that it gives.", program, config.UserFile()))
	}
	return s.ctx.Err()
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
