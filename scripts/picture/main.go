// Command picture runs the real picker on a pseudo-terminal, and draws its screen as SVG.
//
//	go run ./scripts/picture -o FILE [-size 120x30] [-light] [-keys 'j,\r'] -- COMMAND...
package main

import (
	"flag"
	"fmt"
	"image/color"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/charmbracelet/x/vt"

	"repair/internal/testutil/termtest"
)

func main() {
	out := flag.String("o", "picture.svg", "the file to write")
	size := flag.String("size", "120x30", "columns and rows")
	light := flag.Bool("light", false, "use a light background")
	keys := flag.String("keys", "", `keys to press first, separated by commas; \r is enter and \t is tab`)
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("give the command that opens the picker")
	}
	colours := dark
	if *light {
		colours = bright
	}
	if err := shoot(*out, *size, *keys, colours); err != nil {
		log.Fatal(err)
	}
}

const timeToDraw = 500 * time.Millisecond

func shoot(out, size, keys string, colours palette) error {
	var width, height int
	if _, err := fmt.Sscanf(size, "%dx%d", &width, &height); err != nil {
		return fmt.Errorf("-size: %w", err)
	}
	cmd := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "NO_COLOR=")
	terminal, err := termtest.Start(cmd, width, height, func(screen *vt.Emulator) { screen.SetDefaultBackgroundColor(colours.shade) })
	if err != nil {
		return err
	}
	defer terminal.Close()
	for key := range strings.SplitSeq(strings.NewReplacer(`\r`, "\r", `\t`, "\t").Replace(","+keys), ",") {
		if err := terminal.Type(key); err != nil {
			return err
		}
		// No event tells from outside that a key has been drawn.
		time.Sleep(timeToDraw)
		err := terminal.Until("the picker at rest", func(screen string) bool {
			hasFooter := strings.Contains(screen, "? help") || strings.Contains(screen, "esc c")
			return hasFooter && !strings.ContainsAny(screen, "◐◓◑◒○") && !strings.Contains(screen, "searching")
		})
		if err != nil {
			return err
		}
	}
	time.Sleep(timeToDraw)
	var picture string
	terminal.Look(func(screen *vt.Emulator) { picture = colours.draw(screen) })
	return os.WriteFile(out, []byte(picture), 0o644)
}

// palette is a terminal's colours: the first eight of ANSI, then those of plain text.
type palette struct {
	ansi             [8]string
	text, background string
	shade            color.Color
}

var (
	dark = palette{[8]string{
		"#14171c", "#f27983", "#8fd18a", "#e9c46a", "#74aef6", "#cf94e8", "#66cad6", "#d8dde5",
	}, "#d8dde5", "#1b1f27", color.Black}
	bright = palette{[8]string{
		"#22262b", "#c2262f", "#1d7a35", "#b8a000", "#1560c8", "#8b3fbf", "#2aa9b5", "#d0d0d0",
	}, "#22262b", "#ffffff", color.White}
)
