# Generated from operator/hopsjobs/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ondemandruns.hopsjobs.io
spec:
  group: hopsjobs.io
  scope: Namespaced
  names:
    kind: OnDemandRun
    listKind: OnDemandRunList
    plural: ondemandruns
    singular: ondemandrun
    shortNames:
    - hrun
    categories:
    - hops
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Job
      type: string
      jsonPath: .spec.jobName
    - name: State
      type: string
      jsonPath: .status.state
    - name: Progress
      type: string
      jsonPath: .status.progress
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: From
      type: string
      jsonPath: .spec.startTime
    - name: To
      type: string
      jsonPath: .spec.endTime
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One run of a Job, started by a person, a Schedule, a trigger or a parent run.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One run of a Job. Only parallelism, priority, suspend, restartGeneration, cancel and saveSnapshot
              can change.
            properties:
              args:
                description: Arguments to append, unchanged, to each task's `args`. Setting them needs the verb `override`
                  on the Job.
                items:
                  maxLength: 131000
                  type: string
                maxItems: 1000
                type: array
              env:
                description: 'Variables that override the Job''s and the `HOPS_*` variables. Setting them needs the verb `override`
                  on the

                  Job.'
                items:
                  description: An environment variable for the run's pods.
                  properties:
                    name:
                      description: The variable's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    value:
                      description: The variable's value. It reaches the pod unchanged, and `$(VAR)` is not expanded.
                      maxLength: 131000
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 500
                type: array
              parameters:
                description: Values for the Job's parameters, by name.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              payload:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                description: Records to split over the instances. Kubernetes rewrites some values here, but not in `payloadJson`.
              payloadJson:
                maxLength: 1048576
                type: string
                description: 'In place of `payload`: the records as JSON text of up to 1 MiB, which reaches the pods unchanged.'
              payloadFrom:
                description: 'In place of `payload`: JSON text in a ConfigMap, up to 1 MiB. It is copied when the run starts.'
                properties:
                  configMap:
                    description: A ConfigMap key that holds a JSON array of objects.
                    properties:
                      name:
                        description: The object's name, in this namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      key:
                        description: The key in its data.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    - key
                    type: object
                required:
                - configMap
                type: object
              phase:
                description: The last lifecycle phase to run. The phases truncate and destroy run alone. The default is `verify`.
                enum:
                - validate
                - create
                - build
                - verify
                - truncate
                - destroy
                type: string
              noLifecycle:
                description: Run `phase` without the phases before it.
                type: boolean
              targets:
                description: Run only the tasks whose whole key matches one of these RE2 patterns.
                items:
                  maxLength: 1000
                  type: string
                maxItems: 1000
                type: array
              dirty:
                description: Run the tasks whose whole key matches one of these RE2 patterns even if they are up to date.
                items:
                  maxLength: 1000
                  type: string
                maxItems: 1000
                type: array
              force:
                description: Run every task even if it is up to date.
                type: boolean
              keepGoing:
                description: After a failure, still start later phases and range values.
                type: boolean
              jobName:
                description: The Job to run. The run waits for it to exist.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              startTime:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: 'The start of the interval, which the pods get as `HOPS_START_TIME`. A time without a zone is
                  in UTC, or in the

                  Schedule''s `timeZone` for a backfill.'
              endTime:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: The end of the interval, which is excluded. The pods get it as `HOPS_END_TIME`.
              logicalDate:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: The time that the pods get as `HOPS_LOGICAL_DATE`. The default is `startTime`.
              dryRun:
                description: Create no pods, and show in the status what would run.
                type: boolean
              ranges:
                description: Create a child run for each value of a parameter. With several ranges, there is one for each
                  combination.
                items:
                  description: The values of one parameter, each of which gets a child run.
                  properties:
                    name:
                      description: One of the Job's parameters.
                      maxLength: 63
                      type: string
                    start:
                      description: The first value.
                      x-kubernetes-preserve-unknown-fields: true
                    end:
                      description: The end of the range, which is excluded.
                      x-kubernetes-preserve-unknown-fields: true
                    step:
                      description: 'A number above zero, or an ISO 8601 duration such as PT6H for dates and times. The default
                        is `1`, or `P1D` for

                        dates and times.'
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - start
                  - end
                  type: object
                maxItems: 10
                type: array
              backfill:
                description: Create a child run for each of a Schedule's intervals between `startTime` and `endTime`.
                properties:
                  scheduleName:
                    description: The Schedule whose intervals to run.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  reprocess:
                    description: 'Missing runs the intervals that have not succeeded or are stale, except those that are waiting
                      or ignored. All

                      runs every interval. The default is `Missing`.'
                    enum:
                    - Missing
                    - All
                    type: string
                  order:
                    description: Which intervals run first. The default is `OldestFirst`.
                    enum:
                    - OldestFirst
                    - NewestFirst
                    type: string
                  maxIntervalsPerRun:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: How many adjacent intervals one child run may get, as one window. The default is the Schedule's
                      value.
                  downstream:
                    description: 'Afterwards, run the intervals that this backfill made stale or unblocked in the Schedules
                      that wait for this

                      one.'
                    type: boolean
                  ignoreUpstream:
                    description: Do not wait for the Schedule's `waitFor` and `inOrder`, and also run the intervals that are
                      waiting.
                    type: boolean
                  mark:
                    enum:
                    - Done
                    - Stale
                    - Ignored
                    type: string
                    description: Run nothing, and record the intervals as Done, Stale or Ignored.
                  note:
                    description: Why the intervals are marked. The Schedule keeps the note with the mark.
                    maxLength: 1000
                    type: string
                required:
                - scheduleName
                type: object
                x-kubernetes-validations:
                - message: note is only for a mark
                  rule: has(self.mark) || !has(self.note)
              repairOf:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: 'An ended run to repair. This run takes its inputs, and redoes only what failed and what depends
                  on that, with the

                  current Job.'
              fromSnapshot:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: A named snapshot, mounted read-only at `HOPS_INITIAL_SNAPSHOT`.
              notAfter:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: 'If the run has not started by this time, it ends KILLED. Set it on runs that are kept in Git,
                  so that a rebuilt

                  cluster does not run them again.'
              parallelism:
                description: How many children of a range or backfill run at a time. The default is `1`.
                maximum: 2147483647
                minimum: 1
                type: integer
              priority:
                maximum: 2147483647
                minimum: -2147483648
                type: integer
                description: 'Runs with a higher priority go first when they wait for a Pool or for `maxConcurrentRuns`. The
                  default is the

                  parent run''s priority, or else the Job''s.'
              suspend:
                description: Stop the pods gracefully and keep the progress. Set it to false to resume.
                type: boolean
              restartGeneration:
                description: Raise this number to stop the pods and start the unfinished instances again, with the current
                  Job.
                maximum: 2147483647
                minimum: 0
                type: integer
              cancel:
                description: Stop the run for good. Its workspace is deleted unless `saveSnapshot` is set. This cannot be
                  undone.
                type: boolean
              saveSnapshot:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: When the run ends, keep its workspace under this name.
            required:
            - jobName
            type: object
            x-kubernetes-validations:
            - messageExpression: '!(has(self.args) ? has(oldSelf.args) && self.args == oldSelf.args : !has(oldSelf.args))
                ? ''args cannot change; make a new run'' : !(has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env :
                !has(oldSelf.env)) ? ''env cannot change; make a new run'' : !(has(self.parameters) ? has(oldSelf.parameters)
                && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)) ? ''parameters cannot change; make a
                new run'' : !(has(self.payload) ? has(oldSelf.payload) && self.payload == oldSelf.payload : !has(oldSelf.payload))
                ? ''payload cannot change; make a new run'' : !(has(self.payloadJson) ? has(oldSelf.payloadJson) && self.payloadJson
                == oldSelf.payloadJson : !has(oldSelf.payloadJson)) ? ''payloadJson cannot change; make a new run'' : !(has(self.payloadFrom)
                ? has(oldSelf.payloadFrom) && self.payloadFrom == oldSelf.payloadFrom : !has(oldSelf.payloadFrom)) ? ''payloadFrom
                cannot change; make a new run'' : !(has(self.phase) ? has(oldSelf.phase) && self.phase == oldSelf.phase :
                !has(oldSelf.phase)) ? ''phase cannot change; make a new run'' : !(has(self.noLifecycle) ? has(oldSelf.noLifecycle)
                && self.noLifecycle == oldSelf.noLifecycle : !has(oldSelf.noLifecycle)) ? ''noLifecycle cannot change; make
                a new run'' : !(has(self.targets) ? has(oldSelf.targets) && self.targets == oldSelf.targets : !has(oldSelf.targets))
                ? ''targets cannot change; make a new run'' : !(has(self.dirty) ? has(oldSelf.dirty) && self.dirty == oldSelf.dirty
                : !has(oldSelf.dirty)) ? ''dirty cannot change; make a new run'' : !(has(self.force) ? has(oldSelf.force)
                && self.force == oldSelf.force : !has(oldSelf.force)) ? ''force cannot change; make a new run'' : !(has(self.keepGoing)
                ? has(oldSelf.keepGoing) && self.keepGoing == oldSelf.keepGoing : !has(oldSelf.keepGoing)) ? ''keepGoing cannot
                change; make a new run'' : !(has(self.jobName) ? has(oldSelf.jobName) && self.jobName == oldSelf.jobName :
                !has(oldSelf.jobName)) ? ''jobName cannot change; make a new run'' : !(has(self.startTime) ? has(oldSelf.startTime)
                && self.startTime == oldSelf.startTime : !has(oldSelf.startTime)) ? ''startTime cannot change; make a new
                run'' : !(has(self.endTime) ? has(oldSelf.endTime) && self.endTime == oldSelf.endTime : !has(oldSelf.endTime))
                ? ''endTime cannot change; make a new run'' : !(has(self.logicalDate) ? has(oldSelf.logicalDate) && self.logicalDate
                == oldSelf.logicalDate : !has(oldSelf.logicalDate)) ? ''logicalDate cannot change; make a new run'' : !(has(self.dryRun)
                ? has(oldSelf.dryRun) && self.dryRun == oldSelf.dryRun : !has(oldSelf.dryRun)) ? ''dryRun cannot change; make
                a new run'' : !(has(self.ranges) ? has(oldSelf.ranges) && self.ranges == oldSelf.ranges : !has(oldSelf.ranges))
                ? ''ranges cannot change; make a new run'' : !(has(self.backfill) ? has(oldSelf.backfill) && self.backfill
                == oldSelf.backfill : !has(oldSelf.backfill)) ? ''backfill cannot change; make a new run'' : !(has(self.repairOf)
                ? has(oldSelf.repairOf) && self.repairOf == oldSelf.repairOf : !has(oldSelf.repairOf)) ? ''repairOf cannot
                change; make a new run'' : !(has(self.fromSnapshot) ? has(oldSelf.fromSnapshot) && self.fromSnapshot == oldSelf.fromSnapshot
                : !has(oldSelf.fromSnapshot)) ? ''fromSnapshot cannot change; make a new run'' : !(has(self.notAfter) ? has(oldSelf.notAfter)
                && self.notAfter == oldSelf.notAfter : !has(oldSelf.notAfter)) ? ''notAfter cannot change; make a new run''
                : ''cannot change; make a new run'''
              rule: 'self == oldSelf || (has(self.args) ? has(oldSelf.args) && self.args == oldSelf.args : !has(oldSelf.args))
                && (has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env : !has(oldSelf.env)) && (has(self.parameters)
                ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)) && (has(self.payload)
                ? has(oldSelf.payload) && self.payload == oldSelf.payload : !has(oldSelf.payload)) && (has(self.payloadJson)
                ? has(oldSelf.payloadJson) && self.payloadJson == oldSelf.payloadJson : !has(oldSelf.payloadJson)) && (has(self.payloadFrom)
                ? has(oldSelf.payloadFrom) && self.payloadFrom == oldSelf.payloadFrom : !has(oldSelf.payloadFrom)) && (has(self.phase)
                ? has(oldSelf.phase) && self.phase == oldSelf.phase : !has(oldSelf.phase)) && (has(self.noLifecycle) ? has(oldSelf.noLifecycle)
                && self.noLifecycle == oldSelf.noLifecycle : !has(oldSelf.noLifecycle)) && (has(self.targets) ? has(oldSelf.targets)
                && self.targets == oldSelf.targets : !has(oldSelf.targets)) && (has(self.dirty) ? has(oldSelf.dirty) && self.dirty
                == oldSelf.dirty : !has(oldSelf.dirty)) && (has(self.force) ? has(oldSelf.force) && self.force == oldSelf.force
                : !has(oldSelf.force)) && (has(self.keepGoing) ? has(oldSelf.keepGoing) && self.keepGoing == oldSelf.keepGoing
                : !has(oldSelf.keepGoing)) && (has(self.jobName) ? has(oldSelf.jobName) && self.jobName == oldSelf.jobName
                : !has(oldSelf.jobName)) && (has(self.startTime) ? has(oldSelf.startTime) && self.startTime == oldSelf.startTime
                : !has(oldSelf.startTime)) && (has(self.endTime) ? has(oldSelf.endTime) && self.endTime == oldSelf.endTime
                : !has(oldSelf.endTime)) && (has(self.logicalDate) ? has(oldSelf.logicalDate) && self.logicalDate == oldSelf.logicalDate
                : !has(oldSelf.logicalDate)) && (has(self.dryRun) ? has(oldSelf.dryRun) && self.dryRun == oldSelf.dryRun :
                !has(oldSelf.dryRun)) && (has(self.ranges) ? has(oldSelf.ranges) && self.ranges == oldSelf.ranges : !has(oldSelf.ranges))
                && (has(self.backfill) ? has(oldSelf.backfill) && self.backfill == oldSelf.backfill : !has(oldSelf.backfill))
                && (has(self.repairOf) ? has(oldSelf.repairOf) && self.repairOf == oldSelf.repairOf : !has(oldSelf.repairOf))
                && (has(self.fromSnapshot) ? has(oldSelf.fromSnapshot) && self.fromSnapshot == oldSelf.fromSnapshot : !has(oldSelf.fromSnapshot))
                && (has(self.notAfter) ? has(oldSelf.notAfter) && self.notAfter == oldSelf.notAfter : !has(oldSelf.notAfter))'
            - message: cancel cannot be unset
              rule: '!has(oldSelf.cancel) || !oldSelf.cancel || has(self.cancel) && self.cancel'
            - message: set at most one of payload, payloadJson, payloadFrom
              rule: '(has(self.payload) ? 1 : 0) + (has(self.payloadJson) ? 1 : 0) + (has(self.payloadFrom) ? 1 : 0) <= 1'
            - message: set at most one of ranges, backfill, repairOf
              rule: '(has(self.ranges) ? 1 : 0) + (has(self.backfill) ? 1 : 0) + (has(self.repairOf) ? 1 : 0) <= 1'
          status:
            description: What has become of the run.
            properties:
              observedGeneration:
                description: The generation of the spec that this status is about.
                type: integer
              conditions:
                description: The `Ready` condition, and any other conditions that are true.
                items:
                  description: A standard Kubernetes condition.
                  properties:
                    type:
                      description: The condition's name, such as Ready or Stalled.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The cause, as one word.
                      type: string
                    message:
                      description: The cause in words.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              state:
                description: The run's state. PENDING, SKIPPED, EXCLUDED and UPSTREAM_FAILED occur only for tasks.
                enum:
                - ACCEPTED
                - SUBMITTED
                - RUNNING
                - SUSPENDED
                - FINISHED
                - FAILED
                - KILLED
                - INITIALIZATION_FAILED
                - FRAMEWORK_FAILURE
                - PENDING
                - SKIPPED
                - EXCLUDED
                - UPSTREAM_FAILED
                type: string
              reason:
                description: Why the run is in this state, as one word.
                type: string
              message:
                description: The cause in words. For a failure, it has the pod, its exit code, and up to 2 KiB of its last
                  log lines.
                type: string
              progress:
                description: How many instances, tasks or child runs have finished, out of all.
                type: string
              startedAt:
                format: date-time
                type: string
                description: When the run started.
              finishedAt:
                format: date-time
                type: string
                description: When the run ended.
              appUrl:
                type: string
                description: 'For an app: the address at which it is reached.'
              tasks:
                description: Each task in each phase. A range or backfill has one entry, whose instances are its children.
                items:
                  description: The progress of one task in one phase.
                  properties:
                    key:
                      description: The task's key.
                      type: string
                    phase:
                      enum:
                      - validate
                      - create
                      - build
                      - verify
                      - truncate
                      - destroy
                      type: string
                      description: The lifecycle phase.
                    probe:
                      description: Whether this entry is about the task's `upToDateIf` or `waitUntil` command.
                      type: boolean
                    wait:
                      description: 'With `probe`: whether the command is that of `waitUntil`.'
                      type: boolean
                    nodes:
                      description: 'In a run of over 50 tasks and phases, tasks with the same status share an entry. These
                        are their positions, and

                        `key` is that of the first.'
                      type: string
                    state:
                      description: The task's state.
                      enum:
                      - ACCEPTED
                      - SUBMITTED
                      - RUNNING
                      - SUSPENDED
                      - FINISHED
                      - FAILED
                      - KILLED
                      - INITIALIZATION_FAILED
                      - FRAMEWORK_FAILURE
                      - PENDING
                      - SKIPPED
                      - EXCLUDED
                      - UPSTREAM_FAILED
                      type: string
                    failure:
                      description: The state that the task will end in, once an instance has failed for good.
                      enum:
                      - ACCEPTED
                      - SUBMITTED
                      - RUNNING
                      - SUSPENDED
                      - FINISHED
                      - FAILED
                      - KILLED
                      - INITIALIZATION_FAILED
                      - FRAMEWORK_FAILURE
                      - PENDING
                      - SKIPPED
                      - EXCLUDED
                      - UPSTREAM_FAILED
                      type: string
                    reason:
                      description: Why the task is in this state, as one word.
                      type: string
                    message:
                      description: The cause in words.
                      type: string
                    instances:
                      description: How many instances the task has.
                      type: integer
                    records:
                      type: integer
                      description: How many records the task took from a dependency, with `forEach` or `runJob.payloadFromTask`.
                    recordsPerInstance:
                      description: 'With `forEach`: how many records each instance gets.'
                      type: integer
                    active:
                      description: The instances that have a pod or child run now, as ranges such as `0-41,43`.
                      type: string
                    finished:
                      description: The instances that succeeded.
                      type: string
                    failed:
                      description: The instances that failed and will not be retried.
                      type: string
                    skipped:
                      description: Instances that had nothing to do, empty payload slices, and intervals that a backfill found
                        covered.
                      type: string
                    outputs:
                      description: The instances that gave an output.
                      type: string
                    outputUnread:
                      description: 'Whether an instance may have given an output that was not kept, because nothing needed
                        it at the time or because

                        it was plain text.'
                      type: boolean
                    attempts:
                      description: The highest attempt number so far.
                      type: integer
                    retries:
                      description: The retry state of the instances that are past their first attempt.
                      items:
                        description: A group of instances that are past their first attempt, and have the same retry state.
                        properties:
                          instances:
                            description: The instances in the group.
                            type: string
                          attempt:
                            description: The number of the present attempt, or of the next one if none is active.
                            type: integer
                          failures:
                            description: How much of `maxRetries` has been used.
                            type: integer
                          disruptions:
                            description: How much of `maxDisruptions` has been used.
                            type: integer
                          escalations:
                            description: How many tiers `escalateTier` has moved the attempt up.
                            type: integer
                          notBefore:
                            format: date-time
                            type: string
                            description: The earliest time for the next attempt.
                          backoffs:
                            description: How many attempts in a row have failed, since the last one that ran for ten minutes.
                            type: integer
                        type: object
                      type: array
                    topics:
                      description: The first 100 slices of the payload.
                      items:
                        description: One instance's slice of the payload.
                        properties:
                          name:
                            description: The slice's name, which the pod gets as `HOPS_TOPIC`.
                            type: string
                          records:
                            description: How many records the slice has.
                            type: integer
                        required:
                        - name
                        - records
                        type: object
                      type: array
                    deadline:
                      format: date-time
                      type: string
                      description: When `waitUntil` gives up.
                    startedAt:
                      format: date-time
                      type: string
                      description: When the task started.
                    finishedAt:
                      format: date-time
                      type: string
                      description: When the task ended.
                  required:
                  - state
                  type: object
                type: array
              children:
                description: 'For a range or backfill: the counts of its child runs.'
                properties:
                  total:
                    description: How many child runs there will be in all.
                    type: integer
                  active:
                    description: How many child runs are active.
                    type: integer
                  finished:
                    description: How many child runs succeeded.
                    type: integer
                  failed:
                    description: How many child runs did not succeed.
                    type: integer
                  skipped:
                    description: How many intervals were already covered.
                    type: integer
                  preview:
                    description: In a dry run, the first 100 children that would run.
                    items:
                      type: string
                    type: array
                required:
                - total
                - active
                - finished
                - failed
                type: object
              jobUid:
                type: string
                description: The UID of the Job with which the run started.
              revision:
                type: string
                description: The ControllerRevision that holds the Job as this run uses it.
              checksOutputLines:
                description: Whether `outputInLog` is enforced. It is not for a run that was started by a release without
                  that field.
                type: boolean
              images:
                description: The first 50 images that the run's ended pods used, as `NAME@DIGEST`.
                items:
                  type: string
                type: array
              restartGeneration:
                description: The last `restartGeneration` that was carried out, its parent's restarts included.
                type: integer
              restarts:
                description: How many times the run was restarted.
                type: integer
              deadline:
                format: date-time
                type: string
                description: When `runTimeoutSeconds` runs out. Time spent suspended or waiting for Pools moves it.
              suspendedAt:
                format: date-time
                type: string
                description: When the run was suspended, if it is suspended now.
              poolWaitSince:
                format: date-time
                type: string
                description: Since when the run has had no pod, and has waited for a Pool.
              poolWaitSeconds:
                description: How long the run's earlier waits for Pools lasted in all.
                type: integer
              payloadRecords:
                type: integer
                description: How many records the payload has, if there is one.
              inputs:
                type: string
                description: 'For a repair or backfill: what it took from the other run or the Schedule when it started, as
                  JSON.'
              parameters:
                type: string
                description: The spec's parameters when the run started, as JSON.
              schedule:
                type: string
                description: 'For a repair of a Schedule''s run or of a backfill''s child: that Schedule.'
              fireTime:
                format: date-time
                type: string
                description: 'For a repair of a Schedule''s run: that run''s fire.'
              upstream:
                description: 'For a triggered run and its repairs: what the `HOPS_UPSTREAM_*` variables hold.'
                properties:
                  job:
                    description: The upstream Job's name.
                    type: string
                  run:
                    description: The upstream run's name.
                    type: string
                  state:
                    description: The state in which the upstream run ended.
                    type: string
                  message:
                    description: The upstream run's message.
                    type: string
                type: object
              covers:
                items:
                  description: 'The fires of a Schedule whose coverage depends on a run''s result: those after `from`, up
                    to and including

                    `to`.'
                  properties:
                    from:
                      description: The start of the period.
                      format: date-time
                      type: string
                    to:
                      description: The end of the period.
                      format: date-time
                      type: string
                    scheduleName:
                      description: The Schedule's name.
                      type: string
                  required:
                  - from
                  - to
                  - scheduleName
                  type: object
                type: array
                description: The fires whose coverage depends on this run's result. They are worked out when the run starts.
              coverageNote:
                description: Why a backfill will not change its Schedule's coverage.
                type: string
              plan:
                description: 'For a backfill with `downstream`: each Schedule''s part, in the order in which they run.'
                items:
                  description: What a backfill with `downstream` expects to run for one Schedule, in data time.
                  properties:
                    from:
                      description: The start of the period.
                      format: date-time
                      type: string
                    to:
                      description: The end of the period.
                      format: date-time
                      type: string
                    scheduleName:
                      description: The Schedule's name.
                      type: string
                    intervals:
                      description: How many of the Schedule's intervals are expected to run.
                      type: integer
                  required:
                  - from
                  - to
                  - scheduleName
                  - intervals
                  type: object
                type: array
              repairedBy:
                type: string
                description: The repair that took this run over.
              workspace:
                type: string
                description: The PersistentVolumeClaim that is mounted at `HOPS_WORKSPACE`.
              initialSnapshot:
                type: string
                description: The PersistentVolumeClaim that is mounted at `HOPS_INITIAL_SNAPSHOT`.
              snapshot:
                type: string
                description: The name under which the workspace was kept.
              snapshotError:
                description: Why `saveSnapshot` kept nothing.
                type: string
              obsoleteConfigMaps:
                description: Copies of scripts from before a restart that have yet to be deleted.
                items:
                  type: string
                type: array
              triggers:
                description: The Jobs whose triggered run has yet to be created.
                items:
                  type: string
                type: array
              triggerOutput:
                description: A copy of the run's output, for as long as `triggers` is not empty. An output over 64 KiB has
                  none.
                properties:
                  text:
                    type: string
                    description: The records of the run's last tasks, as JSON.
                  unread:
                    description: The key of a last task that may have given an output which was not kept.
                    type: string
                  rulesOutDefault:
                    description: Whether a run that gave no records hands on an empty payload instead of its Job's default.
                    type: boolean
                type: object
              notices:
                description: The alerts and emails that have yet to be sent.
                items:
                  description: An alert or an email that has not been delivered yet.
                  properties:
                    id:
                      description: An identifier that is unique within the object. It becomes a label, by which Alertmanager
                        drops a repeat.
                      type: string
                    status:
                      description: The event.
                      enum:
                      - started
                      - finished
                      - failed
                      - killed
                      - long_running
                      - missed
                      - late
                      type: string
                    at:
                      description: When the event happened.
                      format: date-time
                      type: string
                    receiver:
                      description: The receiver, if the notice comes from `alerts`.
                      type: string
                    severity:
                      description: How urgent the alert is.
                      enum:
                      - critical
                      - warning
                      - info
                      type: string
                    email:
                      description: The addresses, joined by commas, if the notice comes from `emailNotifications`.
                      type: string
                    task:
                      description: The task's key, if the event is about one task.
                      type: string
                    interval:
                      description: The data time that the run is about.
                      type: string
                    summary:
                      description: What happened, in words.
                      type: string
                    folded:
                      description: The events that the notice stands for, if it is a summary. `at` is then the time of the
                        last.
                      properties:
                        count:
                          description: How many events there were.
                          type: integer
                        since:
                          description: When the first event happened.
                          format: date-time
                          type: string
                        first:
                          description: The first event, in words.
                          type: string
                        last:
                          description: The last event, in words.
                          type: string
                      required:
                      - count
                      - since
                      - first
                      - last
                      type: object
                  required:
                  - id
                  - status
                  - at
                  type: object
                type: array
              longRunningTold:
                description: Which of the Job's long_running alerts were raised, by position.
                type: string
            type: object
            default:
              observedGeneration: -1
