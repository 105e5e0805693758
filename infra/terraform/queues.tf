# Standard, because a FIFO queue cannot delay one message more than another.
resource "aws_sqs_queue" "wakes" {
  name                       = "${local.name}-wakes"
  visibility_timeout_seconds = 6 * local.tick_timeout
  message_retention_seconds  = local.stack.wakes.retention_seconds
  sqs_managed_sse_enabled    = true
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    maxReceiveCount     = local.stack.wakes.attempts
  })
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${local.name}-dead-letters"
  message_retention_seconds = local.stack.dead_letters.retention_seconds
  sqs_managed_sse_enabled   = true
}

resource "aws_lambda_event_source_mapping" "wakes" {
  event_source_arn        = aws_sqs_queue.wakes.arn
  function_name           = aws_lambda_function.this["tick"].arn
  batch_size              = local.stack.wakes.batch_size
  function_response_types = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = var.wake_concurrency
  }
}
