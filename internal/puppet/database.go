package puppet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
)

// Database answers the PuppetDB queries of a compile, in PQL or as a syntax tree. It returns a *CompileError for a faulty query.
type Database func(ctx context.Context, query json.RawMessage) (rows json.RawMessage, err error)

// questionPrefix starts a line in which a worker, in the middle of a request, asks for the rows of a query.
var questionPrefix = []byte(`{"query":`)

// consultation answers the questions of one request.
type consultation struct {
	ctx      context.Context
	database Database
	// outage is why PuppetDB gave no answer. It is no fault of the code, whatever the compile made of it.
	outage error
}

// answer returns nil if the line is no question.
func (c *consultation) answer(line []byte) []byte {
	if !bytes.HasPrefix(line, questionPrefix) {
		return nil
	}
	var question struct{ Query json.RawMessage }
	var rows json.RawMessage
	err := json.Unmarshal(line, &question)
	if err == nil {
		rows, err = c.database(c.ctx, question.Query)
	}
	var reply []byte
	if err == nil {
		reply, err = json.Marshal(map[string]any{"rows": rows})
	}
	if err != nil {
		if fault := new(CompileError); !errors.As(err, &fault) {
			c.outage = err
		}
		reply, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	return append(reply, '\n')
}
