locals {
  zip_dir = coalesce(var.zip_dir, "${path.module}/functions")

  # The watch, the steps that are under way when it closes, and the time to queue what is left.
  tick_timeout = max(var.watch_seconds + 20, 65)

  settings = {
    SLUICE_CLUSTERS           = join(",", var.clusters)
    SLUICE_CLUSTER_ROLES      = join(",", var.cluster_roles)
    SLUICE_INSTANCE_ID        = var.instance_id
    SLUICE_SETTLE_SECONDS     = var.settle_seconds
    SLUICE_WATCH_SECONDS      = var.watch_seconds
    SLUICE_VERIFY_ALB         = var.verify_alb
    SLUICE_EVENT_BUS          = var.event_bus
    SLUICE_PROMETHEUS_ADDRESS = var.prometheus_address
    SLUICE_METRIC_HOSTS       = join(",", var.metric_hosts)
    SLUICE_METRIC_ROLES       = join(",", var.metric_roles)
    SLUICE_SHARED_SECRETS     = join(",", var.shared_secrets)
    SLUICE_SLACK_TOKEN        = var.slack_token
    SLUICE_SLACK_CHANNELS     = join(",", var.slack_channels)
    SLUICE_SLACK_API          = var.slack_api
    SLUICE_SLACK_WEBHOOK_URL  = var.slack_webhook_url
    SLUICE_WEBHOOK_URL        = var.webhook_url
    SLUICE_WEBHOOK_SECRET     = var.webhook_secret
    SLUICE_WEBHOOK_RECORD     = var.webhook_record
  }

  environment = merge(
    local.stack.environment,
    # Whether a secret is set is no secret. Otherwise a plan would hide every setting.
    { for name, value in local.settings : name => value if nonsensitive(sensitive(value != null && value != "")) },
    {
      SLUICE_QUEUE_URL = aws_sqs_queue.wakes.url
      SLUICE_STACK     = local.name
    },
  )
}

resource "aws_cloudwatch_log_group" "this" {
  for_each          = local.stack.functions
  name              = "/aws/lambda/${local.name}-${each.key}"
  retention_in_days = var.log_days
}

resource "aws_lambda_function" "this" {
  for_each                       = local.stack.functions
  function_name                  = "${local.name}-${each.key}"
  description                    = each.value.description
  role                           = aws_iam_role.functions.arn
  filename                       = "${local.zip_dir}/${each.key}.zip"
  source_code_hash               = filebase64sha256("${local.zip_dir}/${each.key}.zip")
  handler                        = each.value.handler
  runtime                        = each.value.runtime
  architectures                  = each.value.architectures
  memory_size                    = each.key == "tick" ? var.tick_memory : each.value.memory
  timeout                        = each.key == "tick" ? local.tick_timeout : each.value.timeout
  reserved_concurrent_executions = each.key == "abort" ? var.abort_concurrency : null

  environment {
    variables = local.environment
  }

  dynamic "vpc_config" {
    for_each = aws_security_group.functions
    content {
      subnet_ids         = var.vpc.subnets
      security_group_ids = [vpc_config.value.id]
    }
  }

  # Lambda checks the role's rights when it joins a VPC or takes a trigger, and would make a log group that never expires.
  depends_on = [aws_iam_role_policy.functions, aws_iam_role_policy_attachment.vpc, aws_cloudwatch_log_group.this]
}

# A wake sends the next one. Lambda would take that for a loop, and cut it after 16.
resource "aws_lambda_function_recursion_config" "this" {
  for_each       = { for name, function in local.stack.functions : name => function if function.loops }
  function_name  = aws_lambda_function.this[each.key].function_name
  recursive_loop = "Allow"
}

resource "aws_lambda_function_event_invoke_config" "this" {
  for_each               = local.stack.retries
  function_name          = aws_lambda_function.this[each.key].function_name
  maximum_retry_attempts = each.value.attempts
  # Lambda's own default, which it may report back.
  maximum_event_age_in_seconds = coalesce(each.value.age_seconds, 21600)

  dynamic "destination_config" {
    for_each = each.value.dead_letters ? [aws_sqs_queue.dead_letters] : []
    content {
      on_failure {
        destination = destination_config.value.arn
      }
    }
  }
}
