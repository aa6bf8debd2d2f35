package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"repair/engine"
	"repair/internal/ospkg"
	"repair/internal/printable"
	"repair/internal/reason"
	"repair/internal/source"
)

func init() { subcommands = append(subcommands, newPackagesCommand) }

func newPackagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "packages",
		Short: "Fetch packages' file lists, and carry them to a machine that is offline",
		Long: `The analysis knows a package by its files and dependencies. It fetches those lists as it needs
them, and keeps them in $REPAIR_CACHE/packages, or else in ~/.cache/repair/packages.`,
		Example: `  repair packages fetch --facts facts/web1.example.com.json nginx
  repair packages export lists.gz
  repair packages import lists.gz`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newFetchCommand(),
		&cobra.Command{Use: "export FILE", Short: "Write every cached list to one file", Args: cobra.ExactArgs(1), RunE: exportLists},
		&cobra.Command{Use: "import FILE", Short: "Add the lists of an exported file to the cache", Args: cobra.ExactArgs(1), RunE: importLists})
	return cmd
}

func bindArchive(cmd *cobra.Command, lists *ospkg.Options) {
	cmd.Flags().StringVar(&lists.Mirror, "mirror", "", "the `URL` of the node's package archive")
	cmd.Flags().StringVar(&lists.Image, "image", "", "a container `image` of the node's release, to look packages up in")
}

func newFetchCommand() *cobra.Command {
	var f commonFlags
	lists := ospkg.Options{Cache: ospkg.DefaultCache()}
	cmd := &cobra.Command{
		Use:   "fetch PACKAGE...",
		Short: "Cache the lists of packages and of all that they need",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			if f.facts != "" {
				node, err := engine.ReadFacts(ctx, f.facts)
				if err != nil {
					return err
				}
				lists.Facts = node.Facts
			}
			s := ospkg.New(lists)
			found, err := s.Lookup(ctx, names)
			if err != nil {
				return err
			}
			s.KeepInstalled()
			problems := s.Problems()
			for _, name := range names {
				if found[name] == nil {
					problems = append(problems, fmt.Sprintf("found no list of %s", name))
				}
			}
			fmt.Printf("%s for %s\n", reason.Count(len(found), "list"), printable.Line(s.Distribution.String()))
			if len(problems) > 0 {
				return errors.New(strings.Join(problems, "\n"))
			}
			return nil
		},
	}
	f.bind(cmd, "facts")
	bindArchive(cmd, &lists)
	return cmd
}

func exportLists(_ *cobra.Command, args []string) error {
	var bundle bytes.Buffer
	count, err := ospkg.DefaultCache().Export(&bundle)
	if err == nil && count == 0 {
		return &source.Diagnostic{Summary: "the cache holds no package list", Remedy: "Run `repair verify` or `repair packages fetch` first."}
	}
	if err == nil {
		err = renameio.WriteFile(args[0], bundle.Bytes(), 0o644)
	}
	if err == nil {
		fmt.Println("Exported", reason.Count(count, "list"))
	}
	return err
}

func importLists(_ *cobra.Command, args []string) error {
	bundle, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer bundle.Close()
	count, err := ospkg.DefaultCache().Import(bundle)
	if err == nil {
		fmt.Println("Imported", reason.Count(count, "list"))
	}
	return err
}
