# A module that deploys a release from `make dist` as a CloudFormation stack. It needs neither Go nor SAM.

terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

locals {
  # CloudFormation notices new code, or a new template, only under a new key.
  prefix = "${var.name}/${filesha256("${var.release}/SHA256SUMS")}"

  template = file("${var.release}/template.yaml")
  zips     = toset(flatten(regexall("CodeUri: (\\w+\\.zip)", local.template)))
}

data "aws_s3_bucket" "release" {
  bucket = var.bucket
}

resource "aws_s3_object" "function" {
  for_each = local.zips

  bucket = var.bucket
  key    = "${local.prefix}/${each.key}"
  source = "${var.release}/${each.key}"

  # A failed update rolls back to the old zips.
  lifecycle {
    create_before_destroy = true
  }
}

# CloudFormation takes at most 51,200 bytes inline.
resource "aws_s3_object" "template" {
  bucket  = var.bucket
  key     = "${local.prefix}/template.yaml"
  content = replace(local.template, "/CodeUri: (\\w+\\.zip)/", "CodeUri: s3://${var.bucket}/${local.prefix}/$1")

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudformation_stack" "sexton" {
  name         = var.name
  template_url = "https://${data.aws_s3_bucket.release.bucket_regional_domain_name}/${aws_s3_object.template.key}"
  parameters   = var.parameters
  capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  tags         = var.tags

  depends_on = [aws_s3_object.function]
}
