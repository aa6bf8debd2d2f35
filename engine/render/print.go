package render

import (
	"io"
	"os"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"
)

// Print writes lines in colour if w is a terminal that takes it. Lines wrap at its width, but for commands, which have to stay whole.
func (t Theme) Print(w io.Writer, lines []Line) error {
	width := 0
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	var rows []Line
	for _, line := range lines {
		if line.Whole {
			rows = append(rows, line)
		} else {
			rows = append(rows, t.Wrap(width, line)...)
		}
	}
	_, err := io.WriteString(colorprofile.NewWriter(w, os.Environ()), t.Paint(rows...))
	return err
}
