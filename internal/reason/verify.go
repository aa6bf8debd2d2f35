package reason

// Why the verifier leaves a question undecided.
const (
	EarlierQueriesTimedOut Code = "other queries about these resources ran out of time"
	TooManyOrders          Code = "%d resources share state here, which is too many to try their orders"
	WitnessDidNotReplay    Code = "the solver's witness did not replay, which is a bug in repair"
	FailureNotLocated      Code = "every run fails, but the solver did not say where"
)
