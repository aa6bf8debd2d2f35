package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"repair/internal/child"
)

// Stop ends a confined command with all that it started, and waits for it.
// bubblewrap is left to reap the program, or else `time` would not count the program's work.
func Stop(command *child.Cmd) {
	pid := command.Process.Pid
	kill := func() {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = command.Process.Kill()
	}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	program, err := strconv.Atoi(strings.TrimSpace(string(children)))
	if err == nil && filepath.Base(command.Path) == "bwrap" && syscall.Kill(program, syscall.SIGKILL) == nil {
		defer time.AfterFunc(time.Second, kill).Stop()
	} else {
		kill()
	}
	_ = command.Wait()
}
