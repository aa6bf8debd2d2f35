package remote

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestARequestIsOneHarmlessWord(t *testing.T) {
	harmless := regexp.MustCompile(`^\w[\w-]*$`)
	argument := rapid.String().Filter(func(text string) bool { return !strings.Contains(text, "\x00") })
	rapid.Check(t, func(t *rapid.T) {
		sent := Request{Operator: argument.Draw(t, "operator"), Args: rapid.SliceOf(argument).Draw(t, "args")}
		got, err := Decode(sent.encode())
		if err != nil || !harmless.MatchString(sent.encode()) || got.Operator != sent.Operator || !slices.Equal(got.Args, sent.Args) {
			t.Fatalf("%s gives %q, %v", sent.encode(), got, err)
		}
	})
}

func TestAnotherArchitectureIsNamed(t *testing.T) {
	for machine, want := range map[string]string{"aarch64": "repair-linux-arm64", "riscv64": "amd64 and arm64"} {
		if _, _, err := programFor("Linux", machine, os.DevNull); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", machine, err)
		}
	}
}
