package roundtrip_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
)

// server is one member of a pool. Two of them share a port, so that no value tells them apart by itself.
type server struct {
	name, address string
	port          int64
	weight        any
}

var servers = []server{{"alpha", "192.0.2.11", 8080, nil}, {"delta", "192.0.2.12", 8080, nil}, {"kappa", "192.0.2.13", 8443, nil}}

func (s server) record() value.Hash {
	record := value.Hash{{Key: "address", Value: s.address}, {Key: "port", Value: s.port}}
	if s.weight != nil {
		record = record.With("weight", s.weight)
	}
	return record
}

// collection is a way to hold the servers in the parameters of a class.
type collection struct {
	data func([]server) value.Hash
	// The loops give a member's name and each of its values to the code that prints it. Without weight there is no optional field.
	puppetLoop, rubyLoop string
	puppet, ruby         member
}

type member struct{ name, address, port, weight string }

func each[T any](all []server, f func(server) T) (list []T) {
	for _, s := range all {
		list = append(list, f(s))
	}
	return list
}

func one(v any) value.Hash { return value.Hash{{Key: "members", Value: v}} }

var collections = map[string]collection{
	"list": {
		func(all []server) value.Hash { return one(each(all, func(s server) any { return s.address })) },
		"$members.%s |$address|", "@members.each do |address|", member{"$address", "$address", "", ""}, member{"address", "address", "", ""},
	},
	"hash": {
		func(all []server) value.Hash {
			return one(value.Hash(each(all, func(s server) value.Entry { return value.Entry{Key: s.name, Value: s.address} })))
		},
		"$members.%s |$label, $address|", "@members.each do |label, address|",
		member{"$label", "$address", "", ""}, member{"label", "address", "", ""},
	},
	"hash of hashes": {
		func(all []server) value.Hash {
			return one(value.Hash(each(all, func(s server) value.Entry { return value.Entry{Key: s.name, Value: s.record()} })))
		},
		"$members.%s |$label, $m|", "@members.sort.each do |label, m|",
		member{"$label", "$m['address']", "$m['port']", "$m['weight']"}, member{"label", "m['address']", "m['port']", "m['weight']"},
	},
	"list of hashes": {
		func(all []server) value.Hash {
			return one(each(all, func(s server) any { return append(value.Hash{{Key: "label", Value: s.name}}, s.record()...) }))
		},
		"$members.%s |$m|", "@members.each do |m|",
		member{"$m['label']", "$m['address']", "$m['port']", "$m['weight']"}, member{"m['label']", "m['address']", "m['port']", "m['weight']"},
	},
	"parallel lists": {
		func(all []server) value.Hash {
			return one(each(all, func(s server) any { return s.name })).With("addresses", each(all, func(s server) any { return s.address }))
		},
		"$members.%s |$i, $label|", "@members.zip(@addresses).each do |label, address|",
		member{"$label", "$addresses[$i]", "", ""}, member{"label", "address", "", ""},
	},
}

// line prints a member. value wraps an expression, and optional some text that needs one to be set.
func (m member) line(value func(string) string, optional func(test, text string) string) string {
	line := "server " + value(m.name)
	if m.address != m.name {
		line += " " + value(m.address)
	}
	if m.port != "" {
		line += ":" + value(m.port) + " check" + optional(m.weight, " weight "+value(m.weight))
	}
	return line
}

func tag(code string) string { return "<%= " + code + " %>" }

// inString sets $line to a member's line.
func (m member) inString() string {
	weight := "$weight = ''"
	line := m.line(func(code string) string { return "${" + code + "}" }, func(test, text string) string {
		weight = fmt.Sprintf("$weight = if %s { \"%s\" } else { '' }", test, text)
		return "${weight}"
	})
	return fmt.Sprintf("    %s\n    $line = \"%s\\n\"\n", weight, line)
}

const (
	wholeFile = "  file { '/etc/pool.conf':\n    content => %s,\n  }\n"
	directory = "  file { '/etc/pool.d':\n    ensure  => directory,\n    recurse => true,\n    purge   => true,\n  }\n"
	define    = `define pool::server ($address, $port = 80, $weight = undef) {
  $text = if $weight { "address ${address}\nport ${port}\nweight ${weight}\n" } else { "address ${address}\nport ${port}\n" }
  file { "/etc/pool.d/${title}.conf":
    content => $text,
  }
}
`
)

// printers give the body of the class and its template. The body is empty where the collection cannot be printed so.
var printers = map[string]func(collection) (body, template string){
	"ERB": func(c collection) (string, string) {
		line := c.ruby.line(tag, func(test, text string) string { return "<% if " + test + " %>" + text + "<% end %>" })
		return fmt.Sprintf(wholeFile, "template('pool/pool.erb')"), "mode tcp\n<% " + c.rubyLoop + " -%>\n  " + line + "\n<% end -%>\nretries 3\n"
	},
	"EPP": func(c collection) (string, string) {
		line := c.puppet.line(tag, func(test, text string) string { return "<% if " + test + " { %>" + text + "<% } %>" })
		return fmt.Sprintf(wholeFile, "epp('pool/pool.epp', { 'members' => $members, 'addresses' => $addresses })"),
			"mode tcp\n<% " + fmt.Sprintf(c.puppetLoop, "each") + " { -%>\n  " + line + "\n<% } -%>\nretries 3\n"
	},
	"each of fragments": func(c collection) (string, string) {
		return "  concat { '/etc/pool.conf': }\n  " + fmt.Sprintf(c.puppetLoop, "each") + " {\n" + c.puppet.inString() +
			"    concat::fragment { \"pool ${" + c.puppet.name + "}\":\n" +
			"      target  => '/etc/pool.conf',\n      content => $line,\n    }\n  }\n", ""
	},
	"each of defines": func(c collection) (string, string) {
		arguments := "      address => " + c.puppet.address + ",\n"
		if c.puppet.port != "" {
			arguments += "      port    => " + c.puppet.port + ",\n      weight  => " + c.puppet.weight + ",\n"
		}
		return directory + "  " + fmt.Sprintf(c.puppetLoop, "each") +
			" {\n    pool::server { " + c.puppet.name + ":\n" + arguments + "    }\n  }\n", ""
	},
	"create_resources": func(c collection) (string, string) {
		if c.puppet.name != "$label" || c.puppet.port == "" {
			return "", ""
		}
		return directory + "  create_resources('pool::server', $members)\n", ""
	},
	"map and join": func(c collection) (string, string) {
		return "  $lines = " + fmt.Sprintf(c.puppetLoop, "map") + " {\n" + c.puppet.inString() + "    $line\n  }\n" +
			fmt.Sprintf(wholeFile, "$lines.join"), ""
	},
	"to_yaml": func(collection) (string, string) {
		return fmt.Sprintf(wholeFile, "to_yaml({ 'servers' => $members, 'addresses' => $addresses })"), ""
	},
}

