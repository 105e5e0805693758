terraform {
  # A variable's validation reads other variables.
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source = "hashicorp/aws"
      # A resource takes a region of its own, for clusters in other regions.
      version = "~> 6.0"
    }
  }
}
