# Deploys the release that `make dist` built, with every function in dry-run.

variable "bucket" {
  description = "S3 bucket, in the stack's region, to upload the release to."
  type        = string
}

module "sexton" {
  source = "../.."

  name    = "sexton"
  release = "${path.module}/../../../../dist"
  bucket  = var.bucket

  parameters = {
    ChefSecret   = "sexton/chef"
    BuilderNames = "Packer Builder"
  }
}

output "ledger" {
  value = module.sexton.stack_outputs["Ledger"]
}
