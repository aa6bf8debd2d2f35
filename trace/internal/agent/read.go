package agent

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"time"

	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/readonly"
)

//go:embed read.rb
var readScript string

// ReadRequest says what the providers are to read.
type ReadRequest struct {
	Catalog json.RawMessage `json:"catalog"`
	// Titles are those of the catalog's resources to read, by type. The type's other instances are read too.
	Titles map[string][]string `json:"titles"`
	// Salt keys the digests. If Known is not nil, values are tried out for each reading whose digest it lacks under its reference.
	Salt  string            `json:"salt"`
	Known map[string]string `json:"known"`
	// Files are shown to the providers in place of the machine's.
	Files map[string]readonly.File `json:"-"`
	// TypeTime bounds the reading of one type.
	TypeTime time.Duration `json:"-"`
}

// Readings are by type. The journal stores them, so no JSON name may change.
type Readings map[string]TypeReading

// TypeReading is what the providers of one type read.
type TypeReading struct {
	// Error says why nothing was read, and ListError why no other instances were.
	Error     string `json:"error"`
	ListError string `json:"list_error"`
	// Missing is set where no plugin has the type. Masterless is whether the last run was one of `puppet apply`.
	Missing    bool `json:"missing"`
	Masterless bool `json:"masterless"`
	// Listed is set where Resources has every instance. It and Failures are by title.
	Listed    bool               `json:"listed"`
	Resources map[string]Reading `json:"resources"`
	Failures  map[string]string  `json:"failures"`
}

// Reading is the state of one resource.
type Reading struct {
	Digest   string `json:"digest"`
	Declared bool   `json:"declared"`
	Absent   bool   `json:"absent"`
	// Properties leaves out those that have no value and are not managed. Removable names those of them that can be set to absent.
	Properties map[string]Property `json:"properties"`
	Removable  []string            `json:"removable"`
	// Provider is that of an instance that is not declared, unless it is the type's default.
	Provider string `json:"provider"`
	// Declarable is whether a resource with these values would be in sync.
	Declarable bool `json:"declarable"`
}

// Property is one property of a Reading.
type Property struct {
	// Value is spelled as a manifest would have it. Settable is whether the type takes that, and then is in sync.
	Value    value.JSON `json:"value"`
	Settable bool       `json:"settable"`
	// AllowsMore is set for a list that would also be in sync with a further item on the machine.
	AllowsMore bool `json:"allows_more"`
	Secret     bool `json:"secret"`
	// Implied is set for a flag that is off, and that a declaration need not state.
	Implied bool `json:"implied"`
	// Managed is whether the catalog, or else the type's Default, gives it a value. InSync is whether the machine meets that.
	Managed bool       `json:"managed"`
	Default value.JSON `json:"default"`
	InSync  bool       `json:"in_sync"`
}

// Read has the agent's providers read this machine through a read-only view. The result has every type that was asked for,
// with an Error for those that were not done when ctx ended.
func (s Settings) Read(ctx context.Context, request ReadRequest) Readings {
	var replies bytes.Buffer
	failure := s.runReader(ctx, request, &replies)
	readings := Readings{}
	for line := range bytes.Lines(replies.Bytes()) {
		var reply struct {
			Type string
			TypeReading
		}
		if json.Unmarshal(line, &reply) == nil {
			readings[reply.Type] = reply.TypeReading
		}
	}
	for name := range request.Titles {
		if _, answered := readings[name]; !answered {
			readings[name] = TypeReading{Error: fmt.Sprint(cmp.Or[any](context.Cause(ctx), failure, "its answer cannot be read"))}
		}
	}
	return readings
}

func (s Settings) runReader(ctx context.Context, request ReadRequest, replies *bytes.Buffer) error {
	launch, err := findLaunch(ctx)
	if err != nil {
		return err
	}
	argv, err := s.rubyCommand(launch, readScript, probeRequest{Environment: originOf(request.Catalog).Environment})
	if err != nil {
		return err
	}
	work, err := json.Marshal(struct {
		ReadRequest
		Seconds int `json:"seconds"`
	}{request, int(request.TypeTime.Seconds())})
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	err = readonly.Run(ctx, readonly.Command{
		Argv: append(argv, launch.options...), Env: launch.environment.list(), Files: request.Files,
		Stdin: bytes.NewReader(work), Stdout: replies, Stderr: &complaints,
	})
	if first, _, _ := bytes.Cut(complaints.Bytes(), []byte("\n")); err != nil && len(first) > 0 {
		return fmt.Errorf("%w: %.200s", err, secret.Mask(string(first)))
	}
	return err
}

// Variables are the environment that the agent's commands get.
func Variables(ctx context.Context) ([]string, error) {
	launch, err := findLaunch(ctx)
	return launch.environment.list(), err
}
