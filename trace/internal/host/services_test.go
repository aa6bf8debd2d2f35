package host

import (
	"maps"
	"testing"
)

// The text is in the form that `systemctl show` documents. No test has a running systemd to ask.
func TestUnitsAsSystemctlShowsThem(t *testing.T) {
	got := parseUnits(`Type=forking
ExecMainStartTimestampMonotonic=51
ExecReload={ path=/usr/sbin/web ; argv[]=/usr/sbin/web -s reload ; ignore_errors=no ; start_time=[Mon 2026-03-02 10:00:00 UTC] ; stop_time=[n/a] ; pid=77 ; code=exited ; status=0 }
Id=web.service
ActiveState=active
UnitFileState=enabled
InvocationID=ab

ExecReload={ path=/bin/kill ; argv[]=/bin/kill -HUP $MAINPID ; ignore_errors=no ; start_time=[n/a] ; stop_time=[n/a] ; pid=0 ; code=(null) ; status=0/0 }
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
