# Without force_destroy, so that a destroy loses no manifest.
resource "aws_s3_bucket" "manifests" {
  count         = var.bucket ? 1 : 0
  bucket_prefix = "${local.name}-"
}

# An event's version id tells whether its file has been replaced.
resource "aws_s3_bucket_versioning" "manifests" {
  count  = length(aws_s3_bucket.manifests)
  bucket = aws_s3_bucket.manifests[0].id

  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_notification" "manifests" {
  count       = length(aws_s3_bucket.manifests)
  bucket      = aws_s3_bucket.manifests[0].id
  eventbridge = true
}

resource "aws_s3_bucket_public_access_block" "manifests" {
  count                   = length(aws_s3_bucket.manifests)
  bucket                  = aws_s3_bucket.manifests[0].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "manifests" {
  count  = length(aws_s3_bucket.manifests)
  bucket = aws_s3_bucket_public_access_block.manifests[0].bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Principal = "*"
      Action    = "s3:*"
      Resource  = [aws_s3_bucket.manifests[0].arn, "${aws_s3_bucket.manifests[0].arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
}
