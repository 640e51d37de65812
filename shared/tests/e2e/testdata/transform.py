"""Prints a SAM template as the plain CloudFormation that moto can deploy."""

import json
import sys
from pathlib import Path

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

# moto would run a mapped function in Docker, so the tests feed the emulator themselves.
# It only warns of the others.
LEFT_OUT = {
    "AWS::Lambda::EventSourceMapping",
    "AWS::CloudWatch::Alarm",
    "AWS::Events::EventBusPolicy",
    "AWS::IAM::ManagedPolicy",
    "AWS::Lambda::Permission",
    "AWS::SQS::QueuePolicy",
}


def main(path: Path, code_uri: str) -> None:
    template = yaml_parse(path.read_text())
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            resource["Properties"]["CodeUri"] = code_uri
        if resource["Type"] == "AWS::IAM::Role":
            # moto enforces no policy, and fails on a list of them that holds AWS::NoValue.
            del resource["Properties"]["Policies"]
            resource["Properties"].pop("ManagedPolicyArns", None)
        if "EventBusName" in resource["Properties"]:
            # moto cannot resolve a Ref to a bus.
            resource["Properties"]["EventBusName"] = {"Fn::GetAtt": ["HubBus", "Name"]}
            # Nor does it leave out a pattern's key whose value is AWS::NoValue.
            resource["Properties"].get("EventPattern", {}).pop("account", None)
        if "ScheduleExpression" in resource["Properties"]:
            # moto sends every event to a rule that has no pattern, Sexton's own outcomes included.
            resource["Properties"]["EventPattern"] = {"source": ["aws.events"]}
    plain = transform(template, {}, None) if "Transform" in template else template
    plain["Resources"] = {
        name: resource
        for name, resource in plain["Resources"].items()
        if resource["Type"] not in LEFT_OUT
    }
    # moto reads a template as YAML if it can, which is slow. A tab makes it read JSON.
    json.dump(plain, sys.stdout, indent="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
