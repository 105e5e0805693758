# Most of these are a setting of docs/settings.md, in lower case and without its prefix.

variable "stage" {
  description = "Everything is named sluice-STAGE."
  type        = string
  default     = "prod"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,19}$", var.stage))
    error_message = "Give stage up to 20 lower-case letters, digits and hyphens, such as \"prod\"."
  }
}

variable "zip_dir" {
  description = "The folder with the functions' zips. The released module has them in functions/."
  type        = string
  default     = null

  validation {
    condition     = alltrue([for name in keys(local.stack.functions) : fileexists("${coalesce(var.zip_dir, "${path.module}/functions")}/${name}.zip")])
    error_message = "A function's zip is missing. Use the released module, or run `npm run build` and set zip_dir to dist/functions."
  }
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds the functions' role."
  type        = string
  default     = null

  validation {
    condition     = var.permissions_boundary == null || can(regex("^arn:[a-z-]+:iam::\\w+:policy/\\S+$", var.permissions_boundary))
    error_message = "Give permissions_boundary as the ARN of an IAM policy."
  }
}

# Clusters

variable "clusters" {
  description = "EKS clusters, each as its name, its ARN or alias=ARN."
  type        = list(string)
  nullable    = false

  validation {
    condition     = length(var.clusters) > 0
    error_message = "Set clusters to the names or ARNs of your EKS clusters."
  }

  validation {
    condition     = alltrue([for entry in var.clusters : can(regex(local.cluster_pattern, entry))])
    error_message = "Write each of clusters as an EKS cluster's name, its ARN or alias=ARN."
  }

  validation {
    condition     = length(var.clusters) == length(distinct([for entry in var.clusters : replace(entry, "/=.*|^arn:.*\\//", "")]))
    error_message = "Two clusters have one name. Write one of them as alias=ARN."
  }
}

variable "cluster_roles" {
  description = "Roles to assume for clusters in other accounts, one for each account."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for role in var.cluster_roles : can(regex("^arn:[a-z-]+:iam::\\d{12}:role/[\\w+=.@/-]+$", role))])
    error_message = "Write each of cluster_roles as the ARN of an IAM role."
  }

  validation {
    condition     = length(var.cluster_roles) == length(distinct([for role in var.cluster_roles : try(split(":", role)[4], role)]))
    error_message = "An account has two of cluster_roles. Keep one."
  }

  validation {
    condition     = alltrue([for role in var.cluster_roles : try(strcontains(join(",", var.clusters), ":${split(":", role)[4]}:cluster/"), true)])
    error_message = "No cluster is in the account of one of cluster_roles. Give that cluster by its ARN."
  }
}

variable "access_entries" {
  description = "False leaves it to you to let the functions' role into each cluster."
  type        = bool
  default     = true
  nullable    = false
}

variable "instance_id" {
  description = "Argo's instance id: only objects with this label value are stepped."
  type        = string
  default     = null

  validation {
    condition     = var.instance_id == null || can(regex("^[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?$", var.instance_id))
    error_message = "Give instance_id as a Kubernetes label value: up to 63 letters, digits, dots, hyphens and underscores."
  }
}

variable "vpc" {
  description = "Attaches the functions to a VPC, for private clusters. endpoints is [\"all\"], or services such as [\"eks\", \"sqs\"]."
  type = object({
    id                      = string
    subnets                 = list(string)
    cluster_security_groups = optional(list(string), [])
    endpoints               = optional(list(string), [])
    route_tables            = optional(list(string), [])
  })
  default = null

  validation {
    condition     = var.vpc == null || can(regex("^vpc-[0-9a-f]+$", var.vpc.id))
    error_message = "Give vpc.id as a VPC's id, which starts with vpc-."
  }

  validation {
    condition     = var.vpc == null ? true : length(var.vpc.subnets) > 0 && alltrue([for id in var.vpc.subnets : can(regex("^subnet-[0-9a-f]+$", id))])
    error_message = "Set vpc.subnets to the ids of private subnets, one in each zone."
  }

  validation {
    condition     = var.vpc == null ? true : alltrue([for id in var.vpc.cluster_security_groups : can(regex("^sg-[0-9a-f]+$", id))])
    error_message = "Write each of vpc.cluster_security_groups as an id that starts with sg-."
  }

  validation {
    condition     = var.vpc == null ? true : alltrue([for service in var.vpc.endpoints : can(regex("^[a-z0-9-]+$", service))])
    error_message = "Set vpc.endpoints to [\"all\"], or to services such as [\"eks\", \"sqs\"]."
  }

  validation {
    condition = var.vpc == null ? true : alltrue(concat(
      [length(var.vpc.route_tables) > 0 || !(contains(var.vpc.endpoints, "s3") || (var.bucket && contains(var.vpc.endpoints, "all")))],
      [for id in var.vpc.route_tables : can(regex("^rtb-[0-9a-f]+$", id))],
    ))
    error_message = "Set vpc.route_tables to the ids of the subnets' route tables, which an endpoint for s3 needs."
  }
}

# Releases

variable "settle_seconds" {
  description = "How long proxies take to learn of a change, unless a Rollout says."
  type        = number
  default     = null

  validation {
    condition     = var.settle_seconds == null ? true : var.settle_seconds % 1 == 0 && var.settle_seconds >= 0 && var.settle_seconds <= 3600
    error_message = "Set settle_seconds to a whole number from 0 to 3600."
  }
}

variable "watch_seconds" {
  description = "How long a scheduled tick watches. 0 turns the watch off."
  type        = number
  default     = 70
  nullable    = false

  validation {
    condition     = var.watch_seconds % 1 == 0 && var.watch_seconds >= 0 && var.watch_seconds <= 840
    error_message = "Set watch_seconds to a whole number from 0 to 840."
  }
}

