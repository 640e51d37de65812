package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/consul"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/consulapi"
)

var consulSecret = secretKind[consulapi.Credentials]{
	Format: consulapi.Secret, function: consul.Function, setting: consul.SecretSetting,
	names: namesServer, example: "consul.example.com",
}

func (a *app) consulCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "consul", Short: "Manage the Consul secret", Example: "  sexton consul secret list"}
	var tokenFile string
	add := consulSecret.addCommand(a, secretAdder[consulapi.Credentials]{
		example: "  sexton consul secret add --url https://consul.example.com:8501 --token token.txt --ca ca.pem",
		change: func(stored consulapi.Credentials, url, ca string) (consulapi.Credentials, error) {
			token, err := a.readToken(tokenFile)
			return consulapi.Credentials{URL: url, Token: cmp.Or(token, stored.Token), CA: cmp.Or(ca, stored.CA)}, err
		},
		try: a.tryConsul,
	})
	add.Flags().StringVar(&tokenFile, "token", "", "`file` with the ACL token's SecretID, or - for standard input")
	cmd.AddCommand(consulSecret.command(a, add))
	return cmd
}

// readToken never quotes the path, which may be the token itself.
func (a *app) readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := textfile.Read(path, a.stdin)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("--token takes the path of a file, or - for standard input: %w", failed.Err)
	}
	if err != nil || strings.TrimSpace(string(text)) == "" {
		return "", errors.New("--token: the file is empty, or is not text")
	}
	return string(text), nil
}

// tryConsul fails on a token that is refused or blind. One that may only read is enough for a dry run.
func (a *app) tryConsul(ctx context.Context, c consulapi.Credentials) error {
	server, err := consulapi.Open(c)
	if err != nil {
		return err
	}
	if _, err := server.Nodes(ctx); err != nil {
		return err
	}
	missing, err := server.Lacks(ctx)
	if len(missing) > 0 {
		a.warn("the token is enough for a dry run, but to remove nodes it needs %s", strings.Join(missing, " and "))
	}
	return err
}
