package awsapi_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

func errorOf[T any](_ T, err error) error { return err }

var calls = map[string]func(context.Context, aws.Config) error{
	"EC2": func(ctx context.Context, cfg aws.Config) error {
		return errorOf(ec2.NewFromConfig(cfg).DescribeInstances(ctx, &ec2.DescribeInstancesInput{}))
	},
	"EFS": func(ctx context.Context, cfg aws.Config) error {
		return errorOf(efs.NewFromConfig(cfg).DescribeAccessPoints(ctx, &efs.DescribeAccessPointsInput{}))
	},
	"DynamoDB": func(ctx context.Context, cfg aws.Config) error {
		return errorOf(dynamodb.NewFromConfig(cfg).Query(ctx, &dynamodb.QueryInput{TableName: new("ledger")}))
	},
	"SQS": func(ctx context.Context, cfg aws.Config) error {
		return errorOf(sqs.NewFromConfig(cfg).ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: new("work")}))
	},
	"CloudWatch": func(ctx context.Context, cfg aws.Config) error {
		now := new(aws.ToTime(nil))
		return errorOf(cloudwatch.NewFromConfig(cfg).GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
			Namespace: new("AWS/EFS"), MetricName: new("ClientConnections"), StartTime: now, EndTime: now,
			Period: aws.Int32(60),
		}))
	},
}

type answer struct {
	status    int
	body      string
	requestID bool
}

func (a answer) config(t *testing.T) aws.Config {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.requestID {
			w.Header().Set("X-Amzn-Requestid", "1")
		}
		w.Header().Set("Smithy-Protocol", r.Header.Get("Smithy-Protocol"))
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	return awsapi.Tune(aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(),
		Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
		Retryer:     func() aws.Retryer { return awsapi.Retryer(1) },
	})
}

func TestSuccessThatIsNotTheServicesIsARetryableFailure(t *testing.T) {
	for name, a := range map[string]answer{
		"no body":           {http.StatusOK, "", true},
		"only space":        {http.StatusOK, " \r\n", true},
		"204":               {http.StatusNoContent, "", true},
		"a login page":      {http.StatusOK, "<!DOCTYPE html><html><body>Sign in</body></html>", true},
		"another operation": {http.StatusOK, "<DescribeImagesResponse><imagesSet/></DescribeImagesResponse>", true},
		"a health check":    {http.StatusOK, "OK", false},
		"a gateway's JSON":  {http.StatusOK, `{"message":"ok"}`, false},
		"an empty object":   {http.StatusOK, "{}", false},
		"null":              {http.StatusOK, "null", false},
		"cut-off XML":       {http.StatusOK, "<DescribeInstancesResponse><reservationSet>", true},
		"cut-off JSON":      {http.StatusOK, `{"AccessPoints":[`, true},
	} {
		cfg := a.config(t)
		for service, call := range calls {
			err := awsapi.Wrap(call(t.Context(), cfg), "read")
			if err == nil {
				t.Errorf("%s from %s was taken for an empty answer", name, service)
			} else if f := cleanup.Classify(err); f.Reason != cleanup.BadReply || f.Permanent {
				t.Errorf("%s from %s is %s, permanent %t: %v", name, service, f.Reason, f.Permanent, err)
			}
		}
	}
}

func TestTheServicesOwnEmptyAnswersAreTaken(t *testing.T) {
	for service, a := range map[string]answer{
		"EC2": {http.StatusOK, `<?xml version="1.0" encoding="UTF-8"?>` + "\n" +
			`<DescribeInstancesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"><reservationSet/>` +
			`</DescribeInstancesResponse>`, false},
		"EFS":        {http.StatusOK, `{"AccessPoints":[]}`, false},
		"DynamoDB":   {http.StatusOK, `{"Count":0,"Items":[],"ScannedCount":0}`, false},
		"SQS":        {http.StatusOK, "{}", true},
		"CloudWatch": {http.StatusOK, "\xa1\x6aDatapoints\x80", false},
	} {
		if err := calls[service](t.Context(), a.config(t)); err != nil {
			t.Errorf("%s: %v", service, err)
		}
	}
	api := efs.NewFromConfig(answer{status: http.StatusNoContent}.config(t))
	_, err := api.DeleteAccessPoint(t.Context(), &efs.DeleteAccessPointInput{AccessPointId: new("fsap-1")})
	if err != nil {
		t.Errorf("a delete that returns no data: %v", err)
	}
}
