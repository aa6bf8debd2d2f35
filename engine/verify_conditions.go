package engine

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"repair/internal/source"
	"repair/verify"
)

const maxConditionsFile = 1 << 20

// readConditions takes each argument as one condition, or as @FILE.
func readConditions(arguments []string) ([]verify.Condition, error) {
	var conditions []verify.Condition
	for _, argument := range arguments {
		lines := []string{argument}
		file, isFile := strings.CutPrefix(argument, "@")
		if isFile {
			if info, err := os.Stat(file); err == nil && info.Size() > maxConditionsFile {
				return nil, fmt.Errorf("%s is larger than 1 MiB, which is too much for a file of conditions", file)
			}
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, &source.Diagnostic{
					Summary: fmt.Sprintf("cannot read the conditions in %s: %v", file, errors.Unwrap(err)), Remedy: "Check the path.",
				}
			}
			lines = strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
		}
		for i, line := range lines {
			line = strings.TrimSpace(line)
			if isFile && (line == "" || line[0] == '#') {
				continue
			}
			condition, err := verify.ParseCondition(line)
			if err != nil && isFile {
				return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
			} else if err != nil {
				return nil, err
			}
			conditions = append(conditions, condition)
		}
	}
	return conditions, nil
}
