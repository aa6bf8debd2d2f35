package guess_test

import (
	"fmt"
	"testing"

	"repair/internal/value"
	"repair/synth/internal/guess"
)

func TestLikeliestValue(t *testing.T) {
	for _, c := range []struct{ before, after, old, want string }{
		{"port 80\n", "port 8080\n", `80`, `8080`},
		{"port 80\n", "port 8080\n", `"80"`, `"8080"`},
		{"size 2048\n", "size 4096\n", `2`, `4`},
		{"level WARN\n", "level DEBUG\n", `"warn"`, `"debug"`},
		{"peer a\npeer b\n", "peer b\npeer c\npeer a\n", `["a","b"]`, `["b","c","a"]`},
		{"opts x,y,z\n", "opts x,z\n", `["x","y","z"]`, `["x","z"]`},
		{"a = 1\n", "a = 1\nb = on\n", `{"a":1}`, `{"a":1,"b":"on"}`},
		{"a 1\n", "a 1\nMatch User x\n  b no\n", `{"a":1}`, `{"a":1,"Match User x":{"b":"no"}}`},
		{"a -> 1\n", "a -> 1\nb -> 2\n", `[{"from":"a","to":1}]`, `[{"from":"a","to":1},{"from":"b","to":2}]`},
	} {
		old, _ := value.FromJSON([]byte(c.old))
		want, _ := value.FromJSON([]byte(c.want))
		if guesses := guess.Between(c.before, c.after).Values(old, nil); len(guesses) == 0 || !value.Equal(guesses[0].Value, want) {
			t.Errorf("%q to %q from %s: got %v, want %s first", c.before, c.after, c.old, guesses, c.want)
		}
	}
}

func TestReadingALineOffATemplate(t *testing.T) {
	for _, c := range []struct{ template, line, want string }{
		{"<% if @a -%>\n  Limit <%= @soft %>:<%= @hard %>\n", "Limit 1:2", "[[{soft 1 false} {hard 2 false}]]"},
		{"<% @pages.each do |page| -%>\nPage <%= page['code'] %> <%= page['file'] %>\n", "Page 404 /x", "[[{pages [{code 404} {file /x}] true}]]"},
		{"<% $m::env.each |$k, $v| { -%>\nSet <%= $k %>=<%= $v %>\n", "Set a=b", "[[{env [{a b}] false}]]"},
		{"Other <%= @x %>\n", "Limit 1", "[]"},
	} {
		if got := fmt.Sprint(guess.Read(c.template, c.line)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.line, got, c.want)
		}
	}
}
