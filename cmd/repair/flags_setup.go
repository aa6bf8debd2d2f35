package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"repair/internal/config"
)

// bindSetup adds the flags that overrule what the configuration says of the server.
func (f *commonFlags) bindSetup(cmd *cobra.Command) {
	for _, flag := range [][2]string{
		{"hiera-config", "the server's global hiera.yaml `file`"},
		{"map", "a path on the server and the one here that stands for it, as `THERE=HERE`"},
		{"modulepath", "one more `directory` of modules"},
	} {
		cmd.Flags().Var(pathSetting{&f.site, flag[0]}, flag[0], flag[1])
	}
}

// pathSetting is a flag that sets a keyword of the configuration. Its path starts at the current directory.
type pathSetting struct {
	site    *config.Site
	keyword string
}

func (p pathSetting) String() string { return "" }
func (p pathSetting) Type() string   { return "path" }

func (p pathSetting) Set(text string) (err error) {
	there, here, isPair := strings.Cut(text, "=")
	switch {
	case p.keyword != "map":
		text, err = filepath.Abs(text)
	case isPair && strings.TrimSpace(here) != "":
		here, err = filepath.Abs(strings.TrimSpace(here))
		text = there + "=" + here
	}
	if err != nil {
		return err
	}
	return p.site.Set(p.keyword, text)
}
