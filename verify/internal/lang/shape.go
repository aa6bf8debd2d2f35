package lang

import "encoding/binary"

// Shaper describes programs with their cells and values numbered as they appear. What holds of one program holds of all of its shape.
type Shaper struct {
	world  *World
	cells  map[CellID]uint64
	values map[Value]uint64
	out    []byte
}

// NewShaper returns a Shaper, which is not safe for concurrent use.
func NewShaper(world *World) *Shaper {
	return &Shaper{world: world, cells: map[CellID]uint64{}, values: map[Value]uint64{}}
}

// Shape describes a program together with a condition. The result is valid until the next call.
func (s *Shaper) Shape(body *Stmt, condition *Expr) []byte {
	clear(s.cells)
	clear(s.values)
	s.out = s.out[:0]
	s.stmt(body)
	s.expr(condition)
	return s.out
}

const endOfPart = 0xff

func (s *Shaper) stmt(stmt *Stmt) {
	if stmt != nil {
		s.out = append(s.out, byte(stmt.Op))
		if stmt.Op == OpSet {
			s.cell(stmt.Cell)
		}
		s.expr(stmt.Expr)
		s.stmt(stmt.Then)
		s.stmt(stmt.Else)
		for _, step := range stmt.Steps {
			s.stmt(step)
		}
	}
	s.out = append(s.out, endOfPart)
}

func (s *Shaper) expr(e *Expr) {
	if e == nil {
		return
	}
	s.out = append(s.out, byte(e.Op))
	switch e.Op {
	case OpConst:
		s.value(e.Value)
	case OpCell:
		s.cell(e.Cell)
	default:
		s.expr(e.A)
		s.expr(e.B)
		s.expr(e.C)
	}
}

func (s *Shaper) cell(id CellID) {
	number, seen := s.cells[id]
	if !seen {
		number = uint64(len(s.cells))
		s.cells[id] = number
	}
	s.out = binary.AppendUvarint(s.out, number)
	if !seen {
		domain := s.world.Cells[id].Domain
		s.out = binary.AppendUvarint(s.out, uint64(len(domain)))
		for _, v := range domain {
			s.value(v)
		}
	}
}

func (s *Shaper) value(v Value) {
	number, seen := s.values[v]
	if !seen {
		number = uint64(len(s.values))
		s.values[v] = number
	}
	s.out = binary.AppendUvarint(s.out, number)
}
