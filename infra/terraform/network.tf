locals {
  # The AWS services that the functions call.
  services = concat(
    local.stack.endpoints,
    length(local.assumed_roles) > 0 ? ["sts"] : [],
    var.verify_alb ? ["elasticloadbalancing"] : [],
    var.bucket ? ["s3"] : [],
  )
  endpoints      = toset(flatten([for service in var.vpc == null ? [] : var.vpc.endpoints : service == "all" ? local.services : [service]]))
  cluster_groups = var.vpc == null ? [] : var.vpc.cluster_security_groups
}

resource "aws_security_group" "functions" {
  count       = var.vpc == null ? 0 : 1
  name_prefix = "${local.name}-functions-"
  description = "The Sluice functions"
  vpc_id      = var.vpc.id
}

# AWS gives a new group this rule, and the provider takes it away. Metric providers may be on any port.
resource "aws_vpc_security_group_egress_rule" "functions" {
  count             = length(aws_security_group.functions)
  security_group_id = aws_security_group.functions[0].id
  ip_protocol       = "-1"
  cidr_ipv4         = "0.0.0.0/0"
}

resource "aws_vpc_security_group_ingress_rule" "clusters" {
  count                        = length(local.cluster_groups)
  security_group_id            = local.cluster_groups[count.index]
  referenced_security_group_id = aws_security_group.functions[0].id
  description                  = "Sluice"
  ip_protocol                  = "tcp"
  from_port                    = 443
  to_port                      = 443
}

resource "aws_security_group" "endpoints" {
  count       = length(setsubtract(local.endpoints, ["s3"])) > 0 ? 1 : 0
  name_prefix = "${local.name}-endpoints-"
  description = "The VPC endpoints that Sluice made"
  vpc_id      = var.vpc.id
}

# Private DNS sends the whole VPC to an endpoint, so admitting only the functions would cut off everyone else.
resource "aws_vpc_security_group_ingress_rule" "endpoints" {
  count             = length(aws_security_group.endpoints)
  security_group_id = aws_security_group.endpoints[0].id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}

resource "aws_vpc_endpoint" "this" {
  for_each            = local.endpoints
  vpc_id              = var.vpc.id
  service_name        = "com.amazonaws.${local.region}.${each.key}"
  vpc_endpoint_type   = each.key == "s3" ? "Gateway" : "Interface"
  route_table_ids     = each.key == "s3" ? var.vpc.route_tables : null
  private_dns_enabled = each.key == "s3" ? null : true
  subnet_ids          = each.key == "s3" ? null : var.vpc.subnets
  security_group_ids  = each.key == "s3" ? null : aws_security_group.endpoints[*].id
}
