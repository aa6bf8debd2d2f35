package provider

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"repair/internal/catalog"
)

// processorSeconds sums the time of a process, of the children that it has waited for, and of those that still run.
func processorSeconds(pid string) (seconds float64) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	_, afterName, _ := strings.Cut(string(stat), ") ")
	if fields := strings.Fields(afterName); len(fields) > 15 {
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			seconds += float64(ticks) / 100
		}
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			seconds += processorSeconds(child)
		}
	}
	return seconds
}

// BenchmarkAsk gives the processor time for one resource that is out of sync, once the scratch machine is warm.
func BenchmarkAsk(b *testing.B) {
	asker := newAsker(b, 0)
	asked := 0
	for _, c := range []struct {
		name, path string
		batch      int
		step       func(title string) catalog.Step
	}{
		{"mailalias", "/etc/aliases", 1, func(title string) catalog.Step { return step("Mailalias", title, "recipient", "ann") }},
		{"mailalias in a batch", "/etc/aliases", 50, func(title string) catalog.Step { return step("Mailalias", title, "recipient", "ann") }},
		{"ini_setting", "/etc/a.ini", 1, func(title string) catalog.Step {
			return step("Ini_setting", title, "path", "/etc/a.ini", "section", "s", "setting", title, "value", "1")
		}},
		{"key with a target", "/etc/keys", 1, func(title string) catalog.Step {
			return step("Ssh_authorized_key", title, "user", "bob", "type", "ssh-rsa", "key", "AAAA", "target", "/etc/keys")
		}},
		{"augeas", "/etc/main.cf", 1, func(title string) catalog.Step {
			return step("Augeas", title, "incl", "/etc/main.cf", "lens", "Postfix_Main.lns", "changes", "set "+title+" 1")
		}},
	} {
		ask := func() {
			question := catalog.Question{Paths: holding(c.path, "# managed\n")}
			for range c.batch {
				asked++
				question.Steps = append(question.Steps, c.step(fmt.Sprint("name", asked)))
			}
			if answer := asker.Ask(b.Context(), question)[c.batch-1]; answer.Trouble() != "" || !answer.OutOfSync {
				b.Fatalf("%+v", answer)
			}
		}
		ask()
		b.Run(c.name, func(b *testing.B) {
			before := processorSeconds(strconv.Itoa(os.Getpid()))
			for b.Loop() {
				ask()
			}
			b.ReportMetric((processorSeconds(strconv.Itoa(os.Getpid()))-before)/float64(b.N*c.batch), "cpu-s/resource")
		})
	}
}
