variable "functions_role_arn" {
  description = "The role_arn output of the Sluice module. It alone may assume the role that is made here."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^arn:[a-z-]+:iam::\\d{12}:role/\\S+$", var.functions_role_arn))
    error_message = "Set functions_role_arn to the role_arn output of the Sluice module."
  }
}

variable "clusters" {
  description = "The ARNs of this account's clusters that Sluice manages."
  type        = set(string)
  nullable    = false

  validation {
    condition     = length(var.clusters) > 0 && alltrue([for arn in var.clusters : can(regex("^arn:[a-z-]+:eks:[a-z0-9-]+:\\d{12}:cluster/[\\w-]+$", arn))])
    error_message = "Set clusters to the ARNs of this account's EKS clusters, without aliases."
  }
}

variable "name" {
  description = "The role's name. Its ARN goes in the Sluice module's cluster_roles."
  type        = string
  default     = "sluice-access"
  nullable    = false

  validation {
    condition     = can(regex("^[\\w+=.@-]{1,64}$", var.name))
    error_message = "Give name as an IAM role's name: up to 64 letters, digits and any of _+=.@-."
  }
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds the role."
  type        = string
  default     = null
}

variable "verify_alb" {
  description = "As in the Sluice module."
  type        = bool
  default     = true
  nullable    = false
}

variable "access_entries" {
  description = "False leaves it to you to let the role into each cluster."
  type        = bool
  default     = true
  nullable    = false
}
