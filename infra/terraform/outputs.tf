output "stack_name" {
  description = "What the CLI takes as --stack or SEXTON_STACK."
  value       = aws_cloudformation_stack.sexton.name
}

output "stack_id" {
  description = "The stack's ARN."
  value       = aws_cloudformation_stack.sexton.id
}

output "stack_outputs" {
  description = "The ledger's name, and each function's name and dead-letter queue, by logical ID."
  value       = aws_cloudformation_stack.sexton.outputs
}
