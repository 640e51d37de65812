AWSTemplateFormatVersion: "2010-09-09"
Description: Four Systems Manager documents for Sexton to run on a Linux instance before it dies. Each can run twice.

# Sexton sends a document no parameters, so what is chosen here becomes each one's default.
Parameters:
  Services:
    Type: String
    Description: The systemd units to stop, in order, separated by spaces.
    AllowedPattern: "^[A-Za-z0-9@._][A-Za-z0-9@._ -]*$"
  LogDestination:
    Type: String
    Description: Where logs go, as s3://BUCKET or s3://BUCKET/PREFIX. Instances need s3:PutObject and s3:ListBucket.
    AllowedPattern: "^s3://[A-Za-z0-9._/-]+$"
  LogFolders:
    Type: String
    Default: /var/log
    Description: The folders to push, separated by spaces.
    AllowedPattern: "^/[A-Za-z0-9._/ -]*$"
  ConsulTokenFile:
    Type: String
    Default: /etc/consul.d/leave.token
    Description: A file on the instance that holds a token with agent:write. Without the file, no token is sent.
    AllowedPattern: "^/[A-Za-z0-9._/-]+$"

Resources:
  StopServices:
    Type: AWS::SSM::Document
    Properties:
      Name: sexton-stop-services
      DocumentType: Command
      UpdateMethod: NewVersion
      Content:
        schemaVersion: "2.2"
        description: Stops systemd units, in order.
        parameters:
          Services: {type: String, default: !Ref Services, allowedPattern: "^[A-Za-z0-9@._][A-Za-z0-9@._ -]*$"}
        mainSteps:
          - name: stop
            action: aws:runShellScript
            inputs:
              timeoutSeconds: "300"
              runCommand:
                - |
                  #!/bin/sh
                  set -eu
                  units='{{ Services }}'
                  for unit in $units; do
                    state=$(systemctl show --property=LoadState -- "$unit")
                    if [ "$state" = LoadState=not-found ]; then
                      echo "$unit is not installed"
                    else
                      systemctl stop -- "$unit"
                      echo "$unit is stopped"
                    fi
                  done

  PushLogs:
    Type: AWS::SSM::Document
    Properties:
      Name: sexton-push-logs
      DocumentType: Command
      UpdateMethod: NewVersion
      Content:
        schemaVersion: "2.2"
        description: Copies log folders to S3, under the instance's ID.
        parameters:
          LogDestination: {type: String, default: !Ref LogDestination, allowedPattern: "^s3://[A-Za-z0-9._/-]+$"}
          LogFolders: {type: String, default: !Ref LogFolders, allowedPattern: "^/[A-Za-z0-9._/ -]*$"}
        mainSteps:
          - name: push
            action: aws:runShellScript
            inputs:
              timeoutSeconds: "600"
              runCommand:
                - |
                  #!/bin/sh
                  set -eu
                  destination='{{ LogDestination }}'
                  folders='{{ LogFolders }}'
                  instance=${AWS_SSM_INSTANCE_ID:?the agent did not name the instance}
                  failed=0
                  for folder in $folders; do
                    if [ ! -d "$folder" ]; then
                      echo "$folder does not exist"
                      continue
                    fi
                    # One folder's failure must not lose the logs of the rest.
                    aws s3 sync "$folder" "${destination%/}/$instance$folder" \
                      --no-follow-symlinks --only-show-errors || failed=1
                  done
                  exit "$failed"

  UnmountNfs:
    Type: AWS::SSM::Document
    Properties:
      Name: sexton-unmount-nfs
      DocumentType: Command
      UpdateMethod: NewVersion
      Content:
        schemaVersion: "2.2"
        description: Unmounts every NFS and EFS file system. It fails if one is in use.
        mainSteps:
          - name: unmount
            action: aws:runShellScript
            inputs:
              timeoutSeconds: "120"
              runCommand:
                - |
                  #!/bin/sh
                  set -eu
                  # A lazy or forced unmount would report success while writes are still unsent.
                  umount --all --types nfs,nfs4
                  if findmnt --types nfs,nfs4 >&2; then
                    echo "These are still mounted." >&2
                    exit 1
                  fi
                  echo "No NFS file system is mounted."

  LeaveConsul:
    Type: AWS::SSM::Document
    Properties:
      Name: sexton-leave-consul
      DocumentType: Command
      UpdateMethod: NewVersion
      Content:
        schemaVersion: "2.2"
        description: Has the local Consul agent leave its cluster.
        parameters:
          ConsulTokenFile: {type: String, default: !Ref ConsulTokenFile, allowedPattern: "^/[A-Za-z0-9._/-]+$"}
        mainSteps:
          - name: leave
            action: aws:runShellScript
            inputs:
              timeoutSeconds: "120"
              runCommand:
                - |
                  #!/bin/sh
                  set -eu
                  token_file='{{ ConsulTokenFile }}'
                  found=0
                  pgrep -x consul >/dev/null || found=$?
                  case $found in
                    0) ;;
                    1) echo "No Consul agent is running." && exit 0 ;;
                    *) exit "$found" ;;
                  esac
                  if [ -f "$token_file" ]; then
                    export CONSUL_HTTP_TOKEN_FILE="$token_file"
                  fi
                  consul leave
