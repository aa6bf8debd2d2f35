package graph

// Partition divides the numbers below its length into sets.
type Partition []int

// NewPartition puts each number in a set of its own.
func NewPartition(size int) Partition {
	p := make(Partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

// Leader returns the number that stands for a number's set.
func (p Partition) Leader(i int) int {
	for ; p[i] != i; i = p[i] {
		p[i] = p[p[i]]
	}
	return i
}

// Join moves the set of one number into that of another.
func (p Partition) Join(one, other int) { p[p.Leader(one)] = p.Leader(other) }