variable "verify_alb" {
  description = "Confirms weights and targets with ELB."
  type        = bool
  default     = true
  nullable    = false
}

variable "event_bus" {
  description = "The name or ARN of the bus that gets Sluice's events."
  type        = string
  default     = "default"
  nullable    = false

  validation {
    condition     = can(regex("^[\\w./:-]+$", var.event_bus))
    error_message = "Give event_bus as an event bus's name or ARN."
  }
}

variable "bucket" {
  description = "Makes a bucket whose manifests are applied."
  type        = bool
  default     = false
  nullable    = false
}

# Analyses

variable "prometheus_address" {
  description = "For a Prometheus metric that gives no address."
  type        = string
  default     = null

  validation {
    condition     = var.prometheus_address == null || can(regex("^https?://\\S+$", var.prometheus_address))
    error_message = "Give prometheus_address as an http or https URL."
  }
}

variable "metric_hosts" {
  description = "The hosts that analyses may call. Any, if there are none."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for host in var.metric_hosts : can(regex("^((\\*\\.)?[a-z0-9_-]+(\\.[a-z0-9_-]+)*|\\[[0-9a-f:]+\\])(:\\d{1,5})?$", lower(host)))])
    error_message = "Write each of metric_hosts as name, name:port or *.domain."
  }
}

variable "metric_roles" {
  description = "Which namespaces may read AWS metrics, and as whom."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for grant in var.metric_roles : can(regex("^(\\*|[a-z0-9-]+)=(self|arn:[a-z-]+:iam::\\d{12}:role/[^\\s,]+)$", grant))])
    error_message = "Write each of metric_roles as namespace=ROLE_ARN or namespace=self."
  }
}

variable "shared_secrets" {
  description = "Providers' Kubernetes Secrets that every namespace may use."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for secret in var.shared_secrets : can(regex("^[a-z0-9-]+/[a-z0-9.-]+$", secret))])
    error_message = "Write each of shared_secrets as NAMESPACE/NAME."
  }

  validation {
    condition     = length(var.shared_secrets) == length(distinct([for secret in var.shared_secrets : basename(secret)]))
    error_message = "Two of shared_secrets have one name. Keep one."
  }
}

# Notifications. Only CloudFormation resolves {{resolve:secretsmanager:...}}, so these take the values themselves.

variable "slack_token" {
  description = "A Slack bot's token."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.slack_token == null || can(regex("^[\\w.-]+$", var.slack_token))
    error_message = "Set slack_token to the token itself. To keep it in Secrets Manager, read it with a data source."
  }
}

variable "slack_channels" {
  description = "Channels that hear of every Rollout."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(var.slack_channels) == 0 || var.slack_token != null
    error_message = "Set slack_token, which slack_channels needs."
  }
}

variable "slack_api" {
  description = "Where the token is sent, for GovSlack or a proxy."
  type        = string
  default     = null

  validation {
    condition     = var.slack_api == null || can(regex(local.url_pattern, var.slack_api))
    error_message = "Give slack_api as an http or https URL without a user name."
  }
}

variable "slack_webhook_url" {
  description = "A Slack incoming webhook that hears of every Rollout."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.slack_webhook_url == null || can(regex(local.url_pattern, var.slack_webhook_url))
    error_message = "Give slack_webhook_url as an http or https URL without a user name."
  }
}

variable "webhook_url" {
  description = "Gets signed webhooks about every Rollout."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.webhook_url == null || can(regex(local.url_pattern, var.webhook_url))
    error_message = "Give webhook_url as an http or https URL without a user name."
  }
}

variable "webhook_secret" {
  description = "The key that signs webhooks."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.webhook_secret == null || can(regex("^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$", var.webhook_secret))
    error_message = "Set webhook_secret to 24 or more bytes in base64. Make it with: openssl rand -base64 32."
  }

  validation {
    condition     = (var.webhook_secret == null) == (var.webhook_url == null)
    error_message = "Set both webhook_url and webhook_secret, or neither."
  }
}

variable "webhook_record" {
  description = "Whether the webhook also gets each entry of the record."
  type        = bool
  default     = null
}

# Capacity and monitoring

variable "alarm_topics" {
  description = "The ARNs of the SNS topics that alarms go to. A new one is made, if there are none."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(var.alarm_topics) <= 5 && alltrue([for topic in var.alarm_topics : can(regex("^arn:[a-z-]+:sns:\\S+$", topic))])
    error_message = "Set alarm_topics to the ARNs of up to five SNS topics."
  }
}

variable "log_days" {
  description = "How long logs are kept."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_days)
    error_message = "Set log_days to a period that CloudWatch offers, such as 7, 14, 30, 90 or 365."
  }
}

variable "tick_memory" {
  description = "Megabytes for tick. Its CPU and its cost are in proportion."
  type        = number
  default     = 320
  nullable    = false

  validation {
    condition     = var.tick_memory % 1 == 0 && var.tick_memory >= 256 && var.tick_memory <= 10240
    error_message = "Set tick_memory to a whole number from 256 to 10240."
  }
}

variable "wake_concurrency" {
  description = "How many batches of wakes run at once."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = var.wake_concurrency % 1 == 0 && var.wake_concurrency >= 2 && var.wake_concurrency <= 1000
    error_message = "Set wake_concurrency to a whole number from 2 to 1000."
  }
}

variable "abort_concurrency" {
  description = "Concurrency reserved for abort, which is also its limit."
  type        = number
  default     = null

  validation {
    condition     = var.abort_concurrency == null ? true : var.abort_concurrency % 1 == 0 && var.abort_concurrency >= 1 && var.abort_concurrency <= 1000
    error_message = "Set abort_concurrency to a whole number from 1 to 1000, or leave it out."
  }
}
