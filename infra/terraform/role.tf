locals {
  metric_roles  = [for grant in var.metric_roles : regex("=(.*)", grant)[0]]
  assumed_roles = concat(var.cluster_roles, [for role in local.metric_roles : role if role != "self"])
  log_groups    = "arn:${local.partition}:logs:${local.here}:log-group:/aws/lambda/${local.name}*:*"

  # What a right of stack.json may name in `on`. A right on nothing is left out.
  targets = {
    anything     = ["*"]
    bucket       = aws_s3_bucket.manifests[*].arn
    clusters     = values(local.own_clusters)[*].arn
    dead_letters = [aws_sqs_queue.dead_letters.arn]
    event_bus    = [startswith(var.event_bus, "arn:") ? var.event_bus : "arn:${local.partition}:events:${local.here}:event-bus/${var.event_bus}"]
    log_groups   = [local.log_groups]
    log_streams  = ["${local.log_groups}:*"]
    manifests    = [for bucket in aws_s3_bucket.manifests : "${bucket.arn}/clusters/*"]
    roles        = local.assumed_roles
    wakes        = [aws_sqs_queue.wakes.arn]
    workspaces   = contains(local.metric_roles, "self") ? ["arn:${local.partition}:aps:${local.here}:workspace/*"] : []
  }
}

# One role for all the functions, so that a cluster needs one access entry.
resource "aws_iam_role" "functions" {
  name                 = "${local.name}-${local.region}-functions"
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "functions" {
  name = local.name
  role = aws_iam_role.functions.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for right in local.stack.rights : { Effect = "Allow", Action = right.actions, Resource = distinct(local.targets[right.on]) }
      if length(local.targets[right.on]) > 0 && alltrue([for option in right.needs : local.enabled[option]])
    ]
  })
}

resource "aws_iam_role_policy_attachment" "vpc" {
  count      = var.vpc == null ? 0 : 1
  role       = aws_iam_role.functions.name
  policy_arn = "arn:${local.partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"
}
