package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// ErrNotFound means that the region has no stack of that name.
var ErrNotFound = errors.New("no such stack")

// Deployed reads the environment of each function in a CloudFormation stack.
func Deployed(ctx context.Context, catalog cleanup.Catalog, cfg aws.Config, name string) (*Stack, error) {
	resources, err := listResources(ctx, cloudformation.NewFromConfig(cfg), name)
	// CloudFormation has no error code of its own for a missing stack.
	if awsapi.Is(err, "ValidationError") {
		return nil, fmt.Errorf("%w: %s in %s", ErrNotFound, name, cfg.Region)
	}
	if err != nil {
		return nil, awsapi.Wrap(err, "read the stack %s", name)
	}
	s := &Stack{Name: name, Region: cfg.Region, Resources: resources}
	api := lambda.NewFromConfig(cfg)
	for _, spec := range catalog {
		lambdaName := resources[string(spec.Function)]
		if lambdaName == "" {
			continue
		}
		environment, err := readEnvironment(ctx, api, lambdaName)
		if err != nil {
			return nil, err
		}
		if err := s.add(spec, lambdaName, environment); err != nil {
			return nil, err
		}
	}
	if len(s.Functions) == 0 {
		return nil, fmt.Errorf("the stack %s has none of Sexton's functions", name)
	}
	return s, nil
}

func listResources(
	ctx context.Context, api cloudformation.ListStackResourcesAPIClient, name string,
) (map[string]string, error) {
	resources := map[string]string{}
	pages := cloudformation.NewListStackResourcesPaginator(api, &cloudformation.ListStackResourcesInput{StackName: &name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range page.StackResourceSummaries {
			resources[aws.ToString(r.LogicalResourceId)] = aws.ToString(r.PhysicalResourceId)
		}
	}
	return resources, nil
}

func readEnvironment(ctx context.Context, api *lambda.Client, name string) (map[string]string, error) {
	out, err := api.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &name})
	switch {
	case err != nil:
		return nil, awsapi.Wrap(err, "read the settings of %s", name)
	case out.Environment == nil:
		return nil, fmt.Errorf("the function %s has no environment", name)
	case out.Environment.Error != nil:
		// Lambda answers 200 when it may not decrypt the variables for this caller.
		return nil, fmt.Errorf("read the settings of %s: %s", name, aws.ToString(out.Environment.Error.Message))
	}
	return out.Environment.Variables, nil
}
