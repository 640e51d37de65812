package samtemplate

// Function is an AWS::Serverless::Function, with the template's Globals applied.
type Function struct {
	Runtime       string   `yaml:"Runtime"`
	Architectures []string `yaml:"Architectures"`
	Role          string   `yaml:"Role"`
	MemorySize    int      `yaml:"MemorySize"`
	Timeout       int      `yaml:"Timeout"`
	RecursiveLoop string   `yaml:"RecursiveLoop"`
	Environment   struct {
		Variables map[string]string `yaml:"Variables"`
	} `yaml:"Environment"`
	DeadLetterQueue struct {
		TargetArn string `yaml:"TargetArn"`
	} `yaml:"DeadLetterQueue"`
	VpcConfig struct {
		Subnets        []string `yaml:"SubnetIds"`
		SecurityGroups []string `yaml:"SecurityGroupIds"`
	} `yaml:"VpcConfig"`
	Events struct {
		Work struct {
			Properties Mapping `yaml:"Properties"`
		} `yaml:"Work"`
	} `yaml:"Events"`
}

// Mapping returns how the function reads its work queue.
func (f Function) Mapping() Mapping { return f.Events.Work.Properties }

// Mapping is an SQS event source mapping.
type Mapping struct {
	Enabled       bool     `yaml:"Enabled"`
	Queue         string   `yaml:"Queue"`
	BatchSize     int      `yaml:"BatchSize"`
	WindowSeconds int      `yaml:"MaximumBatchingWindowInSeconds"`
	ResponseTypes []string `yaml:"FunctionResponseTypes"`
	ScalingConfig struct {
		MaximumConcurrency int `yaml:"MaximumConcurrency"`
	} `yaml:"ScalingConfig"`
}

// Queue is an AWS::SQS::Queue.
type Queue struct {
	SqsManagedSseEnabled   bool `yaml:"SqsManagedSseEnabled"`
	VisibilityTimeout      int  `yaml:"VisibilityTimeout"`
	MessageRetentionPeriod int  `yaml:"MessageRetentionPeriod"`
	RedrivePolicy          struct {
		DeadLetterTargetArn string `yaml:"deadLetterTargetArn"`
		MaxReceiveCount     int    `yaml:"maxReceiveCount"`
	} `yaml:"RedrivePolicy"`
}

// QueuePolicy is an AWS::SQS::QueuePolicy.
type QueuePolicy struct {
	Queues   []string `yaml:"Queues"`
	Document Policy   `yaml:"PolicyDocument"`
}

// Role is an AWS::IAM::Role.
type Role struct {
	Policies []struct {
		Name     string `yaml:"PolicyName"`
		Document Policy `yaml:"PolicyDocument"`
	} `yaml:"Policies"`
}

// Policy joins the role's inline policies into one.
func (r Role) Policy() Policy {
	var joined Policy
	for _, policy := range r.Policies {
		joined.Statements = append(joined.Statements, policy.Document.Statements...)
	}
	return joined
}

// Rule is an AWS::Events::Rule, with either a pattern or a schedule.
type Rule struct {
	State    string   `yaml:"State"`
	Pattern  *Pattern `yaml:"EventPattern"`
	Schedule string   `yaml:"ScheduleExpression"`
	Targets  []struct {
		Arn              string `yaml:"Arn"`
		DeadLetterConfig struct {
			Arn string `yaml:"Arn"`
		} `yaml:"DeadLetterConfig"`
	} `yaml:"Targets"`
}

// Alarm is an AWS::CloudWatch::Alarm on one metric.
type Alarm struct {
	MetricName string `yaml:"MetricName"`
	Dimensions []struct {
		Value string `yaml:"Value"`
	} `yaml:"Dimensions"`
	Threshold int      `yaml:"Threshold"`
	Actions   []string `yaml:"AlarmActions"`
}
