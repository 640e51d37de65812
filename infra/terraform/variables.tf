variable "name" {
  description = "The stack's name. Changing it replaces the stack."
  type        = string
  default     = "sexton"
}

variable "release" {
  description = "Folder that holds the release's template.yaml, SHA256SUMS and function zips."
  type        = string
  default     = "../../dist"
}

variable "bucket" {
  description = "S3 bucket, in the stack's region, to upload the release to."
  type        = string
}

variable "parameters" {
  description = "Template parameters, such as { ChefSecret = \"sexton/chef\", BuilderMode = \"enforce\" }."
  type        = map(string)
  default     = {}
}

variable "tags" {
  description = "The stack's tags, which CloudFormation copies to its resources."
  type        = map(string)
  default     = { application = "sexton" }
}
