# Written by `make generate` from the cleaners' specs and shared/engine/generate. Do not edit.
#
# Deploy it as a StackSet to every account and region of a hub, the hub's own among them: see docs/hub.md.
# It has no transform, so that a service-managed StackSet can run it, and is small enough to send inline.
AWSTemplateFormatVersion: "2010-09-09"
Description: Forwards this account's events to a Sexton hub, and lets the hub's functions work here.

Parameters:
  HubAccount:
    Type: String
    AllowedPattern: '^[0-9]{12}$'
    ConstraintDescription: must be a 12-digit account ID
    Description: The account of the hub's stack.
  HubRegion:
    Type: String
    AllowedPattern: '^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}$'
    ConstraintDescription: must be a region such as eu-west-1
    Description: The region of the hub's stack. Roles are global, so they are made in this region only.
  HubStack:
    Type: String
    Default: sexton
    # CloudFormation would shorten a longer one in the names of the hub's roles, which the trust policies match.
    AllowedPattern: '^[A-Za-z][A-Za-z0-9-]{0,24}$'
    ConstraintDescription: must be a stack's name, of 25 characters at most
    Description: The name of the hub's stack.
  Operators:
    Type: String
    Default: '*'
    AllowedPattern: '^[!-~]+$'
    ConstraintDescription: must be the end of an ARN, such as role/platform-*
    Description: >-
      Who in the hub's account may assume the Operator role, as the end of an ARN, such as role/platform-*.
      Their own policy must allow it too.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[A-Za-z0-9+=,.@_-][A-Za-z0-9+=,.@_/-]*$'
    ConstraintDescription: must be a policy's name, after its path if it has one, and not its ARN
    Description: The name of a policy in this account, to set as the permissions boundary of every role.
  MemberRole:
    Type: String
    Default: sexton
    AllowedPattern: '^[A-Za-z0-9_-]{1,40}$'
    ConstraintDescription: must be up to 40 letters, digits, hyphens and underscores
    Description: In another account a function assumes PREFIX-LogicalId, and the CLI PREFIX-Operator. This is PREFIX.
  BuilderMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, TerminateBuilder may read here. With enforce it may change things too.
  BuilderLeftovers:
    Type: String
    Default: "off"
    AllowedValues: ["off", "on"]
    Description: >-
      on lets the builders' sweep delete the key pairs, security groups and launch templates that a killed Packer build
      left, if they have sexton:builder=true.
  BuilderNames:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?(,(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?)*$'
    ConstraintDescription: must be names with no ? or backslash and no space beside a comma, none of them only *
    Description: >-
      Comma-separated Name tags that mark a builder besides sexton:builder=true, such as Packer Builder. * matches
      anything. The role may terminate every instance so named.
  ChefMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, DeregisterChef may read here.
  EfsMode:
    Type: String
    Default: dry-run
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, ClearEfs may read here. With enforce it may change things too.
  EfsClusters:
    Type: String
    Default: "off"
    AllowedValues: ["off", dependents, all]
    Description: >-
      Read kubernetes.io/cluster/NAME=owned as ownership. A cluster counts as gone only if its control plane was seen.
      This widens the role, because IAM cannot match a tag key by prefix. With dependents it may delete any mount
      target, and with all any file system, that sexton:keep does not protect.
  Roster:
    Type: String
    Default: "off"
    AllowedValues: ["off", "on"]
    Description: Unless it is off, RecordInstance may read here.
  DnsMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, ClearDns may read here. With enforce it may change things too.
  DnsZones:
    Type: String
    Default: ""
    AllowedPattern: '^$|^([0-9]{12}:)?(/hostedzone/)?Z[A-Z0-9]{1,31}(,([0-9]{12}:)?(/hostedzone/)?Z[A-Z0-9]{1,31})*$'
    MaxLength: 1800
    ConstraintDescription: must be zone IDs such as Z0123ABC or ACCOUNT:Z0123ABC, in 1800 characters at most. Share more between stacks
    Description: >-
      Comma-separated hosted zone IDs, with ACCOUNT:ID for a member's. IAM allows changes to these alone. At most 1800
      characters.
  AlarmsMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, ClearAlarms may read here. With enforce it may change things too.
  ConsulMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, DeregisterConsul may read here.
  PuppetMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, DeregisterPuppet may read here.
  DirectoryMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, DeregisterDirectory may read here.
  AttachmentsMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, ClearAttachments may read here. With enforce it may change things too.
  DrainMode:
    Type: String
    Default: "off"
    AllowedValues: ["off", dry-run, enforce]
    Description: Unless it is off, DrainInstance may read here. With enforce it may change things too.
  DrainDocuments:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[A-Za-z0-9_.-]{3,128}(,[A-Za-z0-9_.-]{3,128})*$'
    MaxLength: 1800
    ConstraintDescription: must be names of Systems Manager documents, separated by commas with no spaces, in 1800 characters at most. Share more between stacks
    Description: >-
      The account's own Systems Manager documents that sexton:drain may name, separated by commas. With none, nothing is
      drained. At most 1800 characters.

Rules:
  DnsModeNeedsDnsZones:
    RuleCondition: !Equals [!Ref DnsMode, enforce]
    Assertions:
      - Assert: !Not [!Equals [!Ref DnsZones, ""]]
        AssertDescription: DnsMode=enforce needs DnsZones.
  DrainModeNeedsDrainDocuments:
    RuleCondition: !Equals [!Ref DrainMode, enforce]
    Assertions:
      - Assert: !Not [!Equals [!Ref DrainDocuments, ""]]
        AssertDescription: DrainMode=enforce needs DrainDocuments.

Conditions:
  InOtherAccount: !Not [!Equals [!Ref AWS::AccountId, !Ref HubAccount]]
  InHubRegion: !Equals [!Ref AWS::Region, !Ref HubRegion]
  # The hub hears its own account and region directly. Forwarding from there would deliver each event twice.
  Forwards: !Or [!Condition InOtherAccount, !Not [!Condition InHubRegion]]
  # In its own account the hub works with its own roles.
  HasRoles: !And [!Condition InOtherAccount, !Condition InHubRegion]
  Bounded: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasTerminateBuilder: !And [!Condition HasRoles, !Not [!Equals [!Ref BuilderMode, "off"]]]
  BuilderLeftoversIsOn: !Equals [!Ref BuilderLeftovers, "on"]
  HasBuilderNames: !Not [!Equals [!Ref BuilderNames, ""]]
  TerminateBuilderEnforces: !And [!Condition HasRoles, !Equals [!Ref BuilderMode, enforce]]
  HasDeregisterChef: !And [!Condition HasRoles, !Not [!Equals [!Ref ChefMode, "off"]]]
  HasClearEfs: !And [!Condition HasRoles, !Not [!Equals [!Ref EfsMode, "off"]]]
  EfsClustersIsOff: !Equals [!Ref EfsClusters, "off"]
  EfsClustersIsNotOff: !Not [!Equals [!Ref EfsClusters, "off"]]
  EfsClustersIsDependents: !Equals [!Ref EfsClusters, dependents]
  EfsClustersIsAll: !Equals [!Ref EfsClusters, all]
  ClearEfsEnforces: !And [!Condition HasRoles, !Equals [!Ref EfsMode, enforce]]
  HasRecordInstance: !And [!Condition HasRoles, !Not [!Equals [!Ref Roster, "off"]]]
  HasClearDns: !And [!Condition HasRoles, !Not [!Equals [!Ref DnsMode, "off"]]]
  ClearDnsEnforces: !And [!Condition HasRoles, !Equals [!Ref DnsMode, enforce]]
  HasClearAlarms: !And [!Condition HasRoles, !Not [!Equals [!Ref AlarmsMode, "off"]]]
  ClearAlarmsEnforces: !And [!Condition HasRoles, !Equals [!Ref AlarmsMode, enforce]]
  HasDeregisterConsul: !And [!Condition HasRoles, !Not [!Equals [!Ref ConsulMode, "off"]]]
  HasDeregisterPuppet: !And [!Condition HasRoles, !Not [!Equals [!Ref PuppetMode, "off"]]]
  HasDeregisterDirectory: !And [!Condition HasRoles, !Not [!Equals [!Ref DirectoryMode, "off"]]]
  HasClearAttachments: !And [!Condition HasRoles, !Not [!Equals [!Ref AttachmentsMode, "off"]]]
  ClearAttachmentsEnforces: !And [!Condition HasRoles, !Equals [!Ref AttachmentsMode, enforce]]
  HasDrainInstance: !And [!Condition HasRoles, !Not [!Equals [!Ref DrainMode, "off"]]]
  DrainInstanceEnforces: !And [!Condition HasRoles, !Equals [!Ref DrainMode, enforce]]
  AlarmsModeIsEnforce: !Equals [!Ref AlarmsMode, enforce]
  AttachmentsModeIsNotOff: !Not [!Equals [!Ref AttachmentsMode, "off"]]
  DrainModeIsNotOff: !Not [!Equals [!Ref DrainMode, "off"]]

Resources:
  # One rule sends each event once, however many functions take it. The hub drops those that none wants.
  Forward:
    Type: AWS::Events::Rule
    Condition: Forwards
    Properties:
      Name: !Sub ${MemberRole}-Forward
      EventPattern:
        # Events that others have forwarded to this bus cannot make a second hop.
        account: [!Ref AWS::AccountId]
        region: [!Ref AWS::Region]
        $or:
          - source: [aws.ec2]
            detail-type: [EC2 AMI State Change]
            detail:
              State: [available, failed]
          - source: [aws.ec2]
            detail-type: [EC2 Instance State-change Notification]
            detail:
              state: [running, shutting-down, terminated]
          - source: [aws.tag]
            detail-type: [Tag Change on Resource]
            detail:
              changed-tag-keys: [Name, 'sexton:chef-node']
              resource-type: [instance]
              service: [ec2]
          - source: [aws.autoscaling]
            detail-type: [EC2 Instance-terminate Lifecycle Action]
          - source: [aws.ec2]
            detail-type: [EC2 Spot Instance Interruption Warning]
            detail:
              instance-action: [terminate]
      Targets:
        - Id: hub
          Arn: !Sub arn:${AWS::Partition}:events:${HubRegion}:${HubAccount}:event-bus/${HubStack}-hub
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt ForwardDeadLetters.Arn}

  # Each region has its own, with no fixed name, so that no region's stack waits for another's.
  ForwardRole:
    Type: AWS::IAM::Role
    Condition: Forwards
    Properties:
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${HubRegion}:${HubAccount}:event-bus/${HubStack}-hub

  # A rule's dead-letter queue must be in its own region. `sexton dlq` finds this one by its name.
  ForwardDeadLetters:
    Type: AWS::SQS::Queue
    Condition: Forwards
    Properties:
      QueueName: !Sub ${MemberRole}-ForwardDeadLetters
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  ForwardDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: Forwards
    Properties:
      Queues: [!Ref ForwardDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ForwardDeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !GetAtt Forward.Arn

  # The trust policies name the hub's roles in a condition. As principals they would break when one is made again.
  # The hub counts that queue's letters itself, since an alarm here could reach it only by the path that has failed.
  WatchRole:
    Type: AWS::IAM::Role
    Condition: HasRoles
    Properties:
      RoleName: !Sub ${MemberRole}-Watch
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-TerminateBuilderRole-*
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "ec2:DescribeRegions", Resource: "*"}
              - Effect: Allow
                Action: ["sqs:GetQueueAttributes", "sqs:GetQueueUrl"]
                Resource: !Sub arn:${AWS::Partition}:sqs:*:${AWS::AccountId}:${MemberRole}-ForwardDeadLetters

  TerminateBuilderRole:
    Type: AWS::IAM::Role
    Condition: HasTerminateBuilder
    Properties:
      RoleName: !Sub ${MemberRole}-TerminateBuilder
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-TerminateBuilderRole-*
      ManagedPolicyArns: [!If [TerminateBuilderEnforces, !Ref TerminateBuilderChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeFleets", "ec2:DescribeImages", "ec2:DescribeInstanceAttribute",
                   "ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces", "ec2:DescribeRegions",
                   "ec2:DescribeRouteTables", "ec2:DescribeSpotFleetRequests", "ec2:DescribeSpotInstanceRequests",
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

  TerminateBuilderChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: TerminateBuilderEnforces
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["ec2:StopInstances", "ec2:TerminateInstances"]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition:
              StringEqualsIgnoreCase:
                aws:ResourceTag/sexton:builder: "true"
          - !If
            - HasBuilderNames
            - Effect: Allow
              Action: ["ec2:StopInstances", "ec2:TerminateInstances"]
              Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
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

  DeregisterChefRole:
    Type: AWS::IAM::Role
    Condition: HasDeregisterChef
    Properties:
      RoleName: !Sub ${MemberRole}-DeregisterChef
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-DeregisterChefRole-*
      Policies:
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

  ClearEfsRole:
    Type: AWS::IAM::Role
    Condition: HasClearEfs
    Properties:
      RoleName: !Sub ${MemberRole}-ClearEfs
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-ClearEfsRole-*
      ManagedPolicyArns: [!If [ClearEfsEnforces, !Ref ClearEfsChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "batch:DescribeComputeEnvironments",
                   "cloudwatch:GetMetricStatistics", "ec2:DescribeFleets", "ec2:DescribeInstances",
                   "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeNetworkInterfaceAttribute",
                   "ec2:DescribeRegions", "ec2:DescribeRouteTables", "ec2:DescribeSpotFleetRequests",
                   "eks:DescribeCluster", "elasticfilesystem:DescribeAccessPoints",
                   "elasticfilesystem:DescribeFileSystems", "elasticfilesystem:DescribeMountTargetSecurityGroups",
                   "elasticfilesystem:DescribeMountTargets", "elasticfilesystem:DescribeReplicationConfigurations"]
                Resource: "*"

  ClearEfsChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: ClearEfsEnforces
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A condition here would read the access point's own tags, and most have none.
          - Effect: Allow
            Action: elasticfilesystem:DeleteAccessPoint
            Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:access-point/*
          - !If
            - EfsClustersIsOff
            - Effect: Allow
              Action: elasticfilesystem:DeleteMountTarget
              Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
              Condition:
                "Null":
                  aws:ResourceTag/sexton:owned-by: "false"
            - !Ref AWS::NoValue
          - !If
            - EfsClustersIsNotOff
            - Effect: Allow
              Action: elasticfilesystem:DeleteMountTarget
              Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
            - !Ref AWS::NoValue
          # EFS asks for it with DeleteMountTarget.
          - Effect: Allow
            Action: ec2:DeleteNetworkInterface
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-interface/*
          - !If
            - EfsClustersIsOff
            - Effect: Allow
              Action: elasticfilesystem:DeleteFileSystem
              Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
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
              Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
              Condition:
                StringEqualsIgnoreCase:
                  aws:ResourceTag/sexton:delete-data: "true"
            - !Ref AWS::NoValue
          - !If
            - EfsClustersIsAll
            - Effect: Allow
              Action: elasticfilesystem:DeleteFileSystem
              Resource: !Sub arn:${AWS::Partition}:elasticfilesystem:*:${AWS::AccountId}:file-system/*
            - !Ref AWS::NoValue
          - Effect: Deny
            Action: ["elasticfilesystem:DeleteFileSystem", "elasticfilesystem:DeleteMountTarget"]
            Resource: "*"
            Condition:
              "Null":
                aws:ResourceTag/sexton:keep: "false"

  RecordInstanceRole:
    Type: AWS::IAM::Role
    Condition: HasRecordInstance
    Properties:
      RoleName: !Sub ${MemberRole}-RecordInstance
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-RecordInstanceRole-*
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeInstances", "ec2:DescribeRegions", "ssm:DescribeInstanceInformation",
                   "ssm:GetInventory"]
                Resource: "*"

  ClearDnsRole:
    Type: AWS::IAM::Role
    Condition: HasClearDns
    Properties:
      RoleName: !Sub ${MemberRole}-ClearDns
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-ClearDnsRole-*
      ManagedPolicyArns: [!If [ClearDnsEnforces, !Ref ClearDnsChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeAddressTransfers", "ec2:DescribeAddresses", "ec2:DescribeInstances",
                   "ec2:DescribeNetworkInterfaces", "ec2:DescribeRegions", "ec2:DescribeRouteTables",
                   "ec2:DescribeTransitGatewayVpcAttachments", "ec2:DescribeVpcAttribute",
                   "ec2:DescribeVpcPeeringConnections", "ec2:DescribeVpcs", "ram:GetResourceShares",
                   "route53:GetHealthCheck", "route53:GetHealthCheckStatus", "route53:GetHostedZone",
                   "route53:ListResourceRecordSets", "route53profiles:ListProfileAssociations",
                   "route53resolver:ListResolverRuleAssociations"]
                Resource: "*"

  ClearDnsChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: ClearDnsEnforces
    Properties:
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

  ClearAlarmsRole:
    Type: AWS::IAM::Role
    Condition: HasClearAlarms
    Properties:
      RoleName: !Sub ${MemberRole}-ClearAlarms
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-ClearAlarmsRole-*
      ManagedPolicyArns: [!If [ClearAlarmsEnforces, !Ref ClearAlarmsChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudformation:DescribeStackResources", "cloudwatch:DescribeAlarms",
                   "cloudwatch:GetMetricData", "cloudwatch:ListTagsForResource", "ec2:DescribeInstances",
                   "ec2:DescribeRegions", "route53:ListHealthChecks"]
                Resource: "*"

  ClearAlarmsChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: ClearAlarmsEnforces
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudwatch:DeleteAlarms
            Resource: !Sub arn:${AWS::Partition}:cloudwatch:*:${AWS::AccountId}:alarm:*
          - Effect: Deny
            Action: cloudwatch:DeleteAlarms
            Resource: "*"
            Condition:
              "Null":
                aws:ResourceTag/sexton:keep: "false"

  DeregisterConsulRole:
    Type: AWS::IAM::Role
    Condition: HasDeregisterConsul
    Properties:
      RoleName: !Sub ${MemberRole}-DeregisterConsul
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-DeregisterConsulRole-*
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["ec2:DescribeAddressTransfers", "ec2:DescribeAddresses", "ec2:DescribeInstances",
                   "ec2:DescribeNetworkInterfaces", "ec2:DescribeRegions", "ec2:DescribeVpcs"]
                Resource: "*"

  DeregisterPuppetRole:
    Type: AWS::IAM::Role
    Condition: HasDeregisterPuppet
    Properties:
      RoleName: !Sub ${MemberRole}-DeregisterPuppet
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-DeregisterPuppetRole-*
      Policies:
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

  DeregisterDirectoryRole:
    Type: AWS::IAM::Role
    Condition: HasDeregisterDirectory
    Properties:
      RoleName: !Sub ${MemberRole}-DeregisterDirectory
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-DeregisterDirectoryRole-*
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["cloudtrail:LookupEvents", "ec2:DescribeImageAttribute", "ec2:DescribeImages",
                   "ec2:DescribeInstances", "ec2:DescribeRegions", "ec2:DescribeSnapshotAttribute",
                   "ec2:DescribeSnapshots", "ec2:DescribeVolumes", "ssm:DescribeInstanceInformation"]
                Resource: "*"

  ClearAttachmentsRole:
    Type: AWS::IAM::Role
    Condition: HasClearAttachments
    Properties:
      RoleName: !Sub ${MemberRole}-ClearAttachments
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-ClearAttachmentsRole-*
      ManagedPolicyArns: [!If [ClearAttachmentsEnforces, !Ref ClearAttachmentsChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeLaunchConfigurations",
                   "cloudtrail:LookupEvents", "cloudwatch:GetMetricData", "ec2:DescribeFleets",
                   "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeLaunchTemplateVersions",
                   "ec2:DescribeLaunchTemplates", "ec2:DescribeNetworkInterfaces", "ec2:DescribeRegions",
                   "ec2:DescribeRouteTables", "ec2:DescribeSnapshotAttribute", "ec2:DescribeSnapshots",
                   "ec2:DescribeSpotFleetRequests", "ec2:DescribeSpotInstanceRequests", "ec2:DescribeVolumes"]
                Resource: "*"

  ClearAttachmentsChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: ClearAttachmentsEnforces
    Properties:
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
            Resource: !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
          - Effect: Allow
            Action: ec2:CreateTags
            Resource: !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
            Condition:
              StringEquals:
                ec2:CreateAction: CreateSnapshot
          - Effect: Allow
            Action: ec2:DeleteSnapshot
            Resource: !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
            Condition:
              "Null":
                aws:ResourceTag/sexton:snapshot-of: "false"
          - Effect: Deny
            Action: ["ec2:DeleteNetworkInterface", "ec2:DeleteSnapshot", "ec2:DeleteVolume"]
            Resource: "*"
            Condition:
              "Null":
                aws:ResourceTag/sexton:keep: "false"

  DrainInstanceRole:
    Type: AWS::IAM::Role
    Condition: HasDrainInstance
    Properties:
      RoleName: !Sub ${MemberRole}-DrainInstance
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:role/${HubStack}-DrainInstanceRole-*
      ManagedPolicyArns: [!If [DrainInstanceEnforces, !Ref DrainInstanceChanges, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeAutoScalingInstances",
                   "autoscaling:DescribeLifecycleHooks", "autoscaling:DescribeScalingActivities",
                   "ec2:DescribeInstances", "ec2:DescribeRegions", "ec2:DescribeSpotInstanceRequests",
                   "ssm:DescribeInstanceInformation", "ssm:ListCommandInvocations"]
                Resource: "*"
              # A hook that is not answered holds its instance, so every mode may answer.
              - Effect: Allow
                Action: ["autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"]
                Resource: !Sub arn:${AWS::Partition}:autoscaling:*:${AWS::AccountId}:autoScalingGroup:*

  DrainInstanceChanges:
    Type: AWS::IAM::ManagedPolicy
    Condition: DrainInstanceEnforces
    Properties:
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
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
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

  # The CLI may read what a scan reads, change what each function may, and look after the forwarding.
  OperatorRole:
    Type: AWS::IAM::Role
    Condition: HasRoles
    Properties:
      RoleName: !Sub ${MemberRole}-Operator
      PermissionsBoundary: !If
        [Bounded, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}", !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${HubAccount}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${HubAccount}:${Operators}
      ManagedPolicyArns:
        - !If [TerminateBuilderEnforces, !Ref TerminateBuilderChanges, !Ref AWS::NoValue]
        - !If [ClearEfsEnforces, !Ref ClearEfsChanges, !Ref AWS::NoValue]
        - !If [ClearDnsEnforces, !Ref ClearDnsChanges, !Ref AWS::NoValue]
        - !If [ClearAlarmsEnforces, !Ref ClearAlarmsChanges, !Ref AWS::NoValue]
        - !If [ClearAttachmentsEnforces, !Ref ClearAttachmentsChanges, !Ref AWS::NoValue]
        - !If [DrainInstanceEnforces, !Ref DrainInstanceChanges, !Ref AWS::NoValue]
      Policies:
        - PolicyName: operate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "cloudformation:DescribeStacks", Resource: !Ref AWS::StackId}
              - Effect: Allow
                Action:
                  ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeLaunchConfigurations",
                   "batch:DescribeComputeEnvironments", "cloudformation:DescribeStackResources",
                   "cloudtrail:LookupEvents", "cloudwatch:DescribeAlarms", "cloudwatch:GetMetricData",
                   "cloudwatch:GetMetricStatistics", "cloudwatch:ListTagsForResource",
                   "ec2:DescribeAddressTransfers", "ec2:DescribeAddresses", "ec2:DescribeFleets",
                   "ec2:DescribeImageAttribute", "ec2:DescribeImages", "ec2:DescribeInstanceAttribute",
                   "ec2:DescribeInstances", "ec2:DescribeKeyPairs", "ec2:DescribeLaunchTemplateVersions",
                   "ec2:DescribeLaunchTemplates", "ec2:DescribeNetworkInterfaceAttribute",
                   "ec2:DescribeNetworkInterfaces", "ec2:DescribeRegions", "ec2:DescribeRouteTables",
                   "ec2:DescribeSecurityGroupReferences", "ec2:DescribeSecurityGroups",
                   "ec2:DescribeSnapshotAttribute", "ec2:DescribeSnapshots", "ec2:DescribeSpotFleetRequests",
                   "ec2:DescribeSpotInstanceRequests", "ec2:DescribeTransitGatewayVpcAttachments",
                   "ec2:DescribeVolumes", "ec2:DescribeVpcAttribute", "ec2:DescribeVpcPeeringConnections",
                   "ec2:DescribeVpcs", "ecs:DescribeServices", "ecs:ListClusters", "ecs:ListServices",
                   "eks:DescribeCluster", "elasticfilesystem:DescribeAccessPoints",
                   "elasticfilesystem:DescribeFileSystems", "elasticfilesystem:DescribeMountTargetSecurityGroups",
                   "elasticfilesystem:DescribeMountTargets", "elasticfilesystem:DescribeReplicationConfigurations",
                   "elasticloadbalancing:DescribeLoadBalancers", "elasticloadbalancing:DescribeTargetGroups",
                   "elasticloadbalancing:DescribeTargetHealth", "imagebuilder:GetDistributionConfiguration",
                   "imagebuilder:GetInfrastructureConfiguration", "imagebuilder:ListDistributionConfigurations",
                   "imagebuilder:ListInfrastructureConfigurations", "lightsail:GetInstances",
                   "lightsail:GetStaticIps", "ram:GetResourceShares", "route53:GetHealthCheck",
                   "route53:GetHealthCheckStatus", "route53:GetHostedZone", "route53:ListHealthChecks",
                   "route53:ListHostedZones", "route53:ListResourceRecordSets",
                   "route53profiles:ListProfileAssociations", "route53resolver:ListResolverRuleAssociations",
                   "ssm:DescribeInstanceInformation", "ssm:GetInventory"]
                Resource: "*"
              - Effect: Allow
                Action: ["events:DescribeRule", "events:ListTargetsByRule"]
                Resource: !Sub arn:${AWS::Partition}:events:*:${AWS::AccountId}:rule/${MemberRole}-Forward
              - Effect: Allow
                Action:
                  ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl",
                   "sqs:ReceiveMessage"]
                Resource: !Sub arn:${AWS::Partition}:sqs:*:${AWS::AccountId}:${MemberRole}-ForwardDeadLetters
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForImageBuilder
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForECS
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForImageBuilder
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*AWSServiceRoleForECS
              - !If
                - AlarmsModeIsEnforce
                - Effect: Allow
                  Action: ["cloudwatch:PutMetricAlarm", "cloudwatch:TagResource"]
                  Resource: !Sub arn:${AWS::Partition}:cloudwatch:*:${AWS::AccountId}:alarm:*
                - !Ref AWS::NoValue
              - !If
                - AttachmentsModeIsNotOff
                - Effect: Allow
                  Action: ec2:CreateVolume
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - AttachmentsModeIsNotOff
                - Effect: Allow
                  Action: ec2:CreateTags
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:volume/*
                  Condition:
                    StringEquals:
                      ec2:CreateAction: CreateVolume
                - !Ref AWS::NoValue
              - !If
                - AttachmentsModeIsNotOff
                - Effect: Allow
                  Action: ["kms:CreateGrant", "kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncrypt*"]
                  Resource: "*"
                  Condition:
                    StringLike:
                      kms:ViaService: ec2.*
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: kms:DescribeKey
                Resource: "*"
                Condition:
                  StringLike:
                    kms:ViaService: ec2.*
              - !If
                - DrainModeIsNotOff
                - Effect: Allow
                  Action:
                    ["ec2:DescribeInstances", "ec2:DescribeSpotInstanceRequests", "ssm:DescribeInstanceInformation",
                     "ssm:GetCommandInvocation", "ssm:ListCommandInvocations"]
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - DrainModeIsNotOff
                - Effect: Allow
                  Action: ssm:SendCommand
                  Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:document/sexton-*
                - !Ref AWS::NoValue
