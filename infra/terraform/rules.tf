# The schedule, and the events of the default bus that reach a function.

locals {
  rules = { for name, rule in local.stack.rules : name => rule if alltrue([for option in rule.needs : local.enabled[option]]) }
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each            = local.rules
  name                = "${local.name}-${each.key}"
  schedule_expression = each.value.schedule
  event_pattern = each.value.pattern == null ? null : replace(
    replace(jsonencode(each.value.pattern), jsonencode(["{cluster}"]), jsonencode(keys(local.clusters))),
    jsonencode(["{bucket}"]), strcontains(jsonencode(each.value.pattern), "{bucket}") ? jsonencode(aws_s3_bucket.manifests[*].id) : "",
  )
}

resource "aws_lambda_permission" "rules" {
  for_each      = local.rules
  statement_id  = each.key
  function_name = aws_lambda_function.this[each.value.function].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.this[each.key].arn
}

resource "aws_cloudwatch_event_target" "this" {
  for_each  = local.rules
  rule      = aws_cloudwatch_event_rule.this[each.key].name
  target_id = each.value.function
  arn       = aws_lambda_function.this[each.value.function].arn

  depends_on = [aws_lambda_permission.rules, aws_lambda_function_event_invoke_config.this]
}
