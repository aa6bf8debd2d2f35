package trace

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"repair/internal/source"
	"repair/trace/internal/classify"
	"repair/trace/internal/snapshot"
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
	if info, statErr := os.Lstat(path); statErr == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isRecording(path)) {
		err = errors.New("it exists and is not a recording")
	}
	if err != nil {
		return "", &source.Diagnostic{
			Summary: fmt.Sprintf("cannot write the recording to %s: %v", output, err),
			Remedy:  "Give -o a new file in a directory that you can write to.",
		}
	}
	return path, nil
}

// isRecording looks only at how the file starts.
func isRecording(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	first, err := tar.NewReader(zipped).Next()
	return err == nil && first.Name == indexMember
}

// save writes the recording, and enters it in the ledger.
func (o Options) save(recording *Recording, output string) (string, error) {
	path, err := o.saveSomewhere(recording, output)
	if err == nil && o.StateDir == "" && len(recording.Meaningful()) > 0 {
		_ = Look(path, recording).Save() // The recording is safe, and can be named.
	}
	return path, err
}

// saveSomewhere writes the recording to output or, failing that, into a state directory. Where a reboot would wipe output, it does both.
func (o Options) saveSomewhere(recording *Recording, output string) (string, error) {
	if output == "" {
		return o.saveInStateDir(recording)
	}
	if err := o.saveBeside(recording, output); err != nil {
		o.say(fmt.Sprintf("cannot write %s: %v. Saving it in the state directory instead.", output, err))
		return o.saveInStateDir(recording)
	}
	if o.StateDir != "" {
		return output, nil
	}
	if isWipedAtBoot(output) && !isWipedAtBoot(o.stateDirs()[0]) {
		if copied, err := o.saveInStateDir(recording); err == nil {
			o.say("a reboot may wipe " + output + ", so there is a copy at " + copied + ".")
			return output, nil
		}
	}
	if dir, err := usableStateDir(o.stateDirs()); err == nil {
		remember(dir, output)
	}
	return output, nil
}

// saveInStateDir tries each in its order, however full it is: the fix may have made room since the session began.
func (o Options) saveInStateDir(recording *Recording) (path string, err error) {
	for _, dir := range o.stateDirs() {
		if _, err = usableStateDir([]string{dir}); err != nil {
			continue
		}
		path = filepath.Join(dir, recording.ID()+".rec")
		// A file of that name is a copy of this very recording.
		if err = recording.Save(path); err != nil {
			continue
		}
		if o.StateDir == "" {
			remember(dir, path)
		}
		if dir != o.stateDirs()[0] && isWipedAtBoot(dir) {
			o.say("no disk has room, so the recording is ONLY IN MEMORY. Copy " + path + " elsewhere before a reboot.")
		}
		return path, nil
	}
	return "", err
}

// saveBeside gives a file that is at path already another name.
func (o Options) saveBeside(recording *Recording, path string) error {
	if info, err := os.Lstat(path); err == nil && info.Size() > 0 {
		extension := filepath.Ext(path)
		for n := 1; ; n++ {
			earlier := fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), n, extension)
			if _, err := os.Lstat(earlier); err == nil {
				continue
			}
			if err := os.Rename(path, earlier); err != nil {
				return err
			}
			o.say("the earlier " + path + " is now " + earlier + ".")
			if moved, err := Open(earlier); err == nil && o.StateDir == "" {
				_ = Look(earlier, moved).Save() // It can still be named.
			}
			break
		}
	}
	return recording.Save(path)
}

func isWipedAtBoot(path string) bool {
	var stat unix.Statfs_t
	inMemory := unix.Statfs(filepath.Dir(path), &stat) == nil && stat.Type == unix.TMPFS_MAGIC
	return inMemory || classify.WithinAny(snapshot.Resolve(path), "/tmp", "/run", "/dev/shm")
}
