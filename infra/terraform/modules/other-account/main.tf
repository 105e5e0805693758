# The role through which Sluice manages the clusters of an account other than its own. Give it that account's provider.

data "aws_caller_identity" "this" {}

locals {
  stack   = jsondecode(file("${path.module}/../../stack.json"))
  enabled = { verify_alb = var.verify_alb }
  targets = { anything = ["*"], clusters = tolist(var.clusters) }
}

resource "aws_iam_role" "this" {
  name                 = var.name
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = var.functions_role_arn } }]
  })

  lifecycle {
    precondition {
      condition     = alltrue([for arn in var.clusters : split(":", arn)[4] == data.aws_caller_identity.this.account_id])
      error_message = "A cluster is not in this provider's account. Pass this module the provider of the clusters' account."
    }
  }
}

resource "aws_iam_role_policy" "this" {
  name = var.name
  role = aws_iam_role.this.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for right in local.stack.other_account_rights : { Effect = "Allow", Action = right.actions, Resource = local.targets[right.on] }
      if alltrue([for option in right.needs : local.enabled[option]])
    ]
  })
}

resource "aws_eks_access_entry" "this" {
  for_each          = toset([for arn in var.clusters : arn if var.access_entries])
  cluster_name      = basename(each.key)
  region            = split(":", each.key)[3]
  principal_arn     = aws_iam_role.this.arn
  type              = "STANDARD"
  kubernetes_groups = [local.stack.group]
}
