package cleanup

import "strings"

// These are the settings and rights of each function that talks to a self-hosted server. product is as in "Chef".

// SecretSetting names the secret that lists the product's servers.
func SecretSetting(product string) Setting {
	return Setting{
		Variable: "SEXTON_" + strings.ToUpper(product) + "_SECRET", Parameter: product + "Secret",
		Format: SecretID(), Required: true,
		Help: "Name or ARN of the Secrets Manager secret, in this region, that holds the " + product + " credentials. " +
			"Leave it empty to deploy without the " + product + " function.",
	}
}

// SecretKeySetting names the KMS key of the product's secret.
func SecretKeySetting(product string) Setting {
	return Setting{
		Parameter: product + "SecretKey",
		Format:    Matching(`^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$`, "a KMS key's ARN, not an alias"),
		Help:      "ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.",
	}
}

// SubnetsSetting puts the product's function in a VPC.
func SubnetsSetting(product string) Setting {
	return Setting{
		Parameter: product + "Subnets",
		Format:    Matching(`^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$`, "subnet IDs separated by commas"),
		Help: "Comma-separated subnets from which to reach a private " + product + " server. " +
			"They need NAT, or interface endpoints for ec2, sqs, secretsmanager and events " +
			"and a gateway endpoint for dynamodb.",
	}
}

// SecurityGroupsSetting goes with SubnetsSetting.
func SecurityGroupsSetting(product string) Setting {
	return Setting{
		Parameter: product + "SecurityGroups",
		Format:    Matching(`^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$`, "security group IDs separated by commas"),
		Help:      "Comma-separated security groups for the " + product + " function. Required with " + product + "Subnets.",
	}
}

// EditSecret is what the operator needs for the product's `secret` commands.
func EditSecret(product string) Statement {
	return Statement{
		Sid:     "UseThe" + product + "Secret",
		Actions: []string{"secretsmanager:CreateSecret", "secretsmanager:GetSecretValue", "secretsmanager:PutSecretValue"},
		On:      ARN{Service: "secretsmanager", Resource: "secret:sexton*"},
	}
}
