package host

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

// The text is in the form that `systemctl show` documents. No test has a running systemd to ask.
func TestUnitsAsSystemctlShowsThem(t *testing.T) {
	got := parseUnits(`Type=forking
ExecMainStartTimestampMonotonic=51
ExecReload={ path=/usr/sbin/web ; argv[]=/usr/sbin/web -s reload ; ignore_errors=no ; ` +
		`start_time=[Mon 2026-03-02 10:00:00 UTC] ; stop_time=[n/a] ; pid=77 ; code=exited ; status=0 }
Id=web.service
ActiveState=active
UnitFileState=enabled
InvocationID=ab

ExecReload={ path=/bin/kill ; argv[]=/bin/kill -HUP $MAINPID ; ignore_errors=no ; ` +
		`start_time=[n/a] ; stop_time=[n/a] ; pid=0 ; code=(null) ; status=0/0 }
Id=rotate.service
TriggeredBy=rotate.timer
ActiveState=failed
UnitFileState=static

Id=run-u1.service
Transient=yes
`)
	want := map[string]Service{
		"web":    {Running: "true", Instance: "ab51", Reload: "Mon 2026-03-02 10:00:00 UTC77"},
		"rotate": {Running: "false", OnDemand: true, Static: true},
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestUnitsReadBackInAnyOrder(t *testing.T) {
	for _, lines := range generate.Examples(50, func(t *rapid.T) []string {
		return rapid.Permutation([]string{"Id=a@b.service", "ActiveState=reloading", "InvocationID=1", "Other=Id=c"}).Draw(t, "lines")
	}) {
		got := parseUnits(strings.Join(lines, "\n") + "\n\n")
		if !maps.Equal(got, map[string]Service{"a@b": {Running: "true", Instance: "1"}}) {
			t.Errorf("%q reads as %+v", lines, got)
		}
	}
}

func FuzzUnits(f *testing.F) {
	f.Add("Id=a.service\nActiveState=active\nExecReload={ start_time=[x] ; pid=7 }\n\nId=b.timer\n")
	f.Fuzz(func(t *testing.T, text string) {
		for name, service := range parseUnits(text) {
			if name == "" || service.Running != "true" && service.Running != "false" {
				t.Errorf("%q is %+v", name, service)
			}
		}
	})
}
