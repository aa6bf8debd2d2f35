package soak

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"testing"
	"time"

	"repair/internal/testutil/overlaytest"
)

// shardArgument makes the test binary a shard: a process that tries cases inside a throw-away machine.
const shardArgument = "serve-as-shard"

// prepareMachine adds the accounts that cases use. Without subuid and subgid, useradd writes nothing that would pile up.
const prepareMachine = `
rm -f /etc/subuid /etc/subgid
groupadd --gid 1801 svc
groupadd --gid 1802 ops
useradd --uid 1801 --gid svc svc
useradd --uid 1802 --gid ops web
echo 'postmaster: root' >/etc/aliases
mkdir -p /var/lib/soak /var/lib/soak-etc
cp -a /etc/hosts /etc/aliases /etc/passwd /etc/group /etc/shadow /etc/gshadow /var/lib/soak-etc
`

// resetMachine also hides what an earlier shard left when it crashed.
const resetMachine = `
cp -a /var/lib/soak-etc/. /etc
for dir in /srv /home /var/lib/soak; do mount -t tmpfs -o mode=755 tmpfs "$dir"; done
`

// request asks a shard to try Case or, without one, the case that Seed draws.
type request struct {
	Seed uint64
	Case *incident
	// Tangled has every hot-fix move, remove or link something.
	Tangled bool
	// Confirm has contradictions confirmed by isolated runs.
	Confirm bool
}

func serveAsShard() {
	if name, _ := os.Hostname(); name != "overlay" {
		panic(errors.New("a shard rewrites /srv and /etc, and so runs only in the test's own overlay"))
	}
	b := newBench()
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		watchdog := time.AfterFunc(3*maxCaseTime, func() {
			debug.SetTraceback("all")
			panic(errors.New("the case does not end"))
		})
		var result outcome
		if r.Case != nil {
			result = b.try(*r.Case)
		} else {
			result = b.trySeed(r.Seed, r.Tangled)
		}
		if r.Confirm {
			result = b.confirm(result)
		}
		watchdog.Stop()
		result.Spent = b.meter.spent
		b.meter.spent = map[string]time.Duration{}
		check(replies.Encode(result))
	}
}

// shard is the test's end of one.
type shard struct {
	machine  *overlaytest.Machine
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	stderr   bytes.Buffer
}

func newShard(t *testing.T) *shard {
	s := &shard{machine: overlaytest.Start(t)}
	s.machine.Install(must(os.Executable()), "soak.test")
	s.machine.Must(prepareMachine)
	t.Cleanup(s.stop)
	return s
}

func (s *shard) start() {
	s.stderr.Reset()
	s.process = s.machine.Command("sh", "-ec", resetMachine+"exec soak.test "+shardArgument)
	// One case is worked on at a time, and idle threads would only spin.
	s.process.Env = append(s.process.Env, "GOMAXPROCS=1", "GOGC=400")
	s.process.Stderr = &s.stderr
	s.process.WaitDelay = time.Second
	s.requests = must(s.process.StdinPipe())
	s.replies = json.NewDecoder(must(s.process.StdoutPipe()))
	check(s.process.Start())
}

func (s *shard) stop() {
	if s.process != nil {
		_ = s.requests.Close()
		_ = s.process.Wait() // A crash shows in the missing reply.
		s.process = nil
	}
}

// ask reports a crash, or a case that never ends, as a contradiction. The next request starts the shard again.
func (s *shard) ask(r request) outcome {
	if s.process == nil {
		s.start()
	}
	var result outcome
	err := json.NewEncoder(s.requests).Encode(r)
	if err == nil {
		err = s.replies.Decode(&result)
	}
	if err != nil {
		s.stop()
		return outcome{Contradictions: []contradiction{{"the shard crashes", s.stderr.String()}}}
	}
	return result
}
