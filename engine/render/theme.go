package render

import (
	"cmp"
	"strings"

	"charm.land/lipgloss/v2"
)

// Theme is what the terminal can show. Colours are the 16 of ANSI, so that they follow the user's own palette.
type Theme struct {
	// ASCII is for a terminal without UTF-8.
	ASCII bool
	// Light is for a light background, on which cyan and yellow are hard to read.
	Light bool
}

// Detect reads the locale, and the hint about the background that some terminals leave.
func Detect(getenv func(string) string) Theme {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	colours := getenv("COLORFGBG")
	return Theme{
		ASCII: !strings.Contains(locale, "utf-8") && !strings.Contains(locale, "utf8") || strings.HasPrefix(getenv("TERM"), "vt"),
		Light: strings.HasSuffix(colours, ";15") || strings.HasSuffix(colours, ";7"),
	}
}

// Glyphs are the symbols that a theme draws with.
type Glyphs struct {
	Proved, Failed, Unknown, Checking, Aside string
	Ellipsis, Dot, Arrow, Pointer, Bar       string
	Wrapped, Blank, Tab, Gap, Step, Chosen   string
	Across, Down, Thumb, Done, ToDo          string
	// Corners are top left, top right, bottom left and bottom right.
	Corners [4]string
	Spinner []string
}

var unicodeGlyphs = Glyphs{
	Proved: "✓", Failed: "✗", Unknown: "?", Checking: "○", Aside: "·",
	Ellipsis: "…", Dot: " · ", Arrow: " → ", Pointer: "▸", Bar: "▌",
	Wrapped: "↳", Blank: "·", Tab: "→", Gap: "⋮", Step: "└", Chosen: "●",
	Across: "─", Down: "│", Thumb: "┃", Done: "█", ToDo: "░",
	Corners: [4]string{"╭", "╮", "╰", "╯"},
	Spinner: []string{"◐", "◓", "◑", "◒"},
}

var asciiGlyphs = Glyphs{
	Proved: "+", Failed: "x", Unknown: "?", Checking: "o", Aside: "-",
	Ellipsis: "..", Dot: " | ", Arrow: " -> ", Pointer: ">", Bar: ">",
	Wrapped: `\`, Blank: ".", Tab: ">", Gap: ":", Step: "`", Chosen: "*",
	Across: "-", Down: "|", Thumb: "#", Done: "#", ToDo: ".",
	Corners: [4]string{"+", "+", "+", "+"},
	Spinner: []string{"|", "/", "-", `\`},
}

// Glyphs returns the theme's symbols.
func (t Theme) Glyphs() *Glyphs {
	if t.ASCII {
		return &asciiGlyphs
	}
	return &unicodeGlyphs
}

func (t Theme) style(role Role) lipgloss.Style {
	style := lipgloss.NewStyle()
	accent := lipgloss.Cyan
	doubt := lipgloss.Yellow
	if t.Light {
		accent = lipgloss.Blue
		doubt = lipgloss.Magenta
	}
	switch role {
	case Faint:
		return style.Faint(true)
	case Strong:
		return style.Bold(true)
	case Accent:
		return style.Foreground(accent)
	case Heading:
		return style.Foreground(accent).Bold(true)
	case Good:
		return style.Foreground(lipgloss.Green)
	case Bad:
		return style.Foreground(lipgloss.Red)
	case Doubt:
		return style.Foreground(doubt)
	case AddedMark:
		return style.Foreground(lipgloss.Green).Reverse(true)
	case RemovedMark:
		return style.Foreground(lipgloss.Red).Reverse(true)
	case Cursor:
		return style.Reverse(true)
	default:
		return style
	}
}

func (t Theme) paint(cells []cell) string {
	for len(cells) > 0 && cells[len(cells)-1].text == " " && cells[len(cells)-1].role < AddedMark {
		cells = cells[:len(cells)-1]
	}
	var out strings.Builder
	for _, span := range spansOf(cells) {
		out.WriteString(t.style(span.Role).Render(span.Text))
	}
	return out.String()
}

// Paint returns the lines with their colours, each ended by a newline.
func (t Theme) Paint(lines ...Line) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(t.paint(t.cells(line.Spans)) + "\n")
	}
	return out.String()
}
