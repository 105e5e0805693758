data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_caller_identity" "this" {}

locals {
  # The functions, routes, rules, rights, queues and alarms, as `npm run terraform` writes them from the stack's source.
  stack = jsondecode(file("${path.module}/stack.json"))

  name      = "sluice-${var.stage}"
  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region
  account   = data.aws_caller_identity.this.account_id
  # What follows the service in an ARN of this account and region.
  here = "${local.region}:${local.account}"

  # What an entry of stack.json may name in `needs`.
  enabled = { bucket = var.bucket, verify_alb = var.verify_alb }

  cluster_pattern = "^(?:(?P<alias>[0-9A-Za-z][\\w-]{0,99})=)?(?P<prefix>arn:[a-z-]+:eks:(?P<region>[a-z0-9-]+):(?P<account>\\d{12}):cluster/)?(?P<name>[0-9A-Za-z][\\w-]{0,99})$"
  url_pattern     = "^https?://[^\\s/?#@]+([/?#]\\S*)?$"
}
