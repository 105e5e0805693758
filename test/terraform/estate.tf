# Every option at once, with the network and the topic made in the same run.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  s3_use_path_style = true
}

# The emulator takes a key of twelve digits for the account's id.
provider "aws" {
  alias      = "bank"
  access_key = "444455556666"
  secret_key = "testing"
}

variable "settings" {
  type = any
}

resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "this" {
  count      = 2
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.${count.index}.0/24"
}

resource "aws_route_table" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_security_group" "cluster" {
  vpc_id = aws_vpc.this.id
}

resource "aws_sns_topic" "pager" {
  name = "pager"
}

module "sluice" {
  source = "./sluice"

  stage              = "full"
  clusters           = var.settings.clusters
  cluster_roles      = var.settings.cluster_roles
  instance_id        = var.settings.instance_id
  settle_seconds     = var.settings.settle_seconds
  watch_seconds      = var.settings.watch_seconds
  event_bus          = var.settings.event_bus
  bucket             = var.settings.bucket
  prometheus_address = var.settings.prometheus_address
  metric_hosts       = var.settings.metric_hosts
  metric_roles       = var.settings.metric_roles
  shared_secrets     = var.settings.shared_secrets
  slack_token        = var.settings.slack_token
  slack_channels     = var.settings.slack_channels
  slack_api          = var.settings.slack_api
  slack_webhook_url  = var.settings.slack_webhook_url
  webhook_url        = var.settings.webhook_url
  webhook_secret     = var.settings.webhook_secret
  webhook_record     = var.settings.webhook_record
  log_days           = var.settings.log_days
  tick_memory        = var.settings.tick_memory
  wake_concurrency   = var.settings.wake_concurrency
  abort_concurrency  = var.settings.abort_concurrency
  alarm_topics       = [aws_sns_topic.pager.arn]

  vpc = {
    id                      = aws_vpc.this.id
    subnets                 = aws_subnet.this[*].id
    cluster_security_groups = [aws_security_group.cluster.id]
    endpoints               = ["all"]
    route_tables            = [aws_route_table.this.id]
  }

  # As for clusters that are made in the same run: the module can read nothing until then.
  depends_on = [aws_vpc.this]
}

module "bank" {
  source    = "./sluice/modules/other-account"
  providers = { aws = aws.bank }

  functions_role_arn = module.sluice.role_arn
  clusters           = ["arn:aws:eks:us-east-1:444455556666:cluster/bank"]
}
