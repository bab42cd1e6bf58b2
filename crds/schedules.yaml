# Generated from operator/hopsjobs/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedules.hopsjobs.io
spec:
  group: hopsjobs.io
  scope: Namespaced
  names:
    kind: Schedule
    listKind: ScheduleList
    plural: schedules
    singular: schedule
    shortNames:
    - hsched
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
    - name: Cron
      type: string
      jsonPath: .spec.cron
    - name: Zone
      type: string
      jsonPath: .spec.timeZone
      priority: 1
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Suspended
      type: boolean
      jsonPath: .spec.suspend
    - name: Last fire
      type: date
      jsonPath: .status.lastFireTime
    - name: Next fire
      type: string
      jsonPath: .status.nextFireTime
    - name: Backlog
      type: integer
      jsonPath: .status.backlog
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: When to run a Job, and over which data interval. Each fire creates one OnDemandRun.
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
            description: When to run a Job, and over which data interval.
            properties:
              jobName:
                description: The Job to run, in the same namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              cron:
                description: 'When the Schedule fires: five fields as in Unix cron, six or seven as in Quartz, or a name such
                  as @daily.'
                maxLength: 1000
                minLength: 1
                type: string
              timeZone:
                description: 'The IANA time zone, such as Europe/Berlin, of `cron` and of the times here that name no zone.
                  The default is

                  `UTC`.'
                maxLength: 64
                type: string
              startTime:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: The Schedule fires only after this time, which may be in the past. The default is the time of
                  its creation.
              endTime:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: The Schedule fires up to and including this time, which may be in the past. The default is no
                  end.
              catchup:
                description: When several fires are due, run all of them, oldest first. Otherwise only the latest runs.
                type: boolean
              maxCatchupRuns:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: 'With `catchup`, run at most this many missed fires, the most recent ones. The latest always
                  runs. The default is

                  no limit.'
              skipToDate:
                maxLength: 64
                pattern: ^ *([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?
                  *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$
                type: string
                description: Skip the intervals that lie wholly before this time.
              mergeMissed:
                description: Without `catchup`, extend the latest run's interval backwards so that it includes the missed
                  intervals.
                type: boolean
              maxActiveRuns:
                description: 'The Schedule starts no run while the Job has this many active runs. Runs started by hand count.
                  Other Schedules''

                  runs, ranges and backfills do not. The default is `1`.'
                maximum: 2147483647
                minimum: 1
                type: integer
              whenBusy:
                description: 'What happens to a fire that comes due when `maxActiveRuns` is reached. Wait runs it later, Skip
                  skips it, and

                  Replace cancels the Schedule''s oldest run. The default is `Wait`.'
                enum:
                - Wait
                - Skip
                - Replace
                type: string
              startingDeadlineSeconds:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: 'Skip a fire that is more than this late. `delay` and jitter do not count as lateness. With `mergeMissed`,
                  only

                  the latest fire is checked. The default is no deadline.'
              startTimeOffsetSeconds:
                maximum: 2147483647
                minimum: -2147483648
                type: integer
                description: 'The interval starts at the fire plus this many seconds, so a negative value looks back. The
                  default is to start

                  at the previous fire.'
              endTimeOffsetSeconds:
                maximum: 2147483647
                minimum: -2147483648
                type: integer
                description: The interval ends at the fire plus this many seconds. The default is `0`.
              suspend:
                description: Create no more runs. Active runs go on. After a resume, the fires of the pause run only with
                  `catchup`.
                type: boolean
              jitterSeconds:
                description: 'Delay every fire by up to this many seconds. The delay is derived from the Schedule''s namespace
                  and name, so it

                  is always the same. The interval does not move.'
                maximum: 2147483647
                minimum: 0
                type: integer
              delay:
                maxLength: 64
                type: string
                description: 'An ISO 8601 duration, such as PT6H, to add to each fire in wall-clock time. The interval and
                  the run''s name do

                  not change.'
              waitFor:
                description: The Schedules whose data an interval needs. The interval gets no run until that data is there.
                items:
                  description: A Schedule whose data this one needs.
                  properties:
                    scheduleName:
                      description: 'A Schedule in the same namespace. An interval waits until all overlapping intervals of
                        that Schedule are

                        covered.'
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    lookBack:
                      maxLength: 64
                      type: string
                      description: An ISO 8601 duration, such as P6D. An interval also waits for the upstream data of this
                        long before its start.
                  required:
                  - scheduleName
                  type: object
                maxItems: 100
                type: array
              inOrder:
                description: Start an interval only when all earlier ones are covered.
                type: boolean
              whenStale:
                description: 'What happens to an interval whose upstream data has changed. Mark records a Stale gap, and Rerun
                  also runs the

                  interval again. The default is `Mark`.'
                enum:
                - Mark
                - Rerun
                type: string
              maxIntervalsPerRun:
                description: How many adjacent intervals a catch-up or backfill may give to one run, as one window. The default
                  is `1`.
                maximum: 2147483647
                minimum: 1
                type: integer
              run:
                description: The inputs of the Schedule's runs, such as parameters and a payload.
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
                    description: 'Variables that override the Job''s and the `HOPS_*` variables. Setting them needs the verb
                      `override` on the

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
                    description: 'In place of `payload`: JSON text in a ConfigMap, up to 1 MiB. It is copied when the run
                      starts.'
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
                    description: The last lifecycle phase to run. The phases truncate and destroy run alone. The default is
                      `verify`.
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
                type: object
            required:
            - jobName
            - cron
            type: object
            x-kubernetes-validations:
            - message: startTimeOffsetSeconds must be below endTimeOffsetSeconds, which is 0 by default; to look back from
                the fire, make it negative
              rule: '!has(self.startTimeOffsetSeconds) || self.startTimeOffsetSeconds < (has(self.endTimeOffsetSeconds) ?
                self.endTimeOffsetSeconds : 0)'
            - message: 'run: set at most one of payload, payloadJson, payloadFrom'
              rule: '!has(self.run) || (has(self.run.payload) ? 1 : 0) + (has(self.run.payloadJson) ? 1 : 0) + (has(self.run.payloadFrom)
                ? 1 : 0) <= 1'
          status:
            description: The Schedule's next fire, backlog and coverage.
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
              description:
                description: The cron expression in words.
                type: string
              nextFireTime:
                format: date-time
                type: string
                description: When the next fire is due, including `delay` but not jitter.
              lastFireTime:
                format: date-time
                type: string
                description: The last fire for which a run was created.
              backlog:
                type: integer
                description: How many due fires are waiting for a run.
              coverage:
                description: Which intervals have succeeded, and the gaps between them.
                properties:
                  from:
                    description: Where the first known interval starts.
                    format: date-time
                    type: string
                  through:
                    description: The time up to which every interval has succeeded or is in a gap.
                    format: date-time
                    type: string
                  gaps:
                    description: The newest 100 gaps, oldest first. `kubectl hops gaps` and the SDK read all gaps.
                    items:
                      description: Consecutive intervals that did not succeed, all for the same reason.
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        reason:
                          description: 'Skipped: no run was created. Failed: the latest run failed or was cancelled. Unknown:
                            no result is on record.

                            Waiting: the upstream data is not there yet. Stale: that data has changed since. Ignored: a person
                            marked it.'
                          enum:
                          - Skipped
                          - Failed
                          - Unknown
                          - Waiting
                          - Stale
                          - Ignored
                          type: string
                      required:
                      - from
                      - to
                      - reason
                      type: object
                    type: array
                  totalGaps:
                    type: integer
                    description: How many gaps there are, if that is more than `gaps` lists.
                  ahead:
                    description: The newest 100 periods after `through` that have succeeded, while an earlier interval has
                      yet to run.
                    items:
                      description: A period of time.
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    type: array
                required:
                - from
                - through
                type: object
              waitingFor:
                description: The first 10 periods of upstream data that waiting and stale intervals need.
                items:
                  description: Data that waiting intervals need.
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
                      description: The upstream Schedule. With `inOrder`, it can be this Schedule itself.
                      type: string
                    reason:
                      description: Why the data is not there.
                      enum:
                      - NoSchedule
                      - NotRun
                      - Running
                      - Skipped
                      - Failed
                      - Unknown
                      - Waiting
                      - Stale
                      type: string
                    run:
                      type: string
                      description: The run that is working on the data or that failed, if it is known.
                    message:
                      description: The cause in words.
                      type: string
                  required:
                  - from
                  - to
                  - scheduleName
                  - reason
                  - message
                  type: object
                type: array
              marks:
                description: The latest 20 marks, oldest first.
                items:
                  description: A result that a person gave to some intervals.
                  properties:
                    from:
                      description: The start of the period.
                      format: date-time
                      type: string
                    to:
                      description: The end of the period.
                      format: date-time
                      type: string
                    as:
                      description: The result that the intervals were given.
                      enum:
                      - Done
                      - Stale
                      - Ignored
                      type: string
                    note:
                      description: Why the intervals were marked.
                      type: string
                    at:
                      description: When the intervals were marked.
                      format: date-time
                      type: string
                    run:
                      description: The backfill that made the mark.
                      type: string
                    uid:
                      description: That backfill's UID.
                      type: string
                  required:
                  - from
                  - to
                  - as
                  - at
                  - run
                  - uid
                  type: object
                type: array
              cursor:
                description: The last fire that was run or skipped.
                properties:
                  cron:
                    description: The cron expression. It is empty until the Schedule has been ready once.
                    type: string
                  timeZone:
                    description: The time zone of that expression.
                    type: string
                  since:
                    format: date-time
                    type: string
                    description: When the expression was edited. Nothing fires for the time before.
                  fire:
                    format: date-time
                    type: string
                    description: The last fire that was run or skipped. The next interval starts here.
                  suspended:
                    description: Whether the Schedule was suspended when the operator last saw it.
                    type: boolean
                  movedBackFrom:
                    format: date-time
                    type: string
                    description: Where `fire` was when it was found to lie in the future. It is cleared at the next fire.
                type: object
              tracking:
                description: The operator's own records, from which `coverage` is derived.
                properties:
                  results:
                    description: The result of every interval, in a packed form.
                    type: string
                  running:
                    description: The runs that work on intervals now. Only these can replace an earlier result.
                    items:
                      description: 'A run, and the fires that it works on: those after `from`, up to and including `to`.'
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        name:
                          description: The run's name.
                          type: string
                        uid:
                          description: The run's UID.
                          type: string
                        outdated:
                          description: The fires whose upstream data has changed since the run started.
                          items:
                            description: A period of time.
                            properties:
                              from:
                                description: The start of the period.
                                format: date-time
                                type: string
                              to:
                                description: The end of the period.
                                format: date-time
                                type: string
                            required:
                            - from
                            - to
                            type: object
                          type: array
                      required:
                      - from
                      - to
                      - name
                      - uid
                      type: object
                    type: array
                  failed:
                    description: The newest failed runs whose intervals no other run has worked on since.
                    items:
                      description: 'A run, and the fires that it works on: those after `from`, up to and including `to`.'
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        name:
                          description: The run's name.
                          type: string
                        uid:
                          description: The run's UID.
                          type: string
                        outdated:
                          description: The fires whose upstream data has changed since the run started.
                          items:
                            description: A period of time.
                            properties:
                              from:
                                description: The start of the period.
                                format: date-time
                                type: string
                              to:
                                description: The end of the period.
                                format: date-time
                                type: string
                            required:
                            - from
                            - to
                            type: object
                          type: array
                      required:
                      - from
                      - to
                      - name
                      - uid
                      type: object
                    type: array
                  backfills:
                    description: The active backfills that run covered intervals again. Downstream Schedules wait for them.
                    items:
                      description: 'A run, and the fires that it works on: those after `from`, up to and including `to`.'
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        name:
                          description: The run's name.
                          type: string
                        uid:
                          description: The run's UID.
                          type: string
                        outdated:
                          description: The fires whose upstream data has changed since the run started.
                          items:
                            description: A period of time.
                            properties:
                              from:
                                description: The start of the period.
                                format: date-time
                                type: string
                              to:
                                description: The end of the period.
                                format: date-time
                                type: string
                            required:
                            - from
                            - to
                            type: object
                          type: array
                      required:
                      - from
                      - to
                      - name
                      - uid
                      type: object
                    type: array
                  changes:
                    description: The changes that downstream Schedules have yet to process.
                    items:
                      description: Data time that was run again or became stale, and that a downstream Schedule has yet to
                        process.
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        number:
                          description: The sequence number of the change.
                          type: integer
                      required:
                      - from
                      - to
                      - number
                      type: object
                    type: array
                  lastChange:
                    description: The number of the latest change.
                    type: integer
                  lateRuns:
                    description: When intervals were run late or again, in up to 30 periods. A new `waitFor` finds stale intervals
                      by these.
                    items:
                      description: Fires that one or more runs worked on, other than in the Schedule's own first run on time.
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                        started:
                          format: date-time
                          type: string
                          description: A time at or after which each of these fires had a run start, if one is known.
                        ended:
                          description: When the last of these runs ended.
                          format: date-time
                          type: string
                      required:
                      - from
                      - to
                      - ended
                      type: object
                    type: array
                  upstreams:
                    description: How far the Schedule has followed each Schedule in `waitFor`.
                    items:
                      description: How far a Schedule has followed one of the Schedules that it waits for.
                      properties:
                        name:
                          description: The upstream Schedule's name.
                          type: string
                        uid:
                          description: The upstream Schedule's UID. It is empty while that Schedule does not exist.
                          type: string
                        lastChange:
                          description: The number of the last upstream change that was processed.
                          type: integer
                        absent:
                          description: 'Upstream data time that was missing when a run started without it. When that data
                            arrives, the intervals that

                            needed it become stale.'
                          items:
                            description: A period of time.
                            properties:
                              from:
                                description: The start of the period.
                                format: date-time
                                type: string
                              to:
                                description: The end of the period.
                                format: date-time
                                type: string
                            required:
                            - from
                            - to
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    type: array
                  lastRerun:
                    description: The last number that was used for a repeated run of a fire, such as 1 for a name that ends
                      with `-r1`.
                    type: integer
                  requestedSkips:
                    description: 'The fires that were skipped on request, such as by a pause, and so need no attention: the
                      newest 500 periods.'
                    items:
                      description: A period of time.
                      properties:
                        from:
                          description: The start of the period.
                          format: date-time
                          type: string
                        to:
                          description: The end of the period.
                          format: date-time
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    type: array
                  alerted:
                    description: For each kind of alert, the last fire that needs no further alert.
                    items:
                      description: The last fire that needs no further alert of one kind.
                      properties:
                        afterSeconds:
                          description: The `afterSeconds` of the `late` alerts. 0 stands for the `missed` alerts of a Schedule
                            that is not ready.
                          type: integer
                        fire:
                          description: The last fire that needs no further alert.
                          format: date-time
                          type: string
                      required:
                      - fire
                      type: object
                    type: array
                type: object
              notices:
                description: The `missed` and `late` alerts that have yet to be sent.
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
            type: object
            default:
              observedGeneration: -1
