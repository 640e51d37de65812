# sam deploy --guided --stack-name icinga-cleanup --template-file infra/subscriber/template.yaml
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Removes a dead instance's host from Icinga. Sexton's stack needs Roster=on.

Parameters:
  IcingaUrl:
    Type: String
    AllowedPattern: '^https://\S+$'
    Description: Address of Icinga's API, such as https://icinga.example.com:5665.
  IcingaSecret:
    Type: String
    Description: Secrets Manager secret that holds USER:PASSWORD for an API user with objects/delete/Host.
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Subnets from which Icinga can be reached.
  SecurityGroups:
    Type: List<AWS::EC2::SecurityGroup::Id>
    Description: Security groups that Icinga admits.

Resources:
  Subscriber:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.13
      CodeUri: .
      Handler: subscriber.handle
      Timeout: 30
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn}
      VpcConfig: {SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups}
      Environment:
        Variables:
          ICINGA_URL: !Ref IcingaUrl
          ICINGA_LOGIN: !Sub "{{resolve:secretsmanager:${IcingaSecret}}}"
      Events:
        InstanceGone:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [sexton]
              detail-type: [Sexton Instance Gone]
              detail:
                version: [1]

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days
