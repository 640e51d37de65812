package simulation

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/batch"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	ib "github.com/aws/aws-sdk-go-v2/service/imagebuilder"

	"github.com/sexton/sexton/shared/clients/launch/services"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakebatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeecs"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeiam"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeimagebuilder"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// servicesLink is Batch, ECS and Image Builder as one invocation reaches them. They
// have no settings, so only their listings are called, which can fail like any call.
type servicesLink struct {
	*fakeimagebuilder.Model
	services.ECS
	cloud cloud
}

func (c cloud) otherServices() services.Client {
	link := servicesLink{fakeimagebuilder.New(gate.Scope(here)), fakeecs.New(gate.Scope(here)), c}
	return services.Client{Batch: link, ECS: link, ImageBuilder: link, Roles: link, Parallel: 1}
}

func (l servicesLink) DescribeComputeEnvironments(
	ctx context.Context, in *batch.DescribeComputeEnvironmentsInput, _ ...func(*batch.Options),
) (*batch.DescribeComputeEnvironmentsOutput, error) {
	return forward(ctx, l.cloud, reading("batch", "DescribeComputeEnvironments"),
		new(fakebatch.Model).DescribeComputeEnvironments, in, nil)
}

func (l servicesLink) ListClusters(
	ctx context.Context, in *ecs.ListClustersInput, _ ...func(*ecs.Options),
) (*ecs.ListClustersOutput, error) {
	return forward(ctx, l.cloud, reading("ecs", "ListClusters"), l.ECS.ListClusters, in, nil)
}

func (l servicesLink) ListInfrastructureConfigurations(
	ctx context.Context, in *ib.ListInfrastructureConfigurationsInput, _ ...func(*ib.Options),
) (*ib.ListInfrastructureConfigurationsOutput, error) {
	return forward(ctx, l.cloud, reading("imagebuilder", "ListInfrastructureConfigurations"),
		l.Model.ListInfrastructureConfigurations, in, nil)
}

func (l servicesLink) GetRole(
	ctx context.Context, in *iam.GetRoleInput, _ ...func(*iam.Options),
) (*iam.GetRoleOutput, error) {
	return forward(ctx, l.cloud, reading("iam", "GetRole"), fakeiam.New(gate.Scope(here)).GetRole, in, nil)
}
