package overlaytest

import (
	"os"
	"strings"
	"testing"
)

func TestChangesStayInside(t *testing.T) {
	m := Start(t)
	const name = "/etc/overlay test/é.conf"
	m.Write(name, []byte("a\r\n"), 0o640)
	if got := m.Must("stat -c %a '"+name+"'") + string(m.Read(name)); got != "640\na\r\n" {
		t.Errorf("got %q", got)
	}
	if _, err := os.Stat(name); err == nil {
		t.Error("the file reached the host")
	}
	if got := m.Must("ip -o link show up"); strings.Count(got, "\n") != 1 || !strings.Contains(got, "lo:") {
		t.Errorf("interfaces: %s", got)
	}
	if got := m.Run("sleep 600 & echo out; echo err >&2; exit 3"); got != (Result{"out\n", "err\n", 3}) {
		t.Errorf("got %+v", got)
	}
}

func TestUserNamespacesWorkInside(t *testing.T) {
	if got := Start(t).Must("bwrap --unshare-all --uid 7 --ro-bind / / id -u"); got != "7\n" {
		t.Errorf("the user in the sandbox is %q, want 7", got)
	}
}
