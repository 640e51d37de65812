# Written by `make generate` from the cleaners' specs and shared/engine/generate. Do not edit.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Sexton cleans up AMI builders, Chef nodes and EFS dependents after EC2 instances.

Parameters:
  BuilderMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce stops and terminates builders.
  BuilderNames:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?(,(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?)*$'
    ConstraintDescription: must be names with no ? or backslash and no space beside a comma, none of them only *
    Description: >-
      Comma-separated Name tags that mark a builder besides sexton:builder=true, such as Packer Builder. * matches
      anything. The role may terminate every instance so named.
  BuilderGrace:
    Type: String
    Default: 5m
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from an image's completion to its builder's termination.
  BuilderMaxAge:
    Type: String
    Default: 24h
    AllowedPattern: '^([1-9][0-9]{0,3}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|[1-9][0-9]*(\.[0-9]+)?(ms|s|m|h)([0-9]+(\.[0-9]+)?(ms|s|m|h))*)$'
    ConstraintDescription: must be a duration above zero, such as 90m or 1d12h
    Description: Age at which a builder with no finished image counts as abandoned.
  BuilderPerHour:
    Type: String
    Default: "100"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most builders to stop or terminate, and Packer leftovers to delete, in an hour.
  BuilderLeftovers:
    Type: String
    Default: "off"
    AllowedValues: ["off", "on"]
    Description: >-
      on lets the builders' sweep delete the key pairs, security groups and launch templates that a killed Packer build
      left, if they have sexton:builder=true.

  ChefMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce deletes nodes and clients.
  ChefSecret:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:)?[A-Za-z0-9/_+=.@-]+$'
    ConstraintDescription: must be a secret's name or ARN
    Description: >-
      Name or ARN of the Secrets Manager secret, in this region, that holds the Chef credentials. Leave it empty to
      deploy without the Chef function.
  ChefSecretKey:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$'
    ConstraintDescription: must be a KMS key's ARN, not an alias
    Description: ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.
  ChefNameTag:
    Type: String
    Default: sexton:chef-node
    AllowedPattern: '^[A-Za-z0-9+=._:/@-]([A-Za-z0-9+=._:/@ -]{0,126}[A-Za-z0-9+=._:/@-])?$'
    ConstraintDescription: must be a tag key
    Description: Instance tag that gives a node's name.
  ChefRunInterval:
    Type: String
    Default: 35m
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: 'Longest time that a live node takes to check in again: its interval, splay and run.'
  ChefAt:
    Type: String
    Default: terminated
    AllowedValues: [terminated, shutting-down]
    Description: shutting-down frees a fixed node name before its replacement boots.
  ChefSweepPerHour:
    Type: String
    Default: "2000"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most nodes to delete in an hour with no termination event.
  ChefSubnets:
    Type: String
    Default: ""
    AllowedPattern: '^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$'
    ConstraintDescription: must be subnet IDs separated by commas
    Description: >-
      Comma-separated subnets from which to reach a private Chef server. They need NAT, or interface endpoints for ec2,
      sqs, secretsmanager and events and a gateway endpoint for dynamodb.
  ChefSecurityGroups:
    Type: String
    Default: ""
    AllowedPattern: '^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$'
    ConstraintDescription: must be security group IDs separated by commas
    Description: Comma-separated security groups for the Chef function. Required with ChefSubnets.

  EfsMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce deletes EFS dependents.
  EfsGrace:
    Type: String
    Default: 10m
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from first seeing listed owners, or a cluster, gone to the first delete.
  EfsFleetGrace:
    Type: String
    Default: 72h
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: >-
      The same for owners named by a tag, and for a cluster whose control plane is in an Auto Scaling group, since
      either can scale to zero and return.
  EfsClusters:
    Type: String
    Default: "off"
    AllowedValues: ["off", dependents, all]
    Description: >-
      Read kubernetes.io/cluster/NAME=owned as ownership. A cluster counts as gone only if its control plane was seen.
      This widens the role, because IAM cannot match a tag key by prefix. With dependents it may delete any mount
      target, and with all any file system, that sexton:keep does not protect.
  EfsClusterNames:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[A-Za-z0-9*._:/@+=-]+( *, *[A-Za-z0-9*._:/@+=-]+)*$'
    ConstraintDescription: must be cluster names that commas separate, in which * matches anything
    Description: >-
      Comma-separated names, as in kubernetes.io/cluster/NAME, to which EfsClusters is narrowed. * matches anything.
      Empty means all clusters. This does not narrow the role.
  EfsPerHour:
    Type: String
    Default: "20"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most file systems to touch in an hour. An access point that goes alone does not count.

  Roster:
    Type: String
    Default: "off"
    AllowedValues: ["off", "on"]
    Description: >-
      on writes down each instance's names and addresses while it lives, and announces its end. A function that needs
      the roster switches it on.
  RosterGrace:
    Type: String
    Default: 30m
    AllowedPattern: '^([1-9][0-9]{0,3}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|[1-9][0-9]*(\.[0-9]+)?(ms|s|m|h)([0-9]+(\.[0-9]+)?(ms|s|m|h))*)$'
    ConstraintDescription: must be a duration above zero, such as 90m or 1d12h
    Description: How long EC2 must go on not knowing an instance, with no event, before it counts as ended.

  DnsMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce removes dead instances' values from record sets.
  DnsZones:
    Type: String
    Default: ""
    AllowedPattern: '^$|^([0-9]{12}:)?(/hostedzone/)?Z[A-Z0-9]{1,31}(,([0-9]{12}:)?(/hostedzone/)?Z[A-Z0-9]{1,31})*$'
    MaxLength: 1800
    ConstraintDescription: must be zone IDs such as Z0123ABC or ACCOUNT:Z0123ABC, in 1800 characters at most. Share more between stacks
    Description: >-
      Comma-separated hosted zone IDs, with ACCOUNT:ID for a member's. IAM allows changes to these alone. At most 1800
      characters.
  DnsKeep:
    Type: String
    Default: ""
    AllowedPattern: '^( *((([^\s!-)+,./:-@\[\\\]^\x60{-~]|\\[0-3][0-7]{2})+\.)+([^\s!-)+,./:-@\[\\\]^\x60{-~]|\\[0-3][0-7]{2})*|\*+[\w-][\w*-]*|[\w-]+\*[\w*-]*) *(,|$))*$'
    ConstraintDescription: must be whole record names that commas separate, such as web.example.com,*.db.example.com
    Description: Comma-separated record names, each with its zone's, that are never touched. * matches anything.
  DnsGrace:
    Type: String
    Default: 10m
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from an instance's end to the change, in which a replacement can take the address.
  DnsPerHour:
    Type: String
    Default: "200"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most values to remove in an hour.

  AlarmsMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: off deploys nothing; dry-run records what it would do; enforce deletes dead instances' alarms.
  AlarmsGrace:
    Type: String
    Default: 1h
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from an instance's end to the delete, in which an alarm can still page for an accident.
  AlarmsPerHour:
    Type: String
    Default: "500"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most alarms to delete in an hour.

  ConsulMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce removes nodes.
  ConsulSecret:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:)?[A-Za-z0-9/_+=.@-]+$'
    ConstraintDescription: must be a secret's name or ARN
    Description: >-
      Name or ARN of the Secrets Manager secret, in this region, that holds the Consul credentials. Leave it empty to
      deploy without the Consul function.
  ConsulSecretKey:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$'
    ConstraintDescription: must be a KMS key's ARN, not an alias
    Description: ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.
  ConsulGrace:
    Type: String
    Default: 10m
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from an instance's end to the removal of a node with no agent, in which its address can fail over.
  ConsulPerHour:
    Type: String
    Default: "500"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most Consul nodes to remove in an hour.
  ConsulSubnets:
    Type: String
    Default: ""
    AllowedPattern: '^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$'
    ConstraintDescription: must be subnet IDs separated by commas
    Description: >-
      Comma-separated subnets from which to reach a private Consul server. They need NAT, or interface endpoints for
      ec2, sqs, secretsmanager and events and a gateway endpoint for dynamodb.
  ConsulSecurityGroups:
    Type: String
    Default: ""
    AllowedPattern: '^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$'
    ConstraintDescription: must be security group IDs separated by commas
    Description: Comma-separated security groups for the Consul function. Required with ConsulSubnets.

  PuppetMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce revokes certificates, which cannot be undone.
  PuppetSecret:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:)?[A-Za-z0-9/_+=.@-]+$'
    ConstraintDescription: must be a secret's name or ARN
    Description: >-
      Name or ARN of the Secrets Manager secret, in this region, that holds the Puppet credentials. Leave it empty to
      deploy without the Puppet function.
  PuppetSecretKey:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$'
    ConstraintDescription: must be a KMS key's ARN, not an alias
    Description: ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.
  PuppetGrace:
    Type: String
    Default: 1h
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: Time from an instance's end to the revocation, in which a key that has moved can show itself by a run.
  PuppetPerHour:
    Type: String
    Default: "500"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most certificates to revoke in an hour.
  PuppetSubnets:
    Type: String
    Default: ""
    AllowedPattern: '^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$'
    ConstraintDescription: must be subnet IDs separated by commas
    Description: >-
      Comma-separated subnets from which to reach a private Puppet server. They need NAT, or interface endpoints for
      ec2, sqs, secretsmanager and events and a gateway endpoint for dynamodb.
  PuppetSecurityGroups:
    Type: String
    Default: ""
    AllowedPattern: '^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$'
    ConstraintDescription: must be security group IDs separated by commas
    Description: Comma-separated security groups for the Puppet function. Required with PuppetSubnets.

  DirectoryMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce disables computer accounts, and later deletes them for good.
  DirectorySecret:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:)?[A-Za-z0-9/_+=.@-]+$'
    ConstraintDescription: must be a secret's name or ARN
    Description: >-
      Name or ARN of the Secrets Manager secret, in this region, that holds the Directory credentials. Leave it empty to
      deploy without the Directory function.
  DirectorySecretKey:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$'
    ConstraintDescription: must be a KMS key's ARN, not an alias
    Description: ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.
  DirectoryGrace:
    Type: String
    Default: 8d
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: >-
      Time from an instance's end to disabling its account. A live machine can look silent for the seven days that its
      ticket renews.
  DirectoryDeleteAfter:
    Type: String
    Default: 14d
    AllowedPattern: '^never$|^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h, or never
    Description: Time from disabling an account to deleting it, which cannot be undone, or never.
  DirectoryKeep:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?(,(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?)*$'
    ConstraintDescription: must be names with no ? or backslash and no space beside a comma, none of them only *
    Description: Comma-separated names of computer accounts that are never touched, in any case. * matches anything.
  DirectoryPerHour:
    Type: String
    Default: "200"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most computer accounts to disable or delete in an hour.
  DirectorySubnets:
    Type: String
    Default: ""
    AllowedPattern: '^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$'
    ConstraintDescription: must be subnet IDs separated by commas
    Description: >-
      Comma-separated subnets from which to reach a private Directory server. They need NAT, or interface endpoints for
      ec2, sqs, secretsmanager and events and a gateway endpoint for dynamodb.
  DirectorySecurityGroups:
    Type: String
    Default: ""
    AllowedPattern: '^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$'
    ConstraintDescription: must be security group IDs separated by commas
    Description: Comma-separated security groups for the Directory function. Required with DirectorySubnets.

  AttachmentsMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: >-
      off deploys nothing; dry-run records what it would do; enforce deletes dead instances' volumes and network
      interfaces that have sexton:with-instance=true.
  AttachmentsGrace:
    Type: String
    Default: 72h
    AllowedPattern: '^([0-9]{1,4}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
    ConstraintDescription: must be a duration such as 0s, 90m or 1d12h
    Description: How long a volume or interface must stay detached after its last instance's end.
  AttachmentsSnapshotDays:
    Type: String
    Default: "30"
    AllowedPattern: '^[1-9][0-9]{0,3}$'
    ConstraintDescription: must be a number of days from 1 to 9999
    Description: Days to keep a deleted volume's snapshot, from which restore makes it again.
  AttachmentsPerHour:
    Type: String
    Default: "100"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most volumes, interfaces and snapshots to touch in an hour.

  DrainMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: dry-run records what it would do; enforce runs the documents. Hooks are answered in every mode.
  DrainDocuments:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[A-Za-z0-9_.-]{3,128}(,[A-Za-z0-9_.-]{3,128})*$'
    MaxLength: 1800
    ConstraintDescription: must be names of Systems Manager documents, separated by commas with no spaces, in 1800 characters at most. Share more between stacks
    Description: >-
      The account's own Systems Manager documents that sexton:drain may name, separated by commas. With none, nothing is
      drained. At most 1800 characters.
  DrainHook:
    Type: String
    Default: sexton
    AllowedPattern: '^\**[A-Za-z0-9_/-][A-Za-z0-9_/*-]{0,254}(,\**[A-Za-z0-9_/-][A-Za-z0-9_/*-]{0,254})*$'
    ConstraintDescription: must be names of lifecycle hooks, separated by commas, in which * stands for anything; none may be only *
    Description: >-
      The names of the lifecycle hooks that Sexton answers, separated by commas, in which * stands for anything. It
      leaves all others alone.
  DrainTimeout:
    Type: String
    Default: 15m
    AllowedPattern: '^([1-9][0-9]{0,3}d([0-9]+(\.[0-9]+)?(ms|s|m|h))*|[1-9][0-9]*(\.[0-9]+)?(ms|s|m|h)([0-9]+(\.[0-9]+)?(ms|s|m|h))*)$'
    ConstraintDescription: must be a duration above zero, such as 90m or 1d12h
    Description: How long all of an instance's steps may take.
  DrainRetainPerHour:
    Type: String
    Default: "10"
    AllowedPattern: '^[1-9][0-9]{0,8}$'
    ConstraintDescription: must be a whole number from 1
    Description: Most instances to have retained in an hour after a failed step. Any more are terminated.

  LedgerRetentionDays:
    Type: String
    Default: "90"
    AllowedPattern: '^[1-9][0-9]{0,3}$'
    ConstraintDescription: must be a whole number of days from 1 to 9999
    Description: >-
      Days that the ledger keeps its history. Snapshots and the cleaners' evidence last as long, and never less than 90
      days.
  Accounts:
    Type: String
    Default: ""
    AllowedPattern: '^$|^([0-9]{12}|ou-[0-9a-z]{4,32}-[0-9a-z]{8,32})(,([0-9]{12}|ou-[0-9a-z]{4,32}-[0-9a-z]{8,32}))*$|^organization$'
    MaxLength: 1299
    ConstraintDescription: must be 12-digit account IDs or units (ou-...) separated by commas, or organization. For more than 100 accounts, name the organizational units that hold them
    Description: >-
      Further accounts, up to 100, and organizational units to cover, separated by commas, or organization for every
      active account. A unit includes those inside it.
  SkipAccounts:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[0-9]{12}(,[0-9]{12})*$'
    MaxLength: 519
    ConstraintDescription: must be 12-digit account IDs separated by commas. To leave out more than 40, name organizational units in Accounts
    Description: Up to 40 accounts to leave out of Accounts, separated by commas.
  Regions:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}(,[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2})*$'
    ConstraintDescription: must be regions such as eu-west-1 separated by commas. Only a scan takes all
    Description: Further regions to cover, separated by commas.
  EnforceIn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[0-9]{12}(,[0-9]{12})*$|^all$'
    MaxLength: 1299
    ConstraintDescription: must be 12-digit account IDs separated by commas, or all. For more than 100, use all, and narrow Accounts to organizational units
    Description: >-
      Up to 100 accounts, or all, in which each function follows its mode. In any other account, and in this account's
      further regions unless it is listed, enforce is a dry run.
  MemberRole:
    Type: String
    Default: sexton
    AllowedPattern: '^[A-Za-z0-9_-]{1,40}$'
    ConstraintDescription: must be up to 40 letters, digits, hyphens and underscores
    Description: In another account a function assumes PREFIX-LogicalId, and the CLI PREFIX-Operator. This is PREFIX.
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: '^$|^o-[a-z0-9]{10,32}$'
    ConstraintDescription: must be an AWS organization's ID
    Description: >-
      The organization's ID, where Accounts is organization or names a unit. Only its accounts are then covered.
  SweepSchedule:
    Type: String
    Default: rate(1 hour)
    AllowedPattern: '^(rate\((1 (hour|day)|([2-9]|[1-9][0-9]+) (hours|days))\)|cron\([0-5]?[0-9]( \S+){5}\))$'
    ConstraintDescription: must be a rate in hours or days, or a cron expression with a single minute
    Description: >-
      When each function looks for what no event announced, as an EventBridge rate or cron expression. Hourly at most.
      By default each function has its own minute, since they share AWS's rate limits.
  AlarmTopic:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$'
    ConstraintDescription: must be an SNS topic's ARN
    Description: ARN of an SNS topic to notify. Without one the alarms show only in CloudWatch.
  NotifyTopic:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$'
    ConstraintDescription: must be an SNS topic's ARN
    Description: >-
      ARN of an SNS topic in this region that gets outcomes, for Amazon Q Developer to post to Slack or Teams.
  NotifyOn:
    Type: String
    Default: dead-lettered
    AllowedPattern: '^(cleaned|kept|dead-lettered)(,(cleaned|kept|dead-lettered))*$'
    ConstraintDescription: must be any of cleaned, kept and dead-lettered, separated by commas with no spaces
    Description: 'The outcomes that NotifyTopic gets, separated by commas: any of cleaned, kept and dead-lettered.'
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:aws[a-z-]*:iam::([0-9]{12}|aws):policy/[!-~]+$'
    ConstraintDescription: must be an IAM policy's ARN
    Description: ARN of an IAM policy to set as the permissions boundary of every role.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731]
    Description: Days to keep the functions' logs.
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
    Description: What the functions were built for. Leave it as offered; make sets it from ARCH.

