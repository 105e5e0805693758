locals {
  alarm_topics = concat(var.alarm_topics, aws_sns_topic.alarms[*].arn)
  queue_names  = { wakes = aws_sqs_queue.wakes.name, dead_letters = aws_sqs_queue.dead_letters.name }

  queue_alarms = {
    for name, alarm in local.stack.queue_alarms :
    name => merge(alarm, { dimensions = { QueueName = local.queue_names[alarm.queue] } })
  }

  cluster_alarms = merge([
    for alias in keys(local.clusters) : {
      for name, alarm in local.stack.cluster_alarms : "${name}-${alias}" => merge(alarm, {
        description = replace(alarm.description, "{cluster}", alias)
        dimensions  = { Stack = local.name, Cluster = alias }
        # A tick reports when its watch ends, so a minute may have two reports and the next none.
        periods = alarm.periods + (alarm.waits_for_watch ? floor(var.watch_seconds / 60) : 0)
      })
    }
  ]...)
}

resource "aws_sns_topic" "alarms" {
  count = length(var.alarm_topics) == 0 ? 1 : 0
  name  = "${local.name}-alarms"
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each            = merge(local.queue_alarms, local.cluster_alarms)
  alarm_name          = "${local.name}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  period              = each.value.period_seconds
  evaluation_periods  = each.value.periods
  treat_missing_data  = each.value.missing_data
  alarm_actions       = local.alarm_topics
  ok_actions          = local.alarm_topics
}
