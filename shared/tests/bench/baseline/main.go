// Command baseline is the benchmarks' yardstick: a function that takes one
// event at a time and makes six calls in a row, with no guard. Never deploy it.
package main

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"log"
	"os"
	"path"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/go-chef/chef"
)

type termination struct {
	Detail struct {
		InstanceID string `json:"instance-id"`
	}
}

type handler struct {
	secrets *secretsmanager.Client
	// chef lasts across invocations, so that the yardstick reuses its connection too.
	chef *chef.Client
}

func main() {
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start((&handler{secrets: secretsmanager.NewFromConfig(cfg)}).handle)
}

func (h *handler) connect(ctx context.Context) error {
	out, err := h.secrets.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{
		SecretId: aws.String(os.Getenv("SEXTON_CHEF_SECRET")),
	})
	if err != nil || h.chef != nil {
		return err
	}
	var entries []struct{ URL, Client, Key, CA string }
	if err := json.Unmarshal([]byte(*out.SecretString), &entries); err != nil {
		return err
	}
	entry, roots := entries[0], x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(entry.CA))
	h.chef, err = chef.NewClient(&chef.Config{
		Name: entry.Client, Key: entry.Key, BaseURL: entry.URL + "/", RootCAs: roots, AuthenticationVersion: "1.3",
	})
	return err
}

func (h *handler) handle(ctx context.Context, event termination) error {
	if err := h.connect(ctx); err != nil {
		return err
	}
	found, err := h.chef.Search.PartialExecJSON("node",
		"ec2_instance_id:"+event.Detail.InstanceID, map[string]any{"name": []string{"name"}})
	if err != nil || len(found.Rows) == 0 {
		return err
	}
	name := path.Base(found.Rows[0].Url)
	if _, err := h.chef.Nodes.Get(name); err != nil {
		return err
	}
	if err := h.chef.Nodes.Delete(name); err != nil {
		return err
	}
	if _, err := h.chef.Clients.Get(name); err != nil {
		return err
	}
	return h.chef.Clients.Delete(name)
}
