# `npm run package` reads this. docs/settings.md lists the SLUICE_* variables that shape it; whatever depends on them
# is worked out in lib/deploy/stack/. `sluice deploy` makes the same template there without osls, and a test compares them.
service: sluice
frameworkVersion: "4"
configValidationMode: error

provider:
  name: aws
  stage: prod
  region: ${opt:region, env:AWS_REGION, env:AWS_DEFAULT_REGION, 'us-east-1'}
  runtime: nodejs24.x
  architecture: arm64
  # Lambda gives CPU in proportion to memory, and a person is waiting for these cold starts.
  memorySize: 1024
  # API Gateway gives up at 30 s.
  timeout: 29
  versionFunctions: false
  logRetentionInDays: ${file(infra/stack.cjs):logDays}
  environment: ${file(infra/stack.cjs):environment}
  vpc: ${file(infra/stack.cjs):vpc, null}
  # One role for all four, so that a cluster needs one access entry.
  iam:
    role:
      statements: ${file(infra/stack.cjs):statements}

package:
  individually: true
  excludeDevDependencies: false
  patterns: ["!**"]

functions:
  onManifestChange:
    description: Validates and applies manifests from HTTP or S3, and answers reads
    handler: dist/functions/onManifestChange.handler
    package:
      patterns: ["dist/functions/onManifestChange.mjs{,.map}"]
    # Past API Gateway's 30 s on purpose, though a deploy warns of it: a slow apply must finish, even with no reply.
    timeout: 250
    events: ${file(infra/stack.cjs):routes.onManifestChange}
    destinations:
      onFailure:
        type: sqs
        arn: !GetAtt DeadLetterQueue.Arn

  tick:
    description: Sweeps and watches on a schedule, and steps the Rollouts that a wake or an alarm names
    handler: dist/functions/tick.handler
    package:
      patterns: ["dist/functions/tick.mjs{,.map}"]
    memorySize: ${file(infra/stack.cjs):tickMemory}
    timeout: ${file(infra/stack.cjs):tickTimeout}
    # A wake sends the next one. Lambda would take that for a loop, and cut it after 16.
    recursiveLoop: Allow
    # The next tick is a better retry than a late copy of this one.
    maximumRetryAttempts: 0
    maximumEventAge: 60
    events:
      - schedule: rate(1 minute)
      - eventBridge:
          pattern:
            source: [aws.cloudwatch]
            detail-type: [CloudWatch Alarm State Change]
            # Auto Scaling's own alarms change all day, and each event costs a list of Rollouts.
            detail:
              alarmName: [{ anything-but: { prefix: TargetTracking- } }]
      - sqs:
          arn: !GetAtt WakeQueue.Arn
          batchSize: 10
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${file(infra/stack.cjs):wakeConcurrency}

  promote:
    description: Promotes, approves, retries, resumes and restarts a Rollout
    handler: dist/functions/promote.handler
    package:
      patterns: ["dist/functions/promote.mjs{,.map}"]
    events: ${file(infra/stack.cjs):routes.promote}

  abort:
    description: Aborts, rolls back, pauses and undoes a release
    handler: dist/functions/abort.handler
    package:
      patterns: ["dist/functions/abort.mjs{,.map}"]
    reservedConcurrency: ${file(infra/stack.cjs):abortConcurrency, null}
    events: ${file(infra/stack.cjs):routes.abort}

resources:
  Description: Sluice, blue-green and canary releases for Kubernetes
  Resources: ${file(infra/stack.cjs):resources}
  Outputs: ${file(infra/stack.cjs):outputs}
