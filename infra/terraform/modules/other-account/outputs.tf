output "role_arn" {
  description = "The role that the functions assume."
  value       = aws_iam_role.this.arn
}
