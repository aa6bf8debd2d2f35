package soak

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// meter splits the processor time of a shard's whole machine among the phases of its work.
type meter struct {
	last  time.Duration
	spent map[string]time.Duration
	// under, if set, is charged in place of any phase.
	under string
}

// charge gives a phase all the time since the last charge.
func (m *meter) charge(phase string) {
	now := machineTime()
	m.spent[cmp.Or(m.under, phase)] += now - m.last
	m.last = now
}

// machineTime adds up the processes of this PID namespace, each with the children that it has waited for.
func machineTime() (total time.Duration) {
	for _, name := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, err := os.ReadFile(name)
		if err != nil {
			continue // It has just ended.
		}
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		for _, ticks := range fields[11:15] {
			total += time.Duration(must(strconv.Atoi(ticks))) * clockTick
		}
	}
	return total
}
