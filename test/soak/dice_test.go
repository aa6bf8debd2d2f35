package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice make every random choice of one case.
type dice struct {
	*rand.Rand
	// serial keeps the names in one case apart.
	serial int
}

// maxSiteNames is where the serial of a hot-fix starts.
const maxSiteNames = 100

func newDice(seed, stream uint64) *dice { return &dice{Rand: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d *dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// sometimes picks a choice in so many percent of the calls, and is "" otherwise.
func (d *dice) sometimes(percent int, choices ...string) string {
	if d.chance(percent) {
		return d.pick(choices...)
	}
	return ""
}

type weighted[T any] struct {
	weight int
	choice T
}

func pickWeighted[T any](d *dice, choices []weighted[T]) T {
	total := 0
	for _, c := range choices {
		total += c.weight
	}
	at := d.IntN(total)
	for at >= choices[0].weight {
		at -= choices[0].weight
		choices = choices[1:]
	}
	return choices[0].choice
}

func (d *dice) name(stems ...string) string {
	d.serial++
	return fmt.Sprint(d.pick(stems...), d.serial)
}

func (d *dice) settingName() string {
	return d.name("port", "workers", "timeout", "level", "retries", "backend", "cache_size", "listen")
}

func (d *dice) settingValue() string {
	if d.chance(60) {
		return fmt.Sprint(2 + d.IntN(9000))
	}
	return d.pick("on", "off", "debug", "warn", "auto", "db1.example.com", "10.0.0.7", "64M")
}

func (d *dice) address() string { return fmt.Sprintf("10.1.%d.%d", d.IntN(4), 1+d.IntN(250)) }

func (d *dice) publicKey() string { return fmt.Sprintf("AAAAC3NzaC1lZDI1NTE5AAAAI%043d", d.Uint32()) }

func (d *dice) fileMode() string      { return d.pick("0644", "0640", "0600", "0664", "0755", "0444") }
func (d *dice) directoryMode() string { return d.pick("0755", "0750", "0700", "0775", "2775") }
func (d *dice) owner() string         { return d.pick("root", "svc", "web") }
func (d *dice) group() string         { return d.pick("root", "svc", "ops") }

// separators gives, by a file's extension, what stands between a setting's name and its value.
var separators = map[string]string{".conf": " = ", ".ini": " = ", ".cfg": " ", ".yaml": ": ", ".env": "="}

func (d *dice) extension() string {
	return d.pick(".conf", ".conf", ".cfg", ".cfg", ".ini", ".yaml", ".env")
}

// text draws a file of settings. spell gives the text that stands for a value.
func (d *dice) text(extension string, spell func(name, value string) string) string {
	var out strings.Builder
	out.WriteString(d.sometimes(50, "# Settings of the application\n"))
	for i := range 2 + d.IntN(3) {
		if extension == ".ini" && i%2 == 0 {
			fmt.Fprintf(&out, "[%s]\n", d.name("main", "pool"))
		}
		name := d.settingName()
		out.WriteString(name + separators[extension] + spell(name, d.settingValue()) + "\n")
	}
	return out.String()
}

func (d *dice) plainText(extension string) string {
	return d.text(extension, func(_, value string) string { return value })
}

// writeCommand is one line of shell. No drawn text holds a quote, a backslash or a percent sign.
func writeCommand(name, text string) string {
	return fmt.Sprintf("printf '%s' >%s", strings.ReplaceAll(text, "\n", `\n`), name)
}
