# Drains an instance that is in no group before Terraform destroys it. A failed step holds back the destroy.
# To override that once: SEXTON_DRAIN_FLAGS=--force terraform destroy

variable "instance_id" {
  description = "Give it as aws_instance.NAME.id, so that the drain depends on the instance and is destroyed first."
  type        = string
}

resource "terraform_data" "drain" {
  triggers_replace = var.instance_id

  # A destroy provisioner may read only its own resource.
  input = var.instance_id

  provisioner "local-exec" {
    when        = destroy
    command     = "sexton drain \"$INSTANCE\" --yes $SEXTON_DRAIN_FLAGS"
    environment = { INSTANCE = self.input }
  }
}
