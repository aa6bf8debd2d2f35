package main

import (
	"errors"
	"fmt"
	"os"

	"repair/engine"
)

type shardFlag engine.Shard

func (s *shardFlag) Type() string { return "I/N" }

func (s *shardFlag) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s *shardFlag) Set(text string) error {
	if _, err := fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count); err != nil || s.Index < 1 || s.Index > s.Count || s.String() != text {
		return errors.New("give this job's number and the number of jobs, such as 1/4")
	}
	return nil
}

func printPart(session *engine.Session) error {
	r, err := wait(session)
	if err != nil {
		return err
	}
	return r.Candidates[0].Part.WriteJSON(os.Stdout)
}
