package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

type lockData struct {
	Message string `json:"disabled_message"`
}

// Hold disables the agent as `puppet agent --disable REASON` does, unless it is disabled already.
func (s Settings) Hold(reason string) error {
	if _, held := s.Held(); held {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.DisabledLock), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(s.DisabledLock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(lockData{reason}), file.Close()); err != nil {
		// An empty lock would hold the agent with nothing to show whose it is.
		return errors.Join(err, os.Remove(s.DisabledLock))
	}
	return nil
}

// Held reports whether the agent is disabled, and why.
func (s Settings) Held() (reason string, held bool) {
	data, err := os.ReadFile(s.DisabledLock)
	var lock lockData
	_ = json.Unmarshal(data, &lock) // A lock counts whatever it holds.
	return lock.Message, err == nil
}

// Release enables the agent, but only if it is held for this very reason.
func (s Settings) Release(reason string) error {
	if found, held := s.Held(); !held || found != reason {
		return nil
	}
	return os.Remove(s.DisabledLock)
}

// Running reports whether a run is under way. A run that was killed leaves its lock behind.
func (s Settings) Running() bool {
	data, _ := os.ReadFile(s.RunLock)
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	return err == nil && pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
