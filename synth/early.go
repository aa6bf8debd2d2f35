package synth

import (
	"sync"
)

// keepEarly remembers what a problem's Early is given. The returned function gives that, and passes nothing on from then.
func keepEarly(problem *Problem) (take func() Result) {
	var mutex sync.Mutex
	var kept Result
	handOn := problem.Early
	problem.Early = func(result *Result) {
		mutex.Lock()
		defer mutex.Unlock()
		kept = *result
		if handOn != nil {
			handOn(result)
		}
	}
	return func() Result {
		mutex.Lock()
		defer mutex.Unlock()
		handOn = nil
		return kept
	}
}
