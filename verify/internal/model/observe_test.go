package model

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"repair/internal/testutil/overlaytest"
	"repair/verify/internal/lang"
)

// observation reads a real machine into a model's cells.
type observation struct {
	*overlaytest.Machine
	// accounts has the fields of each "user" and "group" by name, and names their names by number.
	accounts map[[2]string][]string
	names    map[[2]string]string
	packages string
}

func observe(m *overlaytest.Machine) *observation {
	o := &observation{
		Machine: m, accounts: map[[2]string][]string{}, names: map[[2]string]string{}, packages: string(m.Read("/var/lib/dpkg/status")),
	}
	for kind, file := range map[string]string{"user": "/etc/passwd", "group": "/etc/group"} {
		for line := range strings.Lines(string(m.Read(file))) {
			fields := strings.Split(line, ":")
			o.accounts[[2]string{kind, fields[0]}] = fields
			o.names[[2]string{kind, fields[2]}] = fields[0]
		}
	}
	return o
}

// cells has the value of each cell that can be seen from outside.
func (o *observation) cells(b *builder) map[lang.CellID]lang.Value {
	seen := map[lang.CellID]lang.Value{}
	for _, n := range b.allNodes {
		o.path(b, n, func(cell, v *lang.Expr) {
			if cell != nil {
				seen[cell.Cell] = v.Value
			}
		})
	}
	for key, cell := range b.cells {
		flag := func(holds bool) { seen[cell.Cell] = lang.Flag(lang.Truth(holds)).Value }
		switch account := o.accounts[[2]string{key.kind, key.name}]; {
		case key.kind == "package":
			flag(strings.Contains(o.packages, "Package: "+key.name+"\nStatus: install ok installed"))
		case key.kind == "service" && key.property == "running":
			_, err := os.Stat(o.Path("/run/" + key.name + ".up"))
			flag(err == nil)
		case key.kind != "other" && key.property == "state":
			flag(account != nil)
		case key.property == "primary group" && account != nil:
			seen[cell.Cell] = b.word(o.names[[2]string{"group", account[3]}]).Value
		}
	}
	return seen
}

func (o *observation) path(b *builder, n *node, set func(cell, v *lang.Expr)) {
	info, err := os.Lstat(o.Path(n.name))
	if err != nil {
		for _, cell := range append(slices.Clone(n.order), n.kind) {
			set(cell, nothing)
		}
		return
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	kind, content := lang.Directory, noText
	if info.Mode().IsRegular() {
		data, _ := os.ReadFile(o.Path(n.name))
		kind = lang.File
		content = b.literal(string(data))
	} else if info.Mode()&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(o.Path(n.name))
		kind = lang.Link
		content = text{rest: b.linkTarget(target), entries: noEntries}
	}
	set(n.kind, lang.Const(kind))
	set(n.attributes["content"], b.restIn(n.family, content))
	set(n.attributes["owner"], b.word(o.names[[2]string{"user", strconv.Itoa(int(stat.Uid))}]))
	set(n.attributes["group"], b.word(o.names[[2]string{"group", strconv.Itoa(int(stat.Gid))}]))
	set(n.attributes["mode"], b.word(modeNames[stat.Mode&allBits]))
	for bit := uint32(1); bit < allBits && n.family.bitwise; bit <<= 1 {
		set(b.modeBit(place{node: n}, bit), lang.Flag(lang.Truth(stat.Mode&bit != 0)))
	}
	for _, e := range n.family.entries {
		if !e.format.unreadable && e.format != appendedFormat {
			set(b.entryCell(n, e), content.entries(n.family)(e))
		}
	}
}

// differences lists the cells in which the model's machine is not the real one.
func (o *observation) differences(b *builder, machine *lang.Machine) (found []string) {
	for id, actual := range o.cells(b) {
		cell, modelled := b.World.Cells[id], machine.Get(id)
		n := b.nodes[cell.Name]
		switch {
		case actual == modelled || n != nil && n.supplied:
		case cell.Property == "mode" && n.family.bitwise:
		case cell.Property == "content" && (len(n.family.entries) > 0 || strings.HasSuffix(n.name, ".dpkg-dist") ||
			slices.Contains([]string{"as the package ships it", "from /etc/skel", "as it was fetched"}, b.World.Meaning(modelled).Label)):
		default:
			found = append(found, fmt.Sprintf("%s of %s: really %q, in the model %q", cell.Property, cell.Name, b.World.Meaning(actual).Label,
				b.World.Meaning(modelled).Label))
		}
	}
	slices.Sort(found)
	return found
}
