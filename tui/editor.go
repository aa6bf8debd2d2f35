package tui

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/internal/source"
)

// editedMsg carries the files as the editor left them. They are nil if it changed none.
type editedMsg struct {
	candidate string
	files     source.Overlay
	err       error
}

// editing runs the operator's editor on scratch copies of a patch's files. It implements tea.ExecCommand.
type editing struct {
	patch  source.Patch
	cmd    exec.Cmd
	edited source.Overlay
}

func (e *editing) SetStdin(r io.Reader)  { e.cmd.Stdin = r }
func (e *editing) SetStdout(w io.Writer) { e.cmd.Stdout = w }
func (e *editing) SetStderr(w io.Writer) { e.cmd.Stderr = w }

func (e *editing) Run() error {
	dir, err := os.MkdirTemp("", "repair-edit-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), defaultEditor())
	// As with git, the setting is a shell command and may hold arguments.
	e.cmd.Path = "/bin/sh"
	e.cmd.Args = []string{"sh", "-c", editor + ` "$@"`, "sh"}
	kept := e.patch.Overlay()
	for _, file := range e.patch {
		if file.New == nil {
			continue
		}
		path := filepath.Join(dir, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.New, 0o600); err != nil {
			return err
		}
		e.cmd.Args = append(e.cmd.Args, path)
	}
	if err := e.cmd.Run(); err != nil {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("the editor (%s) ended with %v; the patch is as it was", editor, err),
			Remedy:  "$VISUAL or $EDITOR names the editor.",
		}
	}
	for _, file := range e.patch {
		if file.New == nil {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, file.Path))
		if err != nil {
			return err
		}
		if !bytes.Equal(text, file.New) {
			kept[file.Path], e.edited = text, kept
		}
	}
	return nil
}

func defaultEditor() string {
	if _, err := exec.LookPath("editor"); err == nil {
		return "editor"
	}
	return "vi"
}

func (m *model) edit(string) tea.Cmd {
	c := m.candidate()
	job := &editing{patch: c.Files}
	return tea.Exec(job, func(err error) tea.Msg { return editedMsg{c.ID, job.edited, err} })
}

func (m *model) edited(msg editedMsg) {
	err := msg.err
	switch {
	case err == nil && msg.files == nil:
		m.notice = render.Plain.Of("The editor changed nothing.")
	case err == nil:
		m.awaited, err = m.session.Revise(msg.candidate, msg.files)
		m.list = patchesPane
	}
	if err != nil {
		m.dialog = &alert{title: "Not edited", text: err.Error()}
	}
}
