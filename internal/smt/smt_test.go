package smt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"repair/internal/testutil/logtest"
)

func newZ3(t *testing.T, options Options) *Z3 {
	t.Helper()
	z, err := NewZ3(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(z.Close)
	return z
}

func TestVerdictsAndValues(t *testing.T) {
	z := newZ3(t, Options{Jobs: 1})
	got, err := z.Check(t.Context(), Query{
		Script: `(declare-const a Bool) (declare-const |b )| Bool) (declare-const n Int) (declare-const v (_ BitVec 8))
			(assert (not (and a |b )|))) (assert-soft a :weight 1) (assert-soft |b )| :weight 5) (assert (= n (- 3))) (assert (= v #x1f))`,
		Values: []string{"a", "|b )|", "n", "v", "(+ n   13)"},
	})
	if err != nil || got.Status != Sat || got.Bool("a") || !got.Bool("|b )|") {
		t.Fatalf("got %+v, %v", got, err)
	}
	for term, want := range map[string]int64{"n": -3, "v": 31, "(+ n   13)": 10} {
		if n, ok := got.Int(term); !ok || n != want {
			t.Errorf("%s = %d, %v; want %d", term, n, ok, want)
		}
	}
	// The same process answers again, and has forgotten the first query's names.
	got, err = z.Check(t.Context(), Query{Script: "(declare-const a Int) (assert (< a a))", Values: []string{"a"}})
	if err != nil || got.Status != Unsat {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestQueriesInOneLogicStayIndependent(t *testing.T) {
	z := newZ3(t, Options{Jobs: 1})
	for i, want := range []Status{Unsat, Sat, Unsat, Sat} {
		got, err := z.Check(t.Context(), Query{Logic: "QF_BV", Script: fmt.Sprintf("(declare-const a Bool) (assert (and a %v))", want == Sat)})
		if err != nil || got.Status != want {
			t.Fatalf("query %d: got %+v, %v", i, got, err)
		}
	}
}

func TestMalformedScriptIsAnErrorNotAVerdict(t *testing.T) {
	if got, err := newZ3(t, Options{}).Check(t.Context(), Query{Script: "(assert undeclared)"}); err == nil {
		t.Fatalf("got %+v", got)
	}
}

func pigeonholes(holes int) Query {
	var script strings.Builder
	script.WriteString("(declare-sort Hole)")
	var pigeons, places []string
	for i := range holes {
		fmt.Fprintf(&script, "(declare-const h%d Hole)", i)
		places = append(places, fmt.Sprintf("(= PIGEON h%d)", i))
	}
	for i := range holes + 1 {
		pigeon := fmt.Sprintf("p%d", i)
		fmt.Fprintf(&script, "(declare-const %s Hole)(assert (or %s))", pigeon, strings.ReplaceAll(strings.Join(places, " "), "PIGEON", pigeon))
		pigeons = append(pigeons, pigeon)
	}
	return Query{Script: script.String() + "(assert (distinct " + strings.Join(pigeons, " ") + "))"}
}

func TestHardQueryIsUnknown(t *testing.T) {
	got, err := newZ3(t, Options{Timeout: 200 * time.Millisecond}).Check(t.Context(), pigeonholes(30))
	if err != nil || got.Status != Unknown || !strings.Contains(got.Reason, "200ms") {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := newZ3(t, Options{}).Check(ctx, pigeonholes(30)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestBrokenSolvers(t *testing.T) {
	if _, err := NewZ3(Options{Program: "no-such-solver"}); err == nil || !strings.Contains(err.Error(), "apt-get install z3") {
		t.Errorf("missing: %v", err)
	}
	for body, want := range map[string]string{
		"echo out of memory >&2; exit 3":    "died (exit status 3): out of memory",
		"sleep 600 & echo $! >$0.pid; wait": "hangs",
	} {
		program := filepath.Join(t.TempDir(), "z3")
		if err := os.WriteFile(program, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := newZ3(t, Options{Program: program, Timeout: time.Millisecond}).Check(t.Context(), Query{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
		if pid, err := os.ReadFile(program + ".pid"); err == nil {
			awaitEnd(t, strings.TrimSpace(string(pid)))
		}
	}
}

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	for range 500 {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("the solver's child %s lives on", pid)
}

func TestTheLogHasEachAnswerAndNoneOfTheQuery(t *testing.T) {
	log, z := logtest.Capture(t), newZ3(t, Options{Jobs: 1})
	_, _ = z.Check(t.Context(), Query{Script: "(declare-const hunter42 Bool)", Values: []string{"hunter42"}})
	_, _ = z.Check(t.Context(), Query{Script: "(assert hunter42)"})
	got := log.String()
	if !strings.Contains(got, "answer=sat took=") || !strings.Contains(got, "answer=error") || strings.Contains(got, "hunter42") {
		t.Error(got)
	}
}
