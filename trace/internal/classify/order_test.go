package classify

import "testing"

func TestJobsThatRunWithOtherVariablesAreMarked(t *testing.T) {
	const job, other, variable = "0 3 * * * backup\n", "0 4 * * * report\n", "PATH=/opt/bin\n"
	for name, c := range map[string]struct{ before, after, want string }{
		"variable moved above":    {job + variable, variable + job, "PATH"},
		"new job above":           {variable + other, job + variable + other, "PATH"},
		"moved below a named job": {job + "# Puppet Name: r\n" + variable + other, "# Puppet Name: r\n" + variable + other + job, "PATH"},
		"new job at the end":      {variable + other, variable + other + job, ""},
		"jobs swapped":            {variable + job + other, variable + other + job, ""},
	} {
		after := Crontab(c.after, "app")
		noteReordered(Crontab(c.before, "app"), after)
		if got := after.Entries["backup"]["reordered"]; got != c.want {
			t.Errorf("%s: %q holds differently, want %q", name, got, c.want)
		}
	}
}
