package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/clients/puppetapi"
)

var puppetSecret = secretKind[puppetapi.Credentials]{
	Format: puppetapi.Secret, function: puppet.Function, setting: puppet.SecretSetting,
	names: namesServer, example: "puppet.example.com",
}

func (a *app) puppetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "puppet", Short: "Manage the Puppet secret", Example: "  sexton puppet secret list"}
	var certFile, keyFile, puppetDB string
	add := puppetSecret.addCommand(a, secretAdder[puppetapi.Credentials]{
		example: `  sexton puppet secret add --url https://puppet.example.com:8140 \
    --cert sexton.crt --key sexton.key --ca ca.pem
  sexton puppet secret add --url https://puppet.example.com:8140 --puppetdb https://puppetdb.example.com:8081`,
		change: func(c puppetapi.Credentials, url, ca string) (puppetapi.Credentials, error) {
			cert, certErr := a.readPEMFlag("--cert", certFile)
			key, keyErr := a.readPEMFlag("--key", keyFile)
			c.URL, c.CA, c.Cert, c.Key = url, cmp.Or(ca, c.CA), cmp.Or(cert, c.Cert), cmp.Or(key, c.Key)
			if c.PuppetDB = cmp.Or(puppetDB, c.PuppetDB); puppetDB == "none" {
				c.PuppetDB = ""
			}
			return c, cmp.Or(certErr, keyErr)
		},
		try: func(ctx context.Context, c puppetapi.Credentials) error {
			client, err := puppetapi.Open(c)
			if err != nil {
				return err
			}
			return client.Probe(ctx)
		},
	})
	flags := add.Flags()
	flags.StringVar(&certFile, "cert", "", "`file` with the certificate that Puppet signed for Sexton")
	flags.StringVar(&keyFile, "key", "", "`file` with its private key, or - for standard input")
	flags.StringVar(&puppetDB, "puppetdb", "", "`URL` of PuppetDB, or none to do without it")
	cmd.AddCommand(puppetSecret.command(a, add))
	return cmd
}
