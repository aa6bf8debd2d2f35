package engine

// Evidence asks for real execution in a sandbox, as a second source beside the models.
type Evidence struct {
	Learn, Rehearse bool
	// Root is the system to run on, in place of this machine.
	Root string
}
