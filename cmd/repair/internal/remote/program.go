package remote

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"repair/internal/source"
)

// architectures are by what `uname -m` prints.
var architectures = map[string]struct {
	name    string
	machine elf.Machine
}{
	"x86_64": {"amd64", elf.EM_X86_64}, "aarch64": {"arm64", elf.EM_AARCH64}, "arm64": {"arm64", elf.EM_AARCH64},
}

// programFor returns a build that runs on a system, in gzip, with its SHA-256. given may be "".
func programFor(system, machine, given string) (packed []byte, sum string, err error) {
	architecture, known := architectures[machine]
	if system != "Linux" || !known {
		return nil, "", fmt.Errorf("the server is %s on %s, and repair is built for Linux on amd64 and arm64", system, machine)
	}
	paths := []string{given}
	own, _ := os.Executable()
	other := filepath.Join(filepath.Dir(own), "repair-linux-"+architecture.name)
	if given == "" {
		paths = []string{own, other}
	}
	at := slices.IndexFunc(paths, func(path string) bool { return runsOn(path, architecture.machine) })
	if at < 0 {
		return nil, "", &source.Diagnostic{
			Summary: fmt.Sprintf("the server is %s, and %s is no static build for that", architecture.name, paths[0]),
			Remedy:  fmt.Sprintf("Put the release for %s at %s, or name it with --binary FILE.", architecture.name, other),
		}
	}
	program, err := os.ReadFile(paths[at])
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, writeErr := zipped.Write(program)
	err = errors.Join(err, writeErr, zipped.Close())
	return out.Bytes(), fmt.Sprintf("%x", sha256.Sum256(program)), err
}

func runsOn(path string, machine elf.Machine) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return file.Machine == machine && !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