Rules:
  OrganizationNeedsItsId:
    RuleCondition: !Equals [!Ref Accounts, organization]
    Assertions:
      - Assert: !Not [!Equals [!Ref OrganizationId, ""]]
        AssertDescription: Accounts=organization needs OrganizationId.
  ChefSubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref ChefSubnets, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ChefSecurityGroups, ""]]
        AssertDescription: ChefSubnets needs ChefSecurityGroups.
  ConsulSubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref ConsulSubnets, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ConsulSecurityGroups, ""]]
        AssertDescription: ConsulSubnets needs ConsulSecurityGroups.
  PuppetSubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref PuppetSubnets, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PuppetSecurityGroups, ""]]
        AssertDescription: PuppetSubnets needs PuppetSecurityGroups.
  DirectorySubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref DirectorySubnets, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref DirectorySecurityGroups, ""]]
        AssertDescription: DirectorySubnets needs DirectorySecurityGroups.

Conditions:
  HasAccounts: !Not [!Equals [!Ref Accounts, ""]]
  HasRegions: !Not [!Equals [!Ref Regions, ""]]
  IsHub: !Or [!Condition HasAccounts, !Condition HasRegions]
  HasSkipAccounts: !Not [!Equals [!Ref SkipAccounts, ""]]
  # A list with no unit in it is whole before the first "ou-".
  NamesUnits: !Not [!Equals [!Select [0, !Split [ou-, !Ref Accounts]], !Ref Accounts]]
  AsksOrganizations: !Or [!Equals [!Ref Accounts, organization], !Condition NamesUnits]
  BuilderModeIsNotOff: !Not [!Equals [!Ref BuilderMode, "off"]]
  BuilderLeftoversIsOn: !Equals [!Ref BuilderLeftovers, "on"]
  HasBuilderNames: !Not [!Equals [!Ref BuilderNames, ""]]
  BuilderModeIsEnforce: !Equals [!Ref BuilderMode, enforce]
  RosterIsNotOff: !Not [!Equals [!Ref Roster, "off"]]
  HasDnsZones: !Not [!Equals [!Ref DnsZones, ""]]
  AlarmsModeIsNotOff: !Not [!Equals [!Ref AlarmsMode, "off"]]
  HasConsulSecret: !Not [!Equals [!Ref ConsulSecret, ""]]
  HasPuppetSecret: !Not [!Equals [!Ref PuppetSecret, ""]]
  HasDirectorySecret: !Not [!Equals [!Ref DirectorySecret, ""]]
  AttachmentsModeIsNotOff: !Not [!Equals [!Ref AttachmentsMode, "off"]]
  HasRecordInstance: !Or [!Condition RosterIsNotOff, !Condition HasDnsZones, !Condition AlarmsModeIsNotOff, !Condition HasConsulSecret, !Condition HasPuppetSecret, !Condition HasDirectorySecret, !Condition AttachmentsModeIsNotOff]
  HasChefSecret: !Not [!Equals [!Ref ChefSecret, ""]]
  ChefModeIsNotOff: !Not [!Equals [!Ref ChefMode, "off"]]
  ChefModeIsEnforce: !Equals [!Ref ChefMode, enforce]
  DeregisterChefEnforces: !And [!Condition HasChefSecret, !Condition ChefModeIsEnforce]
  DeregisterChefInHub: !And [!Condition IsHub, !Condition HasChefSecret]
  ChefSecretIsArn: !Equals [!Select [0, !Split [":", !Ref ChefSecret]], arn]
  HasChefSecretKey: !Not [!Equals [!Ref ChefSecretKey, ""]]
  HasChefSubnets: !Not [!Equals [!Ref ChefSubnets, ""]]
  HasChefSecurityGroups: !Not [!Equals [!Ref ChefSecurityGroups, ""]]
  DeregisterChefInVpc: !And [!Condition HasChefSubnets, !Condition HasChefSecurityGroups]
  ChefAtIsShuttingDown: !Equals [!Ref ChefAt, shutting-down]
  EfsModeIsNotOff: !Not [!Equals [!Ref EfsMode, "off"]]
  EfsClustersIsOff: !Equals [!Ref EfsClusters, "off"]
  EfsClustersIsNotOff: !Not [!Equals [!Ref EfsClusters, "off"]]
  EfsClustersIsDependents: !Equals [!Ref EfsClusters, dependents]
  EfsClustersIsAll: !Equals [!Ref EfsClusters, all]
  EfsModeIsEnforce: !Equals [!Ref EfsMode, enforce]
  RecordInstanceInHub: !And [!Condition IsHub, !Condition HasRecordInstance]
  DnsModeIsNotOff: !Not [!Equals [!Ref DnsMode, "off"]]
  DnsModeIsEnforce: !Equals [!Ref DnsMode, enforce]
  ClearDnsEnforces: !And [!Condition HasDnsZones, !Condition DnsModeIsEnforce]
  ClearDnsInHub: !And [!Condition IsHub, !Condition HasDnsZones]
  AlarmsModeIsEnforce: !Equals [!Ref AlarmsMode, enforce]
  ClearAlarmsInHub: !And [!Condition IsHub, !Condition AlarmsModeIsNotOff]
  ConsulModeIsNotOff: !Not [!Equals [!Ref ConsulMode, "off"]]
  ConsulModeIsEnforce: !Equals [!Ref ConsulMode, enforce]
  DeregisterConsulEnforces: !And [!Condition HasConsulSecret, !Condition ConsulModeIsEnforce]
  DeregisterConsulInHub: !And [!Condition IsHub, !Condition HasConsulSecret]
  ConsulSecretIsArn: !Equals [!Select [0, !Split [":", !Ref ConsulSecret]], arn]
  HasConsulSecretKey: !Not [!Equals [!Ref ConsulSecretKey, ""]]
  HasConsulSubnets: !Not [!Equals [!Ref ConsulSubnets, ""]]
  HasConsulSecurityGroups: !Not [!Equals [!Ref ConsulSecurityGroups, ""]]
  DeregisterConsulInVpc: !And [!Condition HasConsulSubnets, !Condition HasConsulSecurityGroups]
  PuppetModeIsNotOff: !Not [!Equals [!Ref PuppetMode, "off"]]
  PuppetModeIsEnforce: !Equals [!Ref PuppetMode, enforce]
  DeregisterPuppetEnforces: !And [!Condition HasPuppetSecret, !Condition PuppetModeIsEnforce]
  DeregisterPuppetInHub: !And [!Condition IsHub, !Condition HasPuppetSecret]
  PuppetSecretIsArn: !Equals [!Select [0, !Split [":", !Ref PuppetSecret]], arn]
  HasPuppetSecretKey: !Not [!Equals [!Ref PuppetSecretKey, ""]]
  HasPuppetSubnets: !Not [!Equals [!Ref PuppetSubnets, ""]]
  HasPuppetSecurityGroups: !Not [!Equals [!Ref PuppetSecurityGroups, ""]]
  DeregisterPuppetInVpc: !And [!Condition HasPuppetSubnets, !Condition HasPuppetSecurityGroups]
  DirectoryModeIsNotOff: !Not [!Equals [!Ref DirectoryMode, "off"]]
  DirectoryModeIsEnforce: !Equals [!Ref DirectoryMode, enforce]
  DeregisterDirectoryEnforces: !And [!Condition HasDirectorySecret, !Condition DirectoryModeIsEnforce]
  DeregisterDirectoryInHub: !And [!Condition IsHub, !Condition HasDirectorySecret]
  DirectorySecretIsArn: !Equals [!Select [0, !Split [":", !Ref DirectorySecret]], arn]
  HasDirectorySecretKey: !Not [!Equals [!Ref DirectorySecretKey, ""]]
  HasDirectorySubnets: !Not [!Equals [!Ref DirectorySubnets, ""]]
  HasDirectorySecurityGroups: !Not [!Equals [!Ref DirectorySecurityGroups, ""]]
  DeregisterDirectoryInVpc: !And [!Condition HasDirectorySubnets, !Condition HasDirectorySecurityGroups]
  AttachmentsModeIsEnforce: !Equals [!Ref AttachmentsMode, enforce]
  ClearAttachmentsInHub: !And [!Condition IsHub, !Condition AttachmentsModeIsNotOff]
  HasDrainDocuments: !Not [!Equals [!Ref DrainDocuments, ""]]
  DrainModeIsEnforce: !Equals [!Ref DrainMode, enforce]
  DrainInstanceEnforces: !And [!Condition HasDrainDocuments, !Condition DrainModeIsEnforce]
  DrainInstanceInHub: !And [!Condition IsHub, !Condition HasDrainDocuments]
  SweepsHourly: !Equals [!Ref SweepSchedule, rate(1 hour)]
  HasPermissionsBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopic, ""]]
  HasNotifyTopic: !Not [!Equals [!Ref NotifyTopic, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    Tracing: Active
    # Work waits by being sent to its own queue again, which Lambda would stop as a loop after 16 rounds.
    RecursiveLoop: Allow
    Environment:
      Variables:
        SEXTON_ACCOUNT: !Ref AWS::AccountId
        SEXTON_TABLE: !Ref Ledger
        SEXTON_LEDGER_RETENTION_DAYS: !Ref LedgerRetentionDays
        SEXTON_ACCOUNTS: !Ref Accounts
        SEXTON_SKIP_ACCOUNTS: !Ref SkipAccounts
        SEXTON_REGIONS: !Ref Regions
        SEXTON_ENFORCE_IN: !Ref EnforceIn
        SEXTON_MEMBER_ROLE: !Ref MemberRole
        # `sam local invoke` passes on only the variables that are declared here.
        AWS_ENDPOINT_URL: ""

# Each function has the same set: role, logs, work queue, dead-letter queue, rule, sweep and alarms.
#
# - Queues use SQS's own encryption, because alias/aws/sqs silently blocks EventBridge.
# - A work queue hides a message for six function timeouts and a batching window.
# - A function gives up on the 13th receive and dead-letters the message itself, with the reason.
#   The redrive policy is the backstop for crashes.
# - A rule with a rate fires as it is made, before the queue policies that name it, so the hourly sweep is a cron.
#   With another rate, the order of the two policies keeps that first sweep from becoming a dead letter.
# - Roles are written out, because SAM's own SQS policy covers every queue and cannot send.
#   Deletes depend on the opt-in tags there too, so that IAM holds even if the code is wrong.
Resources:
  Ledger:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      # It holds the only copy of each deleted Chef node.
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  # A hub's further scopes forward their events here, by infra/member.yaml. On the default bus they
  # would also meet this account's other rules. The home's own events do not pass through it.
  HubBus:
    Type: AWS::Events::EventBus
    Condition: IsHub
    Properties:
      Name: !Sub ${AWS::StackName}-hub

  # No customer can publish under a source that begins "aws.", and each rule names its source exactly.
  HubBusPolicy:
    Type: AWS::Events::EventBusPolicy
    Condition: HasAccounts
    Properties:
      EventBusName: !Ref HubBus
      StatementId: members
      Statement:
        Effect: Allow
        Principal: "*"
        Action: events:PutEvents
        Resource: !GetAtt HubBus.Arn
        Condition:
          StringEquals: !If
            - AsksOrganizations
            - aws:PrincipalOrgID: !Ref OrganizationId
            - aws:PrincipalAccount: !Split [",", !Ref Accounts]

  # This is the form that Amazon Q Developer posts to Slack and Teams. A transformer escapes nothing,
  # so it inserts only the summary, which Sexton has made safe.
  Notify:
    Type: AWS::Events::Rule
    Condition: HasNotifyTopic
    Properties:
      EventPattern:
        source: [sexton]
        detail-type: [Sexton Outcome]
        detail:
          outcome: !Split [",", !Ref NotifyOn]
          summary: [{exists: true}]
      Targets:
        - Id: topic
          Arn: !Ref NotifyTopic
          InputTransformer:
            InputPathsMap: {summary: $.detail.summary}
            InputTemplate: '{"version":"1.0","source":"custom","content":{"title":"Sexton","description":"<summary>"}}'

  NotifyAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasNotifyTopic
    Properties:
      AlarmDescription: An outcome did not reach NotifyTopic. Its policy must let events.amazonaws.com call sns:Publish.
      Namespace: AWS/Events
      MetricName: FailedInvocations
      Dimensions: [{Name: RuleName, Value: !Ref Notify}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # A member whose forwarding fails has no way to say so, so the hub goes and looks, whatever this function's mode.
  ForwardingCheck:
    Type: AWS::Events::Rule
    Condition: IsHub
    Properties:
      ScheduleExpression: cron(50 * * * ? *)
      Targets:
        - Id: check
          Arn: !GetAtt TerminateBuilder.Arn
          Input: '{"source":"sexton","detail-type":"Sexton Forwarding Check"}'

  ForwardingCheckPermission:
    Type: AWS::Lambda::Permission
    Condition: IsHub
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref TerminateBuilder
      Principal: events.amazonaws.com
      SourceArn: !GetAtt ForwardingCheck.Arn

  ForwardingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsHub
    Properties:
      AlarmDescription: A member holds events that did not reach the hub, or could not be asked. Run `sexton doctor`.
      Namespace: Sexton
      MetricName: ForwardingFailed
      Dimensions: [{Name: FunctionName, Value: !Ref TerminateBuilder}]
      Statistic: Maximum
      Period: 7200 # two checks, so that the alarm holds from one to the next
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Builders ----

  TerminateBuilder:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Terminates AMI builders whose image is finished.
      CodeUri: .
      Role: !GetAtt TerminateBuilderRole.Arn
      MemorySize: 256
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref TerminateBuilderLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt TerminateBuilderDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref TerminateBuilderQueue
          SEXTON_DLQ_URL: !Ref TerminateBuilderDeadLetters
          SEXTON_ROSTER: !If [HasRecordInstance, "on", "off"]
          SEXTON_MODE: !Ref BuilderMode
          SEXTON_BUILDER_NAMES: !Ref BuilderNames
          SEXTON_BUILDER_GRACE: !Ref BuilderGrace
          SEXTON_BUILDER_MAX_AGE: !Ref BuilderMaxAge
          SEXTON_BUILDER_PER_HOUR: !Ref BuilderPerHour
          SEXTON_BUILDER_LEFTOVERS: !Ref BuilderLeftovers
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [BuilderModeIsNotOff, true, false]
            Queue: !GetAtt TerminateBuilderQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  TerminateBuilderRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt TerminateBuilderQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt TerminateBuilderDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt TerminateBuilderLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-TerminateBuilder
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-Watch
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
                - Effect: Allow
                  Action: ["sqs:GetQueueAttributes", "sqs:GetQueueUrl"]
                  Resource: !Sub arn:${AWS::Partition}:sqs:*:${AWS::AccountId}:${MemberRole}-ForwardDeadLetters
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeFleets", "ec2:DescribeImages", "ec2:DescribeInstanceAttribute",
                   "ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces", "ec2:DescribeRouteTables",
                   "ec2:DescribeSpotFleetRequests", "ec2:DescribeSpotInstanceRequests",
                   "ec2:DescribeVpcPeeringConnections", "ec2:DescribeVpcs",
                   "elasticloadbalancing:DescribeLoadBalancers", "elasticloadbalancing:DescribeTargetGroups",
                   "elasticloadbalancing:DescribeTargetHealth"]
                Resource: "*"
              - !If
                - BuilderLeftoversIsOn
                - Effect: Allow
                  Action:
                    ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeLaunchConfigurations",
                     "batch:DescribeComputeEnvironments", "ec2:DescribeFleets", "ec2:DescribeInstances",
                     "ec2:DescribeKeyPairs", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeLaunchTemplates",
                     "ec2:DescribeNetworkInterfaces", "ec2:DescribeSecurityGroupReferences",
                     "ec2:DescribeSecurityGroups", "ec2:DescribeSpotFleetRequests",
                     "ec2:DescribeSpotInstanceRequests", "ecs:DescribeServices", "ecs:ListClusters",
                     "ecs:ListServices", "imagebuilder:GetDistributionConfiguration",
                     "imagebuilder:GetInfrastructureConfiguration", "imagebuilder:ListDistributionConfigurations",
                     "imagebuilder:ListInfrastructureConfigurations"]
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - BuilderLeftoversIsOn
                - Effect: Allow
                  Action: iam:GetRole
                  Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForImageBuilder
                - !Ref AWS::NoValue
              - !If
                - BuilderLeftoversIsOn
                - Effect: Allow
                  Action: iam:GetRole
                  Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForECS
                - !Ref AWS::NoValue
        - !If
          - BuilderModeIsEnforce
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: ["ec2:StopInstances", "ec2:TerminateInstances"]
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                  Condition:
                    StringEqualsIgnoreCase:
                      aws:ResourceTag/sexton:builder: "true"
                - !If
                  - HasBuilderNames
                  - Effect: Allow
                    Action: ["ec2:StopInstances", "ec2:TerminateInstances"]
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                      - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                    Condition:
                      StringLike:
                        aws:ResourceTag/Name: !Split [",", !Ref BuilderNames]
                  - !Ref AWS::NoValue
                - Effect: Deny
                  Action: ["ec2:StopInstances", "ec2:TerminateInstances"]
                  Resource: "*"
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:keep: "false"
                - !If
                  - BuilderLeftoversIsOn
                  - Effect: Allow
                    Action: ["ec2:DeleteKeyPair", "ec2:DeleteLaunchTemplate", "ec2:DeleteSecurityGroup"]
                    Resource: "*"
                    Condition:
                      StringEqualsIgnoreCase:
                        aws:ResourceTag/sexton:builder: "true"
                  - !Ref AWS::NoValue
                - !If
                  - BuilderLeftoversIsOn
                  - Effect: Deny
                    Action: ["ec2:DeleteKeyPair", "ec2:DeleteLaunchTemplate", "ec2:DeleteSecurityGroup"]
                    Resource: "*"
                    Condition:
                      "Null":
                        aws:ResourceTag/sexton:keep: "false"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue

  TerminateBuilderLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  TerminateBuilderQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt TerminateBuilderDeadLetters.Arn, maxReceiveCount: 16}

  TerminateBuilderDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  TerminateBuilderQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref TerminateBuilderQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt TerminateBuilderQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt TerminateBuilderRule.Arn
                  - !If [IsHub, !GetAtt TerminateBuilderHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt TerminateBuilderSweep.Arn

  TerminateBuilderDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    DependsOn: TerminateBuilderQueuePolicy
    Properties:
      Queues: [!Ref TerminateBuilderDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt TerminateBuilderDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt TerminateBuilderRule.Arn
                  - !If [IsHub, !GetAtt TerminateBuilderHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt TerminateBuilderSweep.Arn

  TerminateBuilderRule:
    Type: AWS::Events::Rule
    Properties:
      State: !If [BuilderModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 AMI State Change]
        detail:
          State: [available, failed]
      Targets:
        - Id: work
          Arn: !GetAtt TerminateBuilderQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt TerminateBuilderDeadLetters.Arn}

  TerminateBuilderHubRule:
    Type: AWS::Events::Rule
    Condition: IsHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [BuilderModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 AMI State Change]
        detail:
          State: [available, failed]
      Targets:
        - Id: work
          Arn: !GetAtt TerminateBuilderQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt TerminateBuilderDeadLetters.Arn}

  TerminateBuilderSweep:
    Type: AWS::Events::Rule
    Properties:
      State: !If [BuilderModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(5 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt TerminateBuilderQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt TerminateBuilderDeadLetters.Arn}

  TerminateBuilderDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: TerminateBuilder gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt TerminateBuilderDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  TerminateBuilderFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: TerminateBuilder crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref TerminateBuilder}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref TerminateBuilder}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  TerminateBuilderStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: TerminateBuilder is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt TerminateBuilderQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  TerminateBuilderCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: BuilderModeIsEnforce
    Properties:
      AlarmDescription: TerminateBuilder reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref TerminateBuilder}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Chef ----

  DeregisterChef:
    Type: AWS::Serverless::Function
    Condition: HasChefSecret
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Deletes the Chef nodes and clients of terminated instances.
      CodeUri: .
      Role: !GetAtt DeregisterChefRole.Arn
      MemorySize: 1024
      Timeout: 120
      LoggingConfig: {LogGroup: !Ref DeregisterChefLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeregisterChefDeadLetters.Arn}
      VpcConfig: !If
        - DeregisterChefInVpc
        - SubnetIds: !Split [",", !Ref ChefSubnets]
          SecurityGroupIds: !Split [",", !Ref ChefSecurityGroups]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref DeregisterChefQueue
          SEXTON_DLQ_URL: !Ref DeregisterChefDeadLetters
          SEXTON_ROSTER: !If [HasRecordInstance, "on", "off"]
          SEXTON_MODE: !Ref ChefMode
          SEXTON_CHEF_SECRET: !Ref ChefSecret
          SEXTON_CHEF_NAME_TAG: !Ref ChefNameTag
          SEXTON_CHEF_RUN_INTERVAL: !Ref ChefRunInterval
          SEXTON_CHEF_AT: !Ref ChefAt
          SEXTON_CHEF_SWEEP_PER_HOUR: !Ref ChefSweepPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [ChefModeIsNotOff, true, false]
            Queue: !GetAtt DeregisterChefQueue.Arn
            BatchSize: 50
            MaximumBatchingWindowInSeconds: 2
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DeregisterChefRole:
    Type: AWS::IAM::Role
    Condition: HasChefSecret
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt DeregisterChefQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeregisterChefDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DeregisterChefLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-DeregisterChef
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudtrail:LookupEvents", "ec2:DescribeImageAttribute", "ec2:DescribeImages",
                   "ec2:DescribeInstances", "ec2:DescribeRegions", "ec2:DescribeSnapshotAttribute",
                   "ec2:DescribeSnapshots", "ec2:DescribeVolumes"]
                Resource: "*"
              # A secret's full ARN ends in six random characters, which a name or a partial ARN leaves out.
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If
                  - ChefSecretIsArn
                  - [!Ref ChefSecret, !Sub "${ChefSecret}-??????"]
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${ChefSecret}-??????
              - !If
                - HasChefSecretKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref ChefSecretKey
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue
        # Lambda itself makes these calls, to attach the function to the subnets.
        - !If
          - DeregisterChefInVpc
          - PolicyName: vpc
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
          - !Ref AWS::NoValue

  DeregisterChefLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasChefSecret
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeregisterChefQueue:
    Type: AWS::SQS::Queue
    Condition: HasChefSecret
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 722
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeregisterChefDeadLetters.Arn, maxReceiveCount: 16}

  DeregisterChefDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasChefSecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  DeregisterChefQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasChefSecret
    Properties:
      Queues: [!Ref DeregisterChefQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterChefQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterChefRule.Arn
                  - !If [DeregisterChefInHub, !GetAtt DeregisterChefHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterChefSweep.Arn

  DeregisterChefDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasChefSecret
    DependsOn: DeregisterChefQueuePolicy
    Properties:
      Queues: [!Ref DeregisterChefDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterChefDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterChefRule.Arn
                  - !If [DeregisterChefInHub, !GetAtt DeregisterChefHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterChefSweep.Arn

  DeregisterChefRule:
    Type: AWS::Events::Rule
    Condition: HasChefSecret
    Properties:
      State: !If [ChefModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: !If [ChefAtIsShuttingDown, [shutting-down, terminated], [terminated]]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterChefQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterChefDeadLetters.Arn}

  DeregisterChefHubRule:
    Type: AWS::Events::Rule
    Condition: DeregisterChefInHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [ChefModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: !If [ChefAtIsShuttingDown, [shutting-down, terminated], [terminated]]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterChefQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterChefDeadLetters.Arn}

  DeregisterChefSweep:
    Type: AWS::Events::Rule
    Condition: HasChefSecret
    Properties:
      State: !If [ChefModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(9 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterChefQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterChefDeadLetters.Arn}

  DeregisterChefDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasChefSecret
    Properties:
      AlarmDescription: DeregisterChef gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterChefDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterChefFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasChefSecret
    Properties:
      AlarmDescription: DeregisterChef crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterChef}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterChef}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  DeregisterChefStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasChefSecret
    Properties:
      AlarmDescription: DeregisterChef is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterChefQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterChefCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: DeregisterChefEnforces
    Properties:
      AlarmDescription: DeregisterChef reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref DeregisterChef}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- EFS ----

  ClearEfs:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Clears the EFS dependents of terminated instances.
      CodeUri: .
      Role: !GetAtt ClearEfsRole.Arn
      MemorySize: 256
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref ClearEfsLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt ClearEfsDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref ClearEfsQueue
          SEXTON_DLQ_URL: !Ref ClearEfsDeadLetters
          SEXTON_ROSTER: !If [HasRecordInstance, "on", "off"]
          SEXTON_MODE: !Ref EfsMode
          SEXTON_EFS_GRACE: !Ref EfsGrace
          SEXTON_EFS_FLEET_GRACE: !Ref EfsFleetGrace
          SEXTON_EFS_CLUSTERS: !Ref EfsClusters
          SEXTON_EFS_CLUSTER_NAMES: !Ref EfsClusterNames
          SEXTON_EFS_PER_HOUR: !Ref EfsPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [EfsModeIsNotOff, true, false]
            Queue: !GetAtt ClearEfsQueue.Arn
            BatchSize: 500
            MaximumBatchingWindowInSeconds: 20
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ClearEfsRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt ClearEfsQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ClearEfsDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ClearEfsLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-ClearEfs
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "batch:DescribeComputeEnvironments",
                   "cloudwatch:GetMetricStatistics", "ec2:DescribeFleets", "ec2:DescribeInstances",
                   "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeNetworkInterfaceAttribute",
                   "ec2:DescribeRouteTables", "ec2:DescribeSpotFleetRequests", "eks:DescribeCluster",
                   "elasticfilesystem:DescribeAccessPoints", "elasticfilesystem:DescribeFileSystems",
                   "elasticfilesystem:DescribeMountTargetSecurityGroups", "elasticfilesystem:DescribeMountTargets",
                   "elasticfilesystem:DescribeReplicationConfigurations"]
                Resource: "*"
        - !If
          - EfsModeIsEnforce
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                # A condition here would read the access point's own tags, and most have none.
                - Effect: Allow
                  Action: elasticfilesystem:DeleteAccessPoint
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:access-point/*
                    - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:access-point/*
                - !If
                  - EfsClustersIsOff
                  - Effect: Allow
                    Action: elasticfilesystem:DeleteMountTarget
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    Condition:
                      "Null":
                        aws:ResourceTag/sexton:owned-by: "false"
                  - !Ref AWS::NoValue
                - !If
                  - EfsClustersIsNotOff
                  - Effect: Allow
                    Action: elasticfilesystem:DeleteMountTarget
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                  - !Ref AWS::NoValue
                # EFS asks for it with DeleteMountTarget.
                - Effect: Allow
                  Action: ec2:DeleteNetworkInterface
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-interface/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                - !If
                  - EfsClustersIsOff
                  - Effect: Allow
                    Action: elasticfilesystem:DeleteFileSystem
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    Condition:
                      StringEqualsIgnoreCase:
                        aws:ResourceTag/sexton:delete-data: "true"
                      "Null":
                        aws:ResourceTag/sexton:owned-by: "false"
                  - !Ref AWS::NoValue
                - !If
                  - EfsClustersIsDependents
                  - Effect: Allow
                    Action: elasticfilesystem:DeleteFileSystem
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    Condition:
                      StringEqualsIgnoreCase:
                        aws:ResourceTag/sexton:delete-data: "true"
                  - !Ref AWS::NoValue
                - !If
                  - EfsClustersIsAll
                  - Effect: Allow
                    Action: elasticfilesystem:DeleteFileSystem
                    Resource: !If
                      - HasRegions
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
                      - !Sub arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                  - !Ref AWS::NoValue
                - Effect: Deny
                  Action: ["elasticfilesystem:DeleteFileSystem", "elasticfilesystem:DeleteMountTarget"]
                  Resource: "*"
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:keep: "false"
          - !Ref AWS::NoValue

  ClearEfsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ClearEfsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1820
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ClearEfsDeadLetters.Arn, maxReceiveCount: 16}

  ClearEfsDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  ClearEfsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref ClearEfsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearEfsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearEfsRule.Arn
                  - !If [IsHub, !GetAtt ClearEfsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearEfsSweep.Arn

  ClearEfsDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    DependsOn: ClearEfsQueuePolicy
    Properties:
      Queues: [!Ref ClearEfsDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearEfsDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearEfsRule.Arn
                  - !If [IsHub, !GetAtt ClearEfsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearEfsSweep.Arn

  ClearEfsRule:
    Type: AWS::Events::Rule
    Properties:
      State: !If [EfsModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearEfsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearEfsDeadLetters.Arn}

  ClearEfsHubRule:
    Type: AWS::Events::Rule
    Condition: IsHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [EfsModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearEfsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearEfsDeadLetters.Arn}

  ClearEfsSweep:
    Type: AWS::Events::Rule
    Properties:
      State: !If [EfsModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(13 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt ClearEfsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearEfsDeadLetters.Arn}

  ClearEfsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: ClearEfs gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearEfsDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearEfsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: ClearEfs crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref ClearEfs}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref ClearEfs}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  ClearEfsStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: ClearEfs is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearEfsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearEfsCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: EfsModeIsEnforce
    Properties:
      AlarmDescription: ClearEfs reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref ClearEfs}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Roster ----

  RecordInstance:
    Type: AWS::Serverless::Function
    Condition: HasRecordInstance
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Writes down each instance's names and addresses, and announces its end.
      CodeUri: .
      Role: !GetAtt RecordInstanceRole.Arn
      MemorySize: 512
      Timeout: 120
      LoggingConfig: {LogGroup: !Ref RecordInstanceLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt RecordInstanceDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref RecordInstanceQueue
          SEXTON_DLQ_URL: !Ref RecordInstanceDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_ROSTER_GRACE: !Ref RosterGrace
          SEXTON_DIRECTORY_SECRET: !Ref DirectorySecret
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: true
            Queue: !GetAtt RecordInstanceQueue.Arn
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 2
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  RecordInstanceRole:
    Type: AWS::IAM::Role
    Condition: HasRecordInstance
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt RecordInstanceQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt RecordInstanceDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt RecordInstanceLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-RecordInstance
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["ec2:DescribeInstances", "ssm:DescribeInstanceInformation", "ssm:GetInventory"]
                Resource: "*"

  RecordInstanceLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasRecordInstance
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RecordInstanceQueue:
    Type: AWS::SQS::Queue
    Condition: HasRecordInstance
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 722
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RecordInstanceDeadLetters.Arn, maxReceiveCount: 16}

  RecordInstanceDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasRecordInstance
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  RecordInstanceQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasRecordInstance
    Properties:
      Queues: [!Ref RecordInstanceQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt RecordInstanceQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt RecordInstanceRule.Arn
                  - !If [RecordInstanceInHub, !GetAtt RecordInstanceHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt RecordInstanceRule2.Arn
                  - !If [RecordInstanceInHub, !GetAtt RecordInstanceHubRule2.Arn, !Ref AWS::NoValue]
                  - !GetAtt RecordInstanceSweep.Arn

  RecordInstanceDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasRecordInstance
    DependsOn: RecordInstanceQueuePolicy
    Properties:
      Queues: [!Ref RecordInstanceDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt RecordInstanceDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt RecordInstanceRule.Arn
                  - !If [RecordInstanceInHub, !GetAtt RecordInstanceHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt RecordInstanceRule2.Arn
                  - !If [RecordInstanceInHub, !GetAtt RecordInstanceHubRule2.Arn, !Ref AWS::NoValue]
                  - !GetAtt RecordInstanceSweep.Arn

  RecordInstanceRule:
    Type: AWS::Events::Rule
    Condition: HasRecordInstance
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [running, terminated]
      Targets:
        - Id: work
          Arn: !GetAtt RecordInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RecordInstanceDeadLetters.Arn}

  RecordInstanceHubRule:
    Type: AWS::Events::Rule
    Condition: RecordInstanceInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [running, terminated]
      Targets:
        - Id: work
          Arn: !GetAtt RecordInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RecordInstanceDeadLetters.Arn}

  RecordInstanceRule2:
    Type: AWS::Events::Rule
    Condition: HasRecordInstance
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          changed-tag-keys: [Name, 'sexton:chef-node']
          resource-type: [instance]
          service: [ec2]
      Targets:
        - Id: work
          Arn: !GetAtt RecordInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RecordInstanceDeadLetters.Arn}

  RecordInstanceHubRule2:
    Type: AWS::Events::Rule
    Condition: RecordInstanceInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          changed-tag-keys: [Name, 'sexton:chef-node']
          resource-type: [instance]
          service: [ec2]
      Targets:
        - Id: work
          Arn: !GetAtt RecordInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RecordInstanceDeadLetters.Arn}

  RecordInstanceSweep:
    Type: AWS::Events::Rule
    Condition: HasRecordInstance
    Properties:
      State: ENABLED
      ScheduleExpression: !If [SweepsHourly, "cron(17 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt RecordInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RecordInstanceDeadLetters.Arn}

  RecordInstanceDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRecordInstance
    Properties:
      AlarmDescription: RecordInstance gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt RecordInstanceDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  RecordInstanceFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRecordInstance
    Properties:
      AlarmDescription: RecordInstance crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref RecordInstance}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref RecordInstance}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  RecordInstanceStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRecordInstance
    Properties:
      AlarmDescription: RecordInstance is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt RecordInstanceQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- DNS ----

  ClearDns:
    Type: AWS::Serverless::Function
    Condition: HasDnsZones
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Removes the addresses of terminated instances from Route 53 zones.
      CodeUri: .
      Role: !GetAtt ClearDnsRole.Arn
      MemorySize: 512
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref ClearDnsLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt ClearDnsDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref ClearDnsQueue
          SEXTON_DLQ_URL: !Ref ClearDnsDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref DnsMode
          SEXTON_DNS_ZONES: !Ref DnsZones
          SEXTON_DNS_KEEP: !Ref DnsKeep
          SEXTON_DNS_GRACE: !Ref DnsGrace
          SEXTON_DNS_PER_HOUR: !Ref DnsPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [DnsModeIsNotOff, true, false]
            Queue: !GetAtt ClearDnsQueue.Arn
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 20
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ClearDnsRole:
    Type: AWS::IAM::Role
    Condition: HasDnsZones
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt ClearDnsQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ClearDnsDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ClearDnsLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-ClearDns
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeAddressTransfers", "ec2:DescribeAddresses", "ec2:DescribeNetworkInterfaces",
                   "ec2:DescribeVpcs", "ec2:DescribeRouteTables", "ec2:DescribeTransitGatewayVpcAttachments",
                   "ec2:DescribeVpcAttribute", "ec2:DescribeVpcPeeringConnections", "ram:GetResourceShares",
                   "route53profiles:ListProfileAssociations", "route53resolver:ListResolverRuleAssociations",
                   "ec2:DescribeInstances", "route53:GetHostedZone", "route53:ListResourceRecordSets",
                   "route53:GetHealthCheck", "route53:GetHealthCheckStatus"]
                Resource: "*"
        - !If
          - ClearDnsEnforces
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: route53:ChangeResourceRecordSets
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:route53:::hostedzone/${Names}
                      - Names: !Join [",arn:*:route53:::hostedzone/", !Split [",", !Join [",", !Split [":", !Join ["", !Split ["/hostedzone/", !Ref DnsZones]]]]]]
          - !Ref AWS::NoValue

  ClearDnsLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasDnsZones
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ClearDnsQueue:
    Type: AWS::SQS::Queue
    Condition: HasDnsZones
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1820
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ClearDnsDeadLetters.Arn, maxReceiveCount: 16}

  ClearDnsDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasDnsZones
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  ClearDnsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDnsZones
    Properties:
      Queues: [!Ref ClearDnsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearDnsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearDnsRule.Arn
                  - !If [ClearDnsInHub, !GetAtt ClearDnsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearDnsSweep.Arn

  ClearDnsDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDnsZones
    DependsOn: ClearDnsQueuePolicy
    Properties:
      Queues: [!Ref ClearDnsDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearDnsDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearDnsRule.Arn
                  - !If [ClearDnsInHub, !GetAtt ClearDnsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearDnsSweep.Arn

  ClearDnsRule:
    Type: AWS::Events::Rule
    Condition: HasDnsZones
    Properties:
      State: !If [DnsModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearDnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearDnsDeadLetters.Arn}

  ClearDnsHubRule:
    Type: AWS::Events::Rule
    Condition: ClearDnsInHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [DnsModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearDnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearDnsDeadLetters.Arn}

  ClearDnsSweep:
    Type: AWS::Events::Rule
    Condition: HasDnsZones
    Properties:
      State: !If [DnsModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(21 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt ClearDnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearDnsDeadLetters.Arn}

  ClearDnsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDnsZones
    Properties:
      AlarmDescription: ClearDns gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearDnsDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearDnsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDnsZones
    Properties:
      AlarmDescription: ClearDns crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref ClearDns}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref ClearDns}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  ClearDnsStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDnsZones
    Properties:
      AlarmDescription: ClearDns is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearDnsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearDnsCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ClearDnsEnforces
    Properties:
      AlarmDescription: ClearDns reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref ClearDns}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Alarms ----

  ClearAlarms:
    Type: AWS::Serverless::Function
    Condition: AlarmsModeIsNotOff
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Deletes the CloudWatch alarms of terminated instances.
      CodeUri: .
      Role: !GetAtt ClearAlarmsRole.Arn
      MemorySize: 512
      Timeout: 600
      LoggingConfig: {LogGroup: !Ref ClearAlarmsLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt ClearAlarmsDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref ClearAlarmsQueue
          SEXTON_DLQ_URL: !Ref ClearAlarmsDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref AlarmsMode
          SEXTON_ALARMS_GRACE: !Ref AlarmsGrace
          SEXTON_ALARMS_PER_HOUR: !Ref AlarmsPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: true
            Queue: !GetAtt ClearAlarmsQueue.Arn
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 20
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ClearAlarmsRole:
    Type: AWS::IAM::Role
    Condition: AlarmsModeIsNotOff
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt ClearAlarmsQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ClearAlarmsDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ClearAlarmsLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-ClearAlarms
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudformation:DescribeStackResources", "cloudwatch:DescribeAlarms",
                   "cloudwatch:GetMetricData", "cloudwatch:ListTagsForResource", "ec2:DescribeInstances",
                   "route53:ListHealthChecks"]
                Resource: "*"
        - !If
          - AlarmsModeIsEnforce
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: cloudwatch:DeleteAlarms
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:cloudwatch:*:${AWS::AccountId}:alarm:*
                    - !Sub arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:*
                - Effect: Deny
                  Action: cloudwatch:DeleteAlarms
                  Resource: "*"
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:keep: "false"
          - !Ref AWS::NoValue

  ClearAlarmsLogs:
    Type: AWS::Logs::LogGroup
    Condition: AlarmsModeIsNotOff
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ClearAlarmsQueue:
    Type: AWS::SQS::Queue
    Condition: AlarmsModeIsNotOff
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 3620
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ClearAlarmsDeadLetters.Arn, maxReceiveCount: 16}

  ClearAlarmsDeadLetters:
    Type: AWS::SQS::Queue
    Condition: AlarmsModeIsNotOff
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  ClearAlarmsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: AlarmsModeIsNotOff
    Properties:
      Queues: [!Ref ClearAlarmsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearAlarmsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearAlarmsRule.Arn
                  - !If [ClearAlarmsInHub, !GetAtt ClearAlarmsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearAlarmsSweep.Arn

  ClearAlarmsDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: AlarmsModeIsNotOff
    DependsOn: ClearAlarmsQueuePolicy
    Properties:
      Queues: [!Ref ClearAlarmsDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearAlarmsDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearAlarmsRule.Arn
                  - !If [ClearAlarmsInHub, !GetAtt ClearAlarmsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearAlarmsSweep.Arn

  ClearAlarmsRule:
    Type: AWS::Events::Rule
    Condition: AlarmsModeIsNotOff
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAlarmsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAlarmsDeadLetters.Arn}

  ClearAlarmsHubRule:
    Type: AWS::Events::Rule
    Condition: ClearAlarmsInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAlarmsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAlarmsDeadLetters.Arn}

  ClearAlarmsSweep:
    Type: AWS::Events::Rule
    Condition: AlarmsModeIsNotOff
    Properties:
      State: ENABLED
      ScheduleExpression: !If [SweepsHourly, "cron(25 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAlarmsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAlarmsDeadLetters.Arn}

  ClearAlarmsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsModeIsNotOff
    Properties:
      AlarmDescription: ClearAlarms gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearAlarmsDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearAlarmsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsModeIsNotOff
    Properties:
      AlarmDescription: ClearAlarms crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref ClearAlarms}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref ClearAlarms}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  ClearAlarmsStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsModeIsNotOff
    Properties:
      AlarmDescription: ClearAlarms is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearAlarmsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearAlarmsCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsModeIsEnforce
    Properties:
      AlarmDescription: ClearAlarms reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref ClearAlarms}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Consul ----

  DeregisterConsul:
    Type: AWS::Serverless::Function
    Condition: HasConsulSecret
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Removes the Consul nodes of terminated instances.
      CodeUri: .
      Role: !GetAtt DeregisterConsulRole.Arn
      MemorySize: 1024
      Timeout: 120
      LoggingConfig: {LogGroup: !Ref DeregisterConsulLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeregisterConsulDeadLetters.Arn}
      VpcConfig: !If
        - DeregisterConsulInVpc
        - SubnetIds: !Split [",", !Ref ConsulSubnets]
          SecurityGroupIds: !Split [",", !Ref ConsulSecurityGroups]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref DeregisterConsulQueue
          SEXTON_DLQ_URL: !Ref DeregisterConsulDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref ConsulMode
          SEXTON_CONSUL_SECRET: !Ref ConsulSecret
          SEXTON_CONSUL_GRACE: !Ref ConsulGrace
          SEXTON_CONSUL_PER_HOUR: !Ref ConsulPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [ConsulModeIsNotOff, true, false]
            Queue: !GetAtt DeregisterConsulQueue.Arn
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 5
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DeregisterConsulRole:
    Type: AWS::IAM::Role
    Condition: HasConsulSecret
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt DeregisterConsulQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeregisterConsulDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DeregisterConsulLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-DeregisterConsul
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeAddressTransfers", "ec2:DescribeAddresses", "ec2:DescribeNetworkInterfaces",
                   "ec2:DescribeVpcs", "ec2:DescribeInstances"]
                Resource: "*"
              # A secret's full ARN ends in six random characters, which a name or a partial ARN leaves out.
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If
                  - ConsulSecretIsArn
                  - [!Ref ConsulSecret, !Sub "${ConsulSecret}-??????"]
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${ConsulSecret}-??????
              - !If
                - HasConsulSecretKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref ConsulSecretKey
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue
        # Lambda itself makes these calls, to attach the function to the subnets.
        - !If
          - DeregisterConsulInVpc
          - PolicyName: vpc
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
          - !Ref AWS::NoValue

  DeregisterConsulLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasConsulSecret
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeregisterConsulQueue:
    Type: AWS::SQS::Queue
    Condition: HasConsulSecret
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 725
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeregisterConsulDeadLetters.Arn, maxReceiveCount: 16}

  DeregisterConsulDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasConsulSecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  DeregisterConsulQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasConsulSecret
    Properties:
      Queues: [!Ref DeregisterConsulQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterConsulQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterConsulRule.Arn
                  - !If [DeregisterConsulInHub, !GetAtt DeregisterConsulHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterConsulSweep.Arn

  DeregisterConsulDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasConsulSecret
    DependsOn: DeregisterConsulQueuePolicy
    Properties:
      Queues: [!Ref DeregisterConsulDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterConsulDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterConsulRule.Arn
                  - !If [DeregisterConsulInHub, !GetAtt DeregisterConsulHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterConsulSweep.Arn

  DeregisterConsulRule:
    Type: AWS::Events::Rule
    Condition: HasConsulSecret
    Properties:
      State: !If [ConsulModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterConsulQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterConsulDeadLetters.Arn}

  DeregisterConsulHubRule:
    Type: AWS::Events::Rule
    Condition: DeregisterConsulInHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [ConsulModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterConsulQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterConsulDeadLetters.Arn}

  DeregisterConsulSweep:
    Type: AWS::Events::Rule
    Condition: HasConsulSecret
    Properties:
      State: !If [ConsulModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(29 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterConsulQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterConsulDeadLetters.Arn}

  DeregisterConsulDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasConsulSecret
    Properties:
      AlarmDescription: DeregisterConsul gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterConsulDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterConsulFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasConsulSecret
    Properties:
      AlarmDescription: DeregisterConsul crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterConsul}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterConsul}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  DeregisterConsulStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasConsulSecret
    Properties:
      AlarmDescription: DeregisterConsul is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterConsulQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterConsulCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: DeregisterConsulEnforces
    Properties:
      AlarmDescription: DeregisterConsul reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref DeregisterConsul}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Puppet ----

  DeregisterPuppet:
    Type: AWS::Serverless::Function
    Condition: HasPuppetSecret
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Revokes the Puppet certificates of terminated instances, and deactivates their nodes in PuppetDB.
      CodeUri: .
      Role: !GetAtt DeregisterPuppetRole.Arn
      MemorySize: 512
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref DeregisterPuppetLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeregisterPuppetDeadLetters.Arn}
      VpcConfig: !If
        - DeregisterPuppetInVpc
        - SubnetIds: !Split [",", !Ref PuppetSubnets]
          SecurityGroupIds: !Split [",", !Ref PuppetSecurityGroups]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref DeregisterPuppetQueue
          SEXTON_DLQ_URL: !Ref DeregisterPuppetDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref PuppetMode
          SEXTON_PUPPET_SECRET: !Ref PuppetSecret
          SEXTON_PUPPET_GRACE: !Ref PuppetGrace
          SEXTON_PUPPET_PER_HOUR: !Ref PuppetPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [PuppetModeIsNotOff, true, false]
            Queue: !GetAtt DeregisterPuppetQueue.Arn
            BatchSize: 50
            MaximumBatchingWindowInSeconds: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DeregisterPuppetRole:
    Type: AWS::IAM::Role
    Condition: HasPuppetSecret
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt DeregisterPuppetQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeregisterPuppetDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DeregisterPuppetLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-DeregisterPuppet
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudtrail:LookupEvents", "ec2:DescribeImageAttribute", "ec2:DescribeImages",
                   "ec2:DescribeInstances", "ec2:DescribeRegions", "ec2:DescribeSnapshotAttribute",
                   "ec2:DescribeSnapshots", "ec2:DescribeVolumes"]
                Resource: "*"
              # A secret's full ARN ends in six random characters, which a name or a partial ARN leaves out.
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If
                  - PuppetSecretIsArn
                  - [!Ref PuppetSecret, !Sub "${PuppetSecret}-??????"]
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${PuppetSecret}-??????
              - !If
                - HasPuppetSecretKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref PuppetSecretKey
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue
        # Lambda itself makes these calls, to attach the function to the subnets.
        - !If
          - DeregisterPuppetInVpc
          - PolicyName: vpc
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
          - !Ref AWS::NoValue

  DeregisterPuppetLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasPuppetSecret
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeregisterPuppetQueue:
    Type: AWS::SQS::Queue
    Condition: HasPuppetSecret
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1810
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeregisterPuppetDeadLetters.Arn, maxReceiveCount: 16}

  DeregisterPuppetDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasPuppetSecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  DeregisterPuppetQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasPuppetSecret
    Properties:
      Queues: [!Ref DeregisterPuppetQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterPuppetQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterPuppetRule.Arn
                  - !If [DeregisterPuppetInHub, !GetAtt DeregisterPuppetHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterPuppetSweep.Arn

  DeregisterPuppetDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasPuppetSecret
    DependsOn: DeregisterPuppetQueuePolicy
    Properties:
      Queues: [!Ref DeregisterPuppetDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterPuppetDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterPuppetRule.Arn
                  - !If [DeregisterPuppetInHub, !GetAtt DeregisterPuppetHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterPuppetSweep.Arn

  DeregisterPuppetRule:
    Type: AWS::Events::Rule
    Condition: HasPuppetSecret
    Properties:
      State: !If [PuppetModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterPuppetQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterPuppetDeadLetters.Arn}

  DeregisterPuppetHubRule:
    Type: AWS::Events::Rule
    Condition: DeregisterPuppetInHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [PuppetModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterPuppetQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterPuppetDeadLetters.Arn}

  DeregisterPuppetSweep:
    Type: AWS::Events::Rule
    Condition: HasPuppetSecret
    Properties:
      State: !If [PuppetModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(33 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterPuppetQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterPuppetDeadLetters.Arn}

  DeregisterPuppetDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPuppetSecret
    Properties:
      AlarmDescription: DeregisterPuppet gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterPuppetDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterPuppetFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPuppetSecret
    Properties:
      AlarmDescription: DeregisterPuppet crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterPuppet}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterPuppet}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  DeregisterPuppetStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPuppetSecret
    Properties:
      AlarmDescription: DeregisterPuppet is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterPuppetQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterPuppetCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: DeregisterPuppetEnforces
    Properties:
      AlarmDescription: DeregisterPuppet reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref DeregisterPuppet}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Active Directory ----

  DeregisterDirectory:
    Type: AWS::Serverless::Function
    Condition: HasDirectorySecret
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Disables the computer accounts of terminated instances in Active Directory, and deletes them much later.
      CodeUri: .
      Role: !GetAtt DeregisterDirectoryRole.Arn
      MemorySize: 512
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref DeregisterDirectoryLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeregisterDirectoryDeadLetters.Arn}
      VpcConfig: !If
        - DeregisterDirectoryInVpc
        - SubnetIds: !Split [",", !Ref DirectorySubnets]
          SecurityGroupIds: !Split [",", !Ref DirectorySecurityGroups]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref DeregisterDirectoryQueue
          SEXTON_DLQ_URL: !Ref DeregisterDirectoryDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref DirectoryMode
          SEXTON_DIRECTORY_SECRET: !Ref DirectorySecret
          SEXTON_DIRECTORY_GRACE: !Ref DirectoryGrace
          SEXTON_DIRECTORY_DELETE_AFTER: !Ref DirectoryDeleteAfter
          SEXTON_DIRECTORY_KEEP: !Ref DirectoryKeep
          SEXTON_DIRECTORY_PER_HOUR: !Ref DirectoryPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: !If [DirectoryModeIsNotOff, true, false]
            Queue: !GetAtt DeregisterDirectoryQueue.Arn
            BatchSize: 50
            MaximumBatchingWindowInSeconds: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DeregisterDirectoryRole:
    Type: AWS::IAM::Role
    Condition: HasDirectorySecret
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt DeregisterDirectoryQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeregisterDirectoryDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DeregisterDirectoryLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-DeregisterDirectory
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudtrail:LookupEvents", "ec2:DescribeImageAttribute", "ec2:DescribeImages",
                   "ec2:DescribeInstances", "ec2:DescribeRegions", "ec2:DescribeSnapshotAttribute",
                   "ec2:DescribeSnapshots", "ec2:DescribeVolumes"]
                Resource: "*"
              - Effect: Allow
                Action: ssm:DescribeInstanceInformation
                Resource: "*"
              # A secret's full ARN ends in six random characters, which a name or a partial ARN leaves out.
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If
                  - DirectorySecretIsArn
                  - [!Ref DirectorySecret, !Sub "${DirectorySecret}-??????"]
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${DirectorySecret}-??????
              - !If
                - HasDirectorySecretKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref DirectorySecretKey
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue
        # Lambda itself makes these calls, to attach the function to the subnets.
        - !If
          - DeregisterDirectoryInVpc
          - PolicyName: vpc
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
          - !Ref AWS::NoValue

  DeregisterDirectoryLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasDirectorySecret
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeregisterDirectoryQueue:
    Type: AWS::SQS::Queue
    Condition: HasDirectorySecret
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1810
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeregisterDirectoryDeadLetters.Arn, maxReceiveCount: 16}

  DeregisterDirectoryDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasDirectorySecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  DeregisterDirectoryQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDirectorySecret
    Properties:
      Queues: [!Ref DeregisterDirectoryQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterDirectoryQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterDirectoryRule.Arn
                  - !If [DeregisterDirectoryInHub, !GetAtt DeregisterDirectoryHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterDirectorySweep.Arn

  DeregisterDirectoryDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDirectorySecret
    DependsOn: DeregisterDirectoryQueuePolicy
    Properties:
      Queues: [!Ref DeregisterDirectoryDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeregisterDirectoryDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DeregisterDirectoryRule.Arn
                  - !If [DeregisterDirectoryInHub, !GetAtt DeregisterDirectoryHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DeregisterDirectorySweep.Arn

  DeregisterDirectoryRule:
    Type: AWS::Events::Rule
    Condition: HasDirectorySecret
    Properties:
      State: !If [DirectoryModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterDirectoryQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterDirectoryDeadLetters.Arn}

  DeregisterDirectoryHubRule:
    Type: AWS::Events::Rule
    Condition: DeregisterDirectoryInHub
    Properties:
      EventBusName: !Ref HubBus
      State: !If [DirectoryModeIsNotOff, ENABLED, DISABLED]
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterDirectoryQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterDirectoryDeadLetters.Arn}

  DeregisterDirectorySweep:
    Type: AWS::Events::Rule
    Condition: HasDirectorySecret
    Properties:
      State: !If [DirectoryModeIsNotOff, ENABLED, DISABLED]
      ScheduleExpression: !If [SweepsHourly, "cron(37 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt DeregisterDirectoryQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeregisterDirectoryDeadLetters.Arn}

  DeregisterDirectoryDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDirectorySecret
    Properties:
      AlarmDescription: DeregisterDirectory gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterDirectoryDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterDirectoryFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDirectorySecret
    Properties:
      AlarmDescription: DeregisterDirectory crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterDirectory}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref DeregisterDirectory}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  DeregisterDirectoryStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDirectorySecret
    Properties:
      AlarmDescription: DeregisterDirectory is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DeregisterDirectoryQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DeregisterDirectoryCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: DeregisterDirectoryEnforces
    Properties:
      AlarmDescription: DeregisterDirectory reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref DeregisterDirectory}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Volumes and interfaces ----

  ClearAttachments:
    Type: AWS::Serverless::Function
    Condition: AttachmentsModeIsNotOff
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Deletes the marked volumes and network interfaces of terminated instances.
      CodeUri: .
      Role: !GetAtt ClearAttachmentsRole.Arn
      MemorySize: 256
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref ClearAttachmentsLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt ClearAttachmentsDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref ClearAttachmentsQueue
          SEXTON_DLQ_URL: !Ref ClearAttachmentsDeadLetters
          SEXTON_ROSTER: "on"
          SEXTON_MODE: !Ref AttachmentsMode
          SEXTON_ATTACHMENTS_GRACE: !Ref AttachmentsGrace
          SEXTON_ATTACHMENTS_SNAPSHOT_DAYS: !Ref AttachmentsSnapshotDays
          SEXTON_ATTACHMENTS_PER_HOUR: !Ref AttachmentsPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: true
            Queue: !GetAtt ClearAttachmentsQueue.Arn
            BatchSize: 100
            MaximumBatchingWindowInSeconds: 20
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ClearAttachmentsRole:
    Type: AWS::IAM::Role
    Condition: AttachmentsModeIsNotOff
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt ClearAttachmentsQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ClearAttachmentsDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ClearAttachmentsLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-ClearAttachments
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeLaunchConfigurations",
                   "cloudtrail:LookupEvents", "cloudwatch:GetMetricData", "ec2:DescribeFleets",
                   "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeLaunchTemplateVersions",
                   "ec2:DescribeLaunchTemplates", "ec2:DescribeNetworkInterfaces", "ec2:DescribeRouteTables",
                   "ec2:DescribeSnapshotAttribute", "ec2:DescribeSnapshots", "ec2:DescribeSpotFleetRequests",
                   "ec2:DescribeSpotInstanceRequests", "ec2:DescribeVolumes"]
                Resource: "*"
        - !If
          - AttachmentsModeIsEnforce
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: ["ec2:CreateSnapshot", "ec2:DeleteNetworkInterface", "ec2:DeleteVolume"]
                  Resource: "*"
                  Condition:
                    StringEqualsIgnoreCase:
                      aws:ResourceTag/sexton:with-instance: "true"
                # EC2 asks for it on the new snapshot, as well as on the volume.
                - Effect: Allow
                  Action: ec2:CreateSnapshot
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*
                - Effect: Allow
                  Action: ec2:CreateTags
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*
                  Condition:
                    StringEquals:
                      ec2:CreateAction: CreateSnapshot
                - Effect: Allow
                  Action: ec2:DeleteSnapshot
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:snapshot-of: "false"
                - Effect: Deny
                  Action: ["ec2:DeleteNetworkInterface", "ec2:DeleteSnapshot", "ec2:DeleteVolume"]
                  Resource: "*"
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:keep: "false"
          - !Ref AWS::NoValue

  ClearAttachmentsLogs:
    Type: AWS::Logs::LogGroup
    Condition: AttachmentsModeIsNotOff
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ClearAttachmentsQueue:
    Type: AWS::SQS::Queue
    Condition: AttachmentsModeIsNotOff
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1820
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ClearAttachmentsDeadLetters.Arn, maxReceiveCount: 16}

  ClearAttachmentsDeadLetters:
    Type: AWS::SQS::Queue
    Condition: AttachmentsModeIsNotOff
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  ClearAttachmentsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: AttachmentsModeIsNotOff
    Properties:
      Queues: [!Ref ClearAttachmentsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearAttachmentsQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearAttachmentsRule.Arn
                  - !If [ClearAttachmentsInHub, !GetAtt ClearAttachmentsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearAttachmentsSweep.Arn

  ClearAttachmentsDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: AttachmentsModeIsNotOff
    DependsOn: ClearAttachmentsQueuePolicy
    Properties:
      Queues: [!Ref ClearAttachmentsDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ClearAttachmentsDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ClearAttachmentsRule.Arn
                  - !If [ClearAttachmentsInHub, !GetAtt ClearAttachmentsHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt ClearAttachmentsSweep.Arn

  ClearAttachmentsRule:
    Type: AWS::Events::Rule
    Condition: AttachmentsModeIsNotOff
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAttachmentsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAttachmentsDeadLetters.Arn}

  ClearAttachmentsHubRule:
    Type: AWS::Events::Rule
    Condition: ClearAttachmentsInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [terminated]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAttachmentsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAttachmentsDeadLetters.Arn}

  ClearAttachmentsSweep:
    Type: AWS::Events::Rule
    Condition: AttachmentsModeIsNotOff
    Properties:
      State: ENABLED
      ScheduleExpression: !If [SweepsHourly, "cron(41 * * * ? *)", !Ref SweepSchedule]
      Targets:
        - Id: work
          Arn: !GetAtt ClearAttachmentsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt ClearAttachmentsDeadLetters.Arn}

  ClearAttachmentsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AttachmentsModeIsNotOff
    Properties:
      AlarmDescription: ClearAttachments gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearAttachmentsDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearAttachmentsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AttachmentsModeIsNotOff
    Properties:
      AlarmDescription: ClearAttachments crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref ClearAttachments}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref ClearAttachments}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  ClearAttachmentsStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AttachmentsModeIsNotOff
    Properties:
      AlarmDescription: ClearAttachments is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt ClearAttachmentsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  ClearAttachmentsCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AttachmentsModeIsEnforce
    Properties:
      AlarmDescription: ClearAttachments reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref ClearAttachments}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # ---- Drain ----

  DrainInstance:
    Type: AWS::Serverless::Function
    Condition: HasDrainDocuments
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Runs Systems Manager documents on an instance that AWS is about to terminate.
      CodeUri: .
      Role: !GetAtt DrainInstanceRole.Arn
      MemorySize: 256
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref DrainInstanceLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DrainInstanceDeadLetters.Arn}
      Environment:
        Variables:
          SEXTON_QUEUE_URL: !Ref DrainInstanceQueue
          SEXTON_DLQ_URL: !Ref DrainInstanceDeadLetters
          SEXTON_ROSTER: !If [HasRecordInstance, "on", "off"]
          SEXTON_MODE: !Ref DrainMode
          SEXTON_DRAIN_DOCUMENTS: !Ref DrainDocuments
          SEXTON_DRAIN_HOOK: !Ref DrainHook
          SEXTON_DRAIN_TIMEOUT: !Ref DrainTimeout
          SEXTON_DRAIN_RETAIN_PER_HOUR: !Ref DrainRetainPerHour
      Events:
        Work:
          Type: SQS
          Properties:
            Enabled: true
            Queue: !GetAtt DrainInstanceQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DrainInstanceRole:
    Type: AWS::IAM::Role
    Condition: HasDrainDocuments
    Properties:
      PermissionsBoundary: !If [HasPermissionsBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource: !GetAtt DrainInstanceQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DrainInstanceDeadLetters.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: sexton
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DrainInstanceLogs.Arn
              - Effect: Allow
                Action: ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
                Resource: "*"
        - !If
          - HasAccounts
          - PolicyName: members
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource:
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}-DrainInstance
                  Condition:
                    StringEquals: !If
                      - AsksOrganizations
                      - aws:ResourceOrgID: !Ref OrganizationId
                      - aws:ResourceAccount: !Split [",", !Ref Accounts]
                - !If
                  - AsksOrganizations
                  - {Effect: Allow, Action: "organizations:ListAccounts", Resource: "*"}
                  - !Ref AWS::NoValue
                - !If
                  - NamesUnits
                  - Effect: Allow
                    Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                    Resource: "*"
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - !If
          - HasRegions
          - PolicyName: regions
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
          - !Ref AWS::NoValue
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeInstances", "ec2:DescribeSpotInstanceRequests", "ssm:DescribeInstanceInformation",
                   "ssm:ListCommandInvocations"]
                Resource: "*"
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeAutoScalingInstances",
                   "autoscaling:DescribeLifecycleHooks", "autoscaling:DescribeScalingActivities"]
                Resource: "*"
              # A hook that is not answered holds its instance, so every mode may answer.
              - Effect: Allow
                Action: ["autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"]
                Resource: !If
                  - HasRegions
                  - !Sub arn:${AWS::Partition}:autoscaling:*:${AWS::AccountId}:autoScalingGroup:*
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*
        - !If
          - DrainInstanceEnforces
          - PolicyName: enforce
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                # A command needs both its document and its instance to be allowed.
                - Effect: Allow
                  Action: ssm:SendCommand
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:ssm:*:*:document/${Names}
                      - Names: !Join [",arn:*:ssm:*:*:document/", !Split [",", !Ref DrainDocuments]]
                  Condition:
                    StringEquals:
                      aws:ResourceAccount: !Ref AWS::AccountId
                - Effect: Allow
                  Action: ssm:SendCommand
                  Resource: !If
                    - HasRegions
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                    - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:drain: "false"
                - Effect: Deny
                  Action: ssm:SendCommand
                  Resource: "*"
                  Condition:
                    "Null":
                      aws:ResourceTag/sexton:keep: "false"
                # IAM cannot narrow this to Sexton's own commands.
                - Effect: Allow
                  Action: ssm:CancelCommand
                  Resource: "*"
          - !Ref AWS::NoValue

  DrainInstanceLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasDrainDocuments
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DrainInstanceQueue:
    Type: AWS::SQS::Queue
    Condition: HasDrainDocuments
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 604800 # 7 days
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DrainInstanceDeadLetters.Arn, maxReceiveCount: 16}

  DrainInstanceDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasDrainDocuments
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  DrainInstanceQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDrainDocuments
    Properties:
      Queues: [!Ref DrainInstanceQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DrainInstanceQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DrainInstanceRule.Arn
                  - !If [DrainInstanceInHub, !GetAtt DrainInstanceHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DrainInstanceRule2.Arn
                  - !If [DrainInstanceInHub, !GetAtt DrainInstanceHubRule2.Arn, !Ref AWS::NoValue]
                  - !GetAtt DrainInstanceSweep.Arn

  DrainInstanceDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasDrainDocuments
    DependsOn: DrainInstanceQueuePolicy
    Properties:
      Queues: [!Ref DrainInstanceDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DrainInstanceDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt DrainInstanceRule.Arn
                  - !If [DrainInstanceInHub, !GetAtt DrainInstanceHubRule.Arn, !Ref AWS::NoValue]
                  - !GetAtt DrainInstanceRule2.Arn
                  - !If [DrainInstanceInHub, !GetAtt DrainInstanceHubRule2.Arn, !Ref AWS::NoValue]
                  - !GetAtt DrainInstanceSweep.Arn

  DrainInstanceRule:
    Type: AWS::Events::Rule
    Condition: HasDrainDocuments
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action]
      Targets:
        - Id: work
          Arn: !GetAtt DrainInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DrainInstanceDeadLetters.Arn}

  DrainInstanceHubRule:
    Type: AWS::Events::Rule
    Condition: DrainInstanceInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action]
      Targets:
        - Id: work
          Arn: !GetAtt DrainInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DrainInstanceDeadLetters.Arn}

  DrainInstanceRule2:
    Type: AWS::Events::Rule
    Condition: HasDrainDocuments
    Properties:
      State: ENABLED
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning]
        detail:
          instance-action: [terminate]
      Targets:
        - Id: work
          Arn: !GetAtt DrainInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DrainInstanceDeadLetters.Arn}

  DrainInstanceHubRule2:
    Type: AWS::Events::Rule
    Condition: DrainInstanceInHub
    Properties:
      EventBusName: !Ref HubBus
      State: ENABLED
      EventPattern:
        account: !If [HasSkipAccounts, [{anything-but: !Split [",", !Ref SkipAccounts]}], !Ref AWS::NoValue]
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning]
        detail:
          instance-action: [terminate]
      Targets:
        - Id: work
          Arn: !GetAtt DrainInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DrainInstanceDeadLetters.Arn}

  DrainInstanceSweep:
    Type: AWS::Events::Rule
    Condition: HasDrainDocuments
    Properties:
      State: ENABLED
      ScheduleExpression: rate(5 minutes)
      Targets:
        - Id: work
          Arn: !GetAtt DrainInstanceQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt DrainInstanceDeadLetters.Arn}

  DrainInstanceDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDrainDocuments
    Properties:
      AlarmDescription: DrainInstance gave up on an event. Run `sexton dlq list`.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DrainInstanceDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DrainInstanceFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDrainDocuments
    Properties:
      AlarmDescription: DrainInstance crashed, or its sweep failed. Run `sexton doctor`.
      Metrics:
        - {Id: failures, Label: Crashes and failed sweeps, Expression: "FILL(crashes, 0) + FILL(sweeps, 0)"}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref DrainInstance}]
            Stat: Sum
            Period: 3600
        - Id: sweeps
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Sexton
              MetricName: SweepFailed
              Dimensions: [{Name: FunctionName, Value: !Ref DrainInstance}]
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  # SQS leaves messages received three times out of this age, so it shows only a queue that is not being read.
  DrainInstanceStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDrainDocuments
    Properties:
      AlarmDescription: DrainInstance is not reading its queue. Run `sexton doctor`.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DrainInstanceQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10800 # 3 hours
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

  DrainInstanceCapAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: DrainInstanceEnforces
    Properties:
      AlarmDescription: DrainInstance reached its hourly cap. Read `sexton history` before raising it.
      Namespace: Sexton
      MetricName: CapReached
      Dimensions: [{Name: FunctionName, Value: !Ref DrainInstance}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], []]

Outputs:
  Version:
    Description: The version of Sexton that was deployed. make sets it.
    Value: dev
  Ledger:
    Description: The table of decisions and Chef snapshots. It outlives the stack.
    Value: !Ref Ledger
  HubBus:
    Condition: IsHub
    Description: The bus to which the further scopes forward their events.
    Value: !GetAtt HubBus.Arn
  TerminateBuilder:
    Description: The function's name.
    Value: !Ref TerminateBuilder
  TerminateBuilderDeadLetters:
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref TerminateBuilderDeadLetters
  DeregisterChef:
    Condition: HasChefSecret
    Description: The function's name.
    Value: !Ref DeregisterChef
  DeregisterChefDeadLetters:
    Condition: HasChefSecret
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref DeregisterChefDeadLetters
  ClearEfs:
    Description: The function's name.
    Value: !Ref ClearEfs
  ClearEfsDeadLetters:
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref ClearEfsDeadLetters
  RecordInstance:
    Condition: HasRecordInstance
    Description: The function's name.
    Value: !Ref RecordInstance
  RecordInstanceDeadLetters:
    Condition: HasRecordInstance
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref RecordInstanceDeadLetters
  ClearDns:
    Condition: HasDnsZones
    Description: The function's name.
    Value: !Ref ClearDns
  ClearDnsDeadLetters:
    Condition: HasDnsZones
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref ClearDnsDeadLetters
  ClearAlarms:
    Condition: AlarmsModeIsNotOff
    Description: The function's name.
    Value: !Ref ClearAlarms
  ClearAlarmsDeadLetters:
    Condition: AlarmsModeIsNotOff
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref ClearAlarmsDeadLetters
  DeregisterConsul:
    Condition: HasConsulSecret
    Description: The function's name.
    Value: !Ref DeregisterConsul
  DeregisterConsulDeadLetters:
    Condition: HasConsulSecret
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref DeregisterConsulDeadLetters
  DeregisterPuppet:
    Condition: HasPuppetSecret
    Description: The function's name.
    Value: !Ref DeregisterPuppet
  DeregisterPuppetDeadLetters:
    Condition: HasPuppetSecret
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref DeregisterPuppetDeadLetters
  DeregisterDirectory:
    Condition: HasDirectorySecret
    Description: The function's name.
    Value: !Ref DeregisterDirectory
  DeregisterDirectoryDeadLetters:
    Condition: HasDirectorySecret
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref DeregisterDirectoryDeadLetters
  ClearAttachments:
    Condition: AttachmentsModeIsNotOff
    Description: The function's name.
    Value: !Ref ClearAttachments
  ClearAttachmentsDeadLetters:
    Condition: AttachmentsModeIsNotOff
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref ClearAttachmentsDeadLetters
  DrainInstance:
    Condition: HasDrainDocuments
    Description: The function's name.
    Value: !Ref DrainInstance
  DrainInstanceDeadLetters:
    Condition: HasDrainDocuments
    Description: Its dead-letter queue, which outlives the stack.
    Value: !Ref DrainInstanceDeadLetters
