// Package ruby tells which Ruby runs a `puppet` program. That need not be the ruby on PATH.
package ruby

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
)

// Of returns the Ruby that the program's first line names, or else the one beside it. lookPath finds a program as exec.LookPath does.
func Of(program string, lookPath func(string) (string, error)) (ruby string, found bool) {
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		program = resolved
	}
	for _, candidate := range append(shebang(program), filepath.Join(filepath.Dir(program), "ruby")) {
		if !strings.HasPrefix(filepath.Base(candidate), "ruby") {
			continue
		}
		if ruby, err := lookPath(candidate); err == nil {
			return ruby, true
		}
	}
	return "", false
}

func shebang(program string) []string {
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	line, _, _ := bufio.NewReader(file).ReadLine()
	if interpreter, ok := strings.CutPrefix(string(line), "#!"); ok {
		return strings.Fields(interpreter)
	}
	return nil
}
