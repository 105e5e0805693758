locals {
  role_of_account = { for role in var.cluster_roles : split(":", role)[4] => role }

  clusters = {
    for parts in [for entry in var.clusters : regex(local.cluster_pattern, entry)] :
    coalesce(parts.alias, parts.name) => merge(parts, {
      arn  = "${coalesce(parts.prefix, "arn:${local.partition}:eks:${local.here}:cluster/")}${parts.name}"
      role = try(local.role_of_account[parts.account], null)
    })
  }

  # Those that the functions reach as themselves. modules/other-account serves the rest.
  own_clusters = { for alias, cluster in local.clusters : alias => cluster if cluster.role == null }
}

# Read while planning, so that a cluster that Sluice could not manage stops the run before anything changes.
data "aws_eks_cluster" "this" {
  for_each = local.own_clusters
  name     = each.value.name
  region   = each.value.region

  lifecycle {
    precondition {
      condition     = coalesce(each.value.account, local.account) == local.account
      error_message = "Cluster ${each.key} is in another account. Make a role there with modules/other-account, and add it to cluster_roles."
    }

    postcondition {
      condition     = !var.access_entries || !contains(self.access_config[*].authentication_mode, "CONFIG_MAP")
      error_message = "Cluster ${each.key} takes no access entries. Change its authentication mode to API_AND_CONFIG_MAP, which cannot be undone, or set access_entries = false and use aws-auth."
    }

    # Outside a VPC, a function has no fixed address to put on a list.
    postcondition {
      condition     = var.vpc != null || alltrue([for reach in self.vpc_config : reach.endpoint_public_access && contains(reach.public_access_cidrs, "0.0.0.0/0")])
      error_message = "Cluster ${each.key} has a private or restricted endpoint, which the functions reach only from a VPC. Set vpc, with the cluster's security group in cluster_security_groups."
    }
  }
}

# An entry only names a group. What the group may do is in the ClusterRole that `sluice install` applies.
resource "aws_eks_access_entry" "this" {
  for_each          = { for alias, cluster in local.own_clusters : alias => cluster if var.access_entries }
  cluster_name      = data.aws_eks_cluster.this[each.key].name
  region            = each.value.region
  principal_arn     = aws_iam_role.functions.arn
  type              = "STANDARD"
  kubernetes_groups = [local.stack.group]
}
