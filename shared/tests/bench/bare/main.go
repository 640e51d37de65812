// Command bare is the benchmarks' yardstick for start time: a function that
// makes the Chef function's SDK clients and answers at once.
package main

import (
	"context"
	"log"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func main() {
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	regions := []string{
		dynamodb.NewFromConfig(cfg).Options().Region,
		ec2.NewFromConfig(cfg).Options().Region,
		eventbridge.NewFromConfig(cfg).Options().Region,
		secretsmanager.NewFromConfig(cfg).Options().Region,
		sqs.NewFromConfig(cfg).Options().Region,
	}
	lambda.Start(func() ([]string, error) { return regions, nil })
}