func dataFile(data value.Hash) string {
	text := "---\n"
	for _, entry := range data {
		text += "pool::" + entry.Key + ": " + asJSON(entry.Value) + "\n"
	}
	return text
}

// merges give the files that hold the servers.
var merges = map[string]func(collection, []server) map[string]string{
	"literal": func(c collection, all []server) map[string]string {
		manifest := "class { 'pool':\n"
		for _, entry := range c.data(all) {
			manifest += "  " + entry.Key + " => " + strings.NewReplacer(`":`, `' => `, `"`, `'`, ",", ", ").Replace(asJSON(entry.Value)) + ",\n"
		}
		return map[string]string{"manifests/site.pp": manifest + "}\n"}
	},
	"first found": func(c collection, all []server) map[string]string {
		return map[string]string{"data/role.yaml": dataFile(c.data(all)), "data/common.yaml": dataFile(c.data(servers[:1]))}
	},
	"deep merge": func(c collection, all []server) map[string]string {
		options := "lookup_options:\n  '^pool::':\n    merge: deep\n"
		return map[string]string{"data/common.yaml": dataFile(c.data(all[:1])) + options, "data/role.yaml": dataFile(c.data(all[1:]))}
	},
}

var changes = map[string][]server{
	"add":                        slices.Insert(slices.Clone(servers), 2, server{"gamma", "192.0.2.40", 9090, nil}),
	"remove":                     {servers[0], servers[2]},
	"change a field":             {servers[0], {"delta", "192.0.2.12", 8081, nil}, servers[2]},
	"change a value":             {servers[0], {"delta", "198.51.100.7", 8080, nil}, servers[2]},
	"add with an optional field": append(slices.Clone(servers), server{"omega", "192.0.2.50", 8080, int64(5)}),
	"add an optional field":      {servers[0], {"delta", "192.0.2.12", 8080, int64(5)}, servers[2]},
}

// TestGrid has the first patch make the data edit from which the hot-fix came, in every cell.
func TestGrid(t *testing.T) {
	row := 0
	for _, kind := range slices.Sorted(maps.Keys(collections)) {
		for _, printer := range slices.Sorted(maps.Keys(printers)) {
			body, template := printers[printer](collections[kind])
			if body == "" {
				continue
			}
			row++
			for column, merge := range slices.Sorted(maps.Keys(merges)) {
				if !*wholeGrid && column != row%len(merges) {
					continue
				}
				t.Run(kind+"/"+printer+"/"+merge, func(t *testing.T) {
					t.Parallel()
					runCells(t, collections[kind], merges[merge], body, template)
				})
			}
		}
	}
}

var wholeGrid = flag.Bool("whole-grid", false, "try each way of printing with every kind of merge, and not with one")

func runCells(t *testing.T, c collection, holding func(collection, []server) map[string]string, body, template string) {
	files := map[string]string{
		"hiera.yaml":                       hierarchy,
		"manifests/site.pp":                "include pool\n",
		"modules/pool/manifests/init.pp":   "class pool ($members, $addresses = []) {\n" + body + "}\n",
		"modules/pool/manifests/server.pp": define,
		"modules/pool/templates/pool.erb":  template,
		"modules/pool/templates/pool.epp":  template,
	}
	maps.Copy(files, holding(c, servers))
	s, err := newSite(t, puppettest.Pool(t), files)
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range slices.Sorted(maps.Keys(changes)) {
		if strings.Contains(change, "field") && c.puppet.port == "" {
			continue
		}
		t.Run(change, func(t *testing.T) {
			intended, err := s.edited(holding(c, changes[change]))
			if err != nil {
				t.Fatal(err)
			}
			hotfix := s.hotfix(intended)
			if hotfix == nil {
				t.Fatal("the edit changes no file")
			}
			if patch := s.firstPatch(hotfix); patch == nil || !hasSameMembers(patch.Catalog, intended) || !editsOnlyData(patch) {
				t.Errorf("\n%s", describeMiss(hotfix, patch))
			}
		})
	}
}

// hasSameMembers takes any order of a list that prints the same.
func hasSameMembers(a, b *catalog.Catalog) bool {
	members := func(c *catalog.Catalog) (all []string) {
		for _, parameter := range c.Resource("Class[Pool]").Params {
			for key, member := range value.Members(parameter.Value) {
				name, _ := key.(string)
				all = append(all, parameter.Key+name+canonical(member))
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	return slices.Equal(members(a), members(b))
}
