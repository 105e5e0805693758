output "api_url" {
  description = "The API's address, for `sluice --api`."
  value       = aws_apigatewayv2_api.this.api_endpoint
}

output "api_arn" {
  description = "The start of a route's ARN in an IAM policy."
  value       = "${aws_apigatewayv2_api.this.execution_arn}/${aws_apigatewayv2_stage.this.name}"
}

output "role_arn" {
  description = "The functions' role, for access entries and trust policies."
  value       = aws_iam_role.functions.arn
}

output "alarm_topic_arn" {
  description = "Subscribe to this to be told of alarms."
  value       = local.alarm_topics[0]
}

output "dead_letter_queue_url" {
  description = "Wakes and S3 events that failed for good."
  value       = aws_sqs_queue.dead_letters.url
}

output "manifest_bucket_name" {
  description = "Manifests put here are applied. Null without a bucket."
  value       = one(aws_s3_bucket.manifests[*].id)
}
