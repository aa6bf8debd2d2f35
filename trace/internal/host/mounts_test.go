package host

import "testing"

// A journal of the first release has the options as /proc/mounts gives them, and a recovery compares the texts.
func TestMountOptionsAreInTheOrderOfProcMounts(t *testing.T) {
	for _, c := range []struct{ ofMount, ofFileSystem, want string }{
		{"rw,relatime", "rw", "rw,relatime"},
		{"rw,nosuid,relatime", "rw,sync,seclabel,size=1024k", "rw,sync,seclabel,nosuid,relatime,size=1024k"},
		{"rw,noatime", "ro,errors=continue", "ro,noatime,errors=continue"},
		{"ro", "rw,mode=755", "ro,mode=755"},
	} {
		if got := joinOptions(c.ofMount, c.ofFileSystem); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
