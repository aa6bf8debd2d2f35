package conffile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// AllModeBits are the permission, setuid, setgid and sticky bits.
const AllModeBits = 0o7777

const (
	setuid, setgid, sticky = 0o4000, 0o2000, 0o1000
	anyRead, anyExecute    = 0o444, 0o111
)

// Mode is a parsed file mode, such as 0644 or u=rw,go-w. Puppet and chmod spell modes alike, but apply them differently.
type Mode struct {
	number uint32
	// clauses is nil for a numeric mode.
	clauses []modeClause
}

type modeClause struct {
	// who holds some of u, g and o.
	who string
	// actions each start with +, - or =.
	actions []string
}

var (
	clausePattern = regexp.MustCompile(`^([ugoa]*)([-+=][-+=rwxXstugo]*)$`)
	actionPattern = regexp.MustCompile(`[-+=][^-+=]*`)
	rightBits     = map[rune]uint32{'r': 4, 'w': 2, 'x': 1}
	shiftOf       = map[rune]int{'u': 6, 'g': 3, 'o': 0}
	specialBitOf  = map[rune]uint32{'u': setuid, 'g': setgid, 'o': sticky}
)

// ParseMode reads a numeric or a symbolic mode.
func ParseMode(text string) (mode Mode, ok bool) {
	if number, err := strconv.ParseUint(text, 8, 12); err == nil {
		return Mode{number: uint32(number)}, true
	}
	for clause := range strings.SplitSeq(text, ",") {
		parts := clausePattern.FindStringSubmatch(clause)
		if parts == nil {
			return Mode{}, false
		}
		who := parts[1]
		if who == "" || strings.Contains(who, "a") {
			who = "ugo"
		}
		mode.clauses = append(mode.clauses, modeClause{who: who, actions: actionPattern.FindAllString(parts[2], -1)})
	}
	return mode, true
}

// CopiesBits reports whether the mode gives one owner the rights of another, as g=u does.
func (m Mode) CopiesBits() bool {
	return slices.ContainsFunc(m.clauses, func(c modeClause) bool { return strings.ContainsAny(strings.Join(c.actions, ""), "ugo") })
}

// ByPuppet returns the mode that a file resource leaves on a path, as in puppet/util/symbolic_file_mode.rb.
// ok is false where the resource fails. Unlike chmod, = clears no setuid, setgid or sticky bit, and o+s sets the sticky bit.
func (m Mode) ByPuppet(current uint32, isDirectory bool) (result uint32, ok bool) {
	if m.clauses == nil && isDirectory {
		// Whoever may read a directory may also search it.
		return m.number | m.number&anyRead>>2, true
	}
	if m.clauses == nil {
		return m.number, true
	}
	executable := isDirectory || current&anyExecute != 0
	for _, clause := range m.clauses {
		before := current
		for _, who := range clause.who {
			for _, action := range clause.actions {
				if action[0] != '+' && strings.Contains(action, "X") {
					return 0, false
				}
				bits := rightsIn(action, before, executable) << shiftOf[who]
				if strings.Contains(action, "s") {
					bits |= specialBitOf[who]
				}
				if strings.Contains(action, "t") {
					bits |= sticky
				}
				current = operate(action[0], current, bits, 7<<shiftOf[who])
			}
		}
	}
	return current, true
}

// ByChmod returns the mode that chmod leaves on a path, as POSIX has it, under a umask of 0.
func (m Mode) ByChmod(current uint32, isDirectory bool) uint32 {
	if m.clauses == nil {
		return m.number
	}
	for _, clause := range m.clauses {
		for _, action := range clause.actions {
			rights := rightsIn(action, current, isDirectory || current&anyExecute != 0)
			for _, who := range clause.who {
				bits := rights << shiftOf[who]
				if who != 'o' && strings.Contains(action, "s") || who == 'o' && strings.Contains(action, "t") {
					bits |= specialBitOf[who]
				}
				current = operate(action[0], current, bits, 7<<shiftOf[who]|specialBitOf[who])
			}
		}
	}
	return current
}

// rightsIn returns the r, w and x that an action names, as one octal digit.
func rightsIn(action string, current uint32, executable bool) (rights uint32) {
	for _, letter := range action {
		rights |= rightBits[letter]
		if shift, copies := shiftOf[letter]; copies {
			rights |= current >> shift & 7
		}
		if letter == 'X' && executable {
			rights |= rightBits['x']
		}
	}
	return rights
}

// operate applies +, - or = to a mode. replaced are the bits that = clears first.
func operate(operator byte, mode, bits, replaced uint32) uint32 {
	switch operator {
	case '+':
		return mode | bits
	case '-':
		return mode &^ bits
	}
	return mode&^replaced | bits
}

// SpellMode returns the mode that a file resource needs to take a path from current to want, and to keep it there.
// That is a number, unless a directory is to be readable but not searchable.
func SpellMode(want, current uint32, isDirectory bool) string {
	if got, _ := (Mode{number: want}).ByPuppet(current, isDirectory); got == want {
		return fmt.Sprintf("%04o", want)
	}
	var clauses []string
	for _, who := range "ugo" {
		clause := string(who) + "="
		for _, right := range "rwx" {
			if want>>shiftOf[who]&rightBits[right] != 0 {
				clause += string(right)
			}
		}
		special := "s"
		if who == 'o' {
			special = "t"
		}
		if want&specialBitOf[who] != 0 {
			clause += special
		} else if current&specialBitOf[who] != 0 {
			clause += "-" + special
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, ",")
}
