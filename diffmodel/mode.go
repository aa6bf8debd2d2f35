package diffmodel

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	modeClause = regexp.MustCompile(`^([ugoa]*)((?:[-+=][rwxXst]*)+)$`)
	modeAction = regexp.MustCompile(`[-+=][rwxXst]*`)
	modeOwners = map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}
	modeRights = map[rune]uint32{'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000}
)

// unknownMode equals no real mode, so that a spelling which is not understood never counts as agreeing.
const unknownMode = ^uint32(0)

// applyMode returns the mode that Puppet's `mode => spelled` leaves on a path that has current.
func applyMode(spelled string, current uint32, isDirectory bool) uint32 {
	if spelled == "" {
		return current
	}
	if number, err := strconv.ParseUint(spelled, 8, 12); err == nil {
		mode := uint32(number)
		if isDirectory {
			mode |= mode & 0o444 >> 2
		}
		return mode
	}
	for clause := range strings.SplitSeq(spelled, ",") {
		match := modeClause.FindStringSubmatch(clause)
		if match == nil {
			return unknownMode
		}
		owners := modeBits(match[1], modeOwners)
		if owners == 0 {
			owners = modeOwners['a']
		}
		for _, action := range modeAction.FindAllString(match[2], -1) {
			rights := modeBits(action, modeRights)
			if strings.Contains(action, "X") && (isDirectory || current&0o111 != 0) {
				rights |= 0o111
			}
			switch action[0] {
			case '+':
				current |= rights & owners
			case '-':
				current &^= rights & owners
			default:
				current = current&^owners | rights&owners
			}
		}
	}
	return current
}

func modeBits(letters string, table map[rune]uint32) (bits uint32) {
	for _, letter := range letters {
		bits |= table[letter]
	}
	return bits
}

// symbolicMode spells a mode in letters, the only way to give a directory read access without search access.
func symbolicMode(mode uint32) string {
	var clauses []string
	for _, owner := range "ugo" {
		clause := string(owner) + "="
		for _, right := range "rwxst" {
			if mode&modeOwners[owner]&modeRights[right] != 0 {
				clause += string(right)
			}
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, ",")
}
