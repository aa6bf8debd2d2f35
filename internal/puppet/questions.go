package puppet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"repair/internal/catalog"
	"repair/internal/secret"
)

// Database answers the PuppetDB queries of a compile, in PQL or as a syntax tree. It returns a *CompileError for a faulty query.
type Database func(ctx context.Context, query json.RawMessage) (rows json.RawMessage, err error)

// questionPrefix starts a line in which a worker asks something in the middle of a request.
var questionPrefix = []byte(`{"question":`)

// consultation answers the questions of one request.
type consultation struct {
	ctx  context.Context
	pool *Pool
	code Code
	// purpose tells compiles apart in the log.
	purpose string
	// traced is the catalog whose trace the worker is asked to keep.
	traced *catalog.Catalog
	// outage is why a question got no answer. It is no fault of the code, whatever the compile made of it.
	outage error
	// access is what the worker was seen to use of the code.
	access catalog.Access
	// searched lists the directories in which Puppet itself matched a glob, each with a slash at its end.
	searched []string
	seen     sighting
	// askedDatabase is set where the answer rests on PuppetDB's.
	askedDatabase bool
}

// mayVary is whether the answer may rest on more than files.
func (c *consultation) mayVary() bool {
	return c.seen.mayVary || c.askedDatabase || c.pool.confinement.grants.Network
}

// answer returns nil if the line is no question.
func (c *consultation) answer(line []byte) []byte {
	if !bytes.HasPrefix(line, questionPrefix) {
		return nil
	}
	answer, err := c.workOut(line)
	var reply []byte
	if err == nil {
		reply, err = json.Marshal(map[string]any{"answer": answer})
	}
	if err != nil {
		if fault := new(CompileError); !errors.As(err, &fault) {
			c.outage = err
		}
		reply, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	return append(reply, '\n')
}

func (c *consultation) workOut(line []byte) (any, error) {
	var asked struct {
		Question string
		About    json.RawMessage
	}
	if err := json.Unmarshal(line, &asked); err != nil {
		return nil, err
	}
	switch asked.Question {
	case "puppetdb":
		c.askedDatabase = true
		return c.pool.database(c.ctx, asked.About)
	case "server_only":
		var paths []string
		err := json.Unmarshal(asked.About, &paths)
		return c.pool.serverOnly(c.ctx, c.code, paths), err
	case "private_level":
		var level [2]string
		err := json.Unmarshal(asked.About, &level)
		return isPrivateLevel(level[0], level[1]), err
	case "telling":
		var values []string
		err := json.Unmarshal(asked.About, &values)
		return slices.DeleteFunc(values, func(value string) bool { return !secret.Telling(value) }), err
	case "searched":
		var directory string
		err := json.Unmarshal(asked.About, &directory)
		c.searched = append(c.searched, directory)
		return nil, err
	case "example":
		var wanted struct {
			Patterns []string
			Token    string
		}
		err := json.Unmarshal(asked.About, &wanted)
		return examples(wanted.Patterns, wanted.Token), err
	}
	return nil, fmt.Errorf("the Puppet worker asked for %q", asked.Question)
}

var privateInRepo = regexp.MustCompile(`(?:^|/)(?:private|secrets?)(?:/|\.\w+$)`)

// isPrivateLevel goes by names and modes. In the repo, a role may well be called "vault", so only a plain name counts there.
func isPrivateLevel(name, file string) bool {
	if !filepath.IsAbs(file) {
		return privateInRepo.MatchString(file)
	}
	info, err := os.Stat(file)
	return secret.IsPrivatePlace(name+" "+file) || err == nil && info.Mode()&0o004 == 0
}
