//go:build manual

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// Only scripts/dist builds this in, so that the program itself carries no Markdown renderer.
func init() {
	subcommands = append(subcommands, func() *cobra.Command {
		return &cobra.Command{
			Use: "__manual DIR", Hidden: true, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				root := cmd.Root()
				root.DisableAutoGenTag = true
				return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "repair " + version(), Manual: "repair manual"}, args[0])
			},
		}
	})
}
