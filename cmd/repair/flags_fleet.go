package main

import (
	"github.com/spf13/cobra"
)

// bindServices adds the flags that go with --fleet.
func (f *commonFlags) bindServices(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.services
	flags.StringVar(&s.PuppetDB, "puppetdb", "", "PuppetDB's `URL` or a config file of puppet query, for nodes, facts and exported resources")
	flags.StringVar(&s.Environment, "environment", "", "the `name` that the code is deployed as (default: the recording's, or production)")
	f.bindENC(cmd)
	flags.BoolVar(&s.AllNodes, "all-nodes", false, "compile every node from a patched copy, even one that was seen to read no patched file")
	flags.StringVar(&s.Credentials.CACert, "cacert", "", "the Puppet CA's certificate `file`")
	flags.StringVar(&s.Credentials.Cert, "cert", "", "the client's certificate `file`")
	flags.StringVar(&s.Credentials.Key, "key", "", "the client's private key `file`")
	flags.StringVar(&s.Credentials.TokenFile, "token-file", "", "a `file` with a token of Puppet Enterprise")
	cmd.MarkFlagsRequiredTogether("cert", "key")
}

func (f *commonFlags) bindENC(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.services.ENC, "enc", "", "the `program` that classifies a node")
}

// bindServer follows the flags that it rules out.
func (f *commonFlags) bindServer(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.services.Server, "server", "",
		"have the Puppet Server at this `URL` compile two deployed environments, given as FROM..TO")
	cmd.Flags().BoolVar(&f.services.OnServer, "on-server", false, "the same, with the server that the configuration names")
	cmd.MarkFlagsMutuallyExclusive("server", "repo")
	for _, local := range []string{"old-modules", "new-modules", "enc"} {
		cmd.MarkFlagsMutuallyExclusive("server", "on-server", local)
	}
}
