package trace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"repair/internal/source"
)

// checkOutput finds out before the work, and not after it, that the recording could not be saved.
func checkOutput(output string) (string, error) {
	if output == "" {
		return "", nil
	}
	path, err := filepath.Abs(output)
	if err == nil {
		err = unix.Access(filepath.Dir(path), unix.W_OK|unix.X_OK)
	}
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = errors.New("it exists and is not a regular file")
	}
	if err != nil {
		return "", &source.Diagnostic{
			Summary: fmt.Sprintf("cannot write the recording to %s: %v", output, err),
			Remedy:  "Give -o a file in a directory that you can write to.",
		}
	}
	return path, nil
}

// save writes the recording to output or, failing that, into a state directory.
func (o Options) save(recording *Recording, output, stateDir string) (path string, err error) {
	if output != "" {
		err = recording.Save(output)
		if err == nil {
			o.remember(stateDir, output)
			return output, nil
		}
		o.say(fmt.Sprintf("cannot write %s: %v. Saving it in the state directory instead.", output, err))
	}
	for _, dir := range append([]string{stateDir}, o.stateDirs()...) {
		_, err = usableStateDir([]string{dir})
		if err != nil {
			continue
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d.rec", recording.Started.Format("20060102-150405"), os.Getpid()))
		err = recording.Save(path)
		if err == nil {
			o.remember(dir, path)
			return path, nil
		}
	}
	return "", err
}

func (o Options) remember(stateDir, path string) {
	if o.StateDir == "" {
		remember(stateDir, path)
	}
}
