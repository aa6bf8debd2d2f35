package puppet

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASpareWorkerIsDueOnceWaitingHasCostAsMuch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := spares{count: 1, made: time.Now()}
		wait := func(long time.Duration) bool {
			since := time.Now()
			time.Sleep(long)
			return s.takeAfterWait(since)
		}
		cold := wait(3 * time.Second)
		s.noteCompile()
		if got := [...]bool{cold, wait(2 * time.Second), wait(2 * time.Second), wait(time.Hour)}; got != [...]bool{false, false, true, false} {
			t.Errorf("a worker was due at %v", got)
		}
	})
}
