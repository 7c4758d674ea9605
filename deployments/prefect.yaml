# oddflow's deployments, for a work pool named "oddflow". `oddflow serve` runs the same on one machine, and
# does the audits in its own process, where they start at once.
#
#   prefect deploy --all --prefect-file deployments/prefect.yaml
#
# Workers need oddflow installed, and ODDFLOW_DATABASE_URL or ODDFLOW_BLOCK in their environment.
name: oddflow
pull: []

deployments:
  - name: on-verdict
    entrypoint: oddflow.jobs.audits.audit
    work_pool:
      name: oddflow
    # A run audits all that is pending, and stays for up to 30 seconds while more comes. So one serves a whole burst,
    # and a second would only pay the model for the same audits. The sweep takes what a run just missed.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    triggers:
      - name: "oddflow: audit each permitted crossing"
        expect: [oddflow.verdict.permitted]
        within: 3

  - name: every-minute
    entrypoint: oddflow.jobs.audits.sweep
    work_pool:
      name: oddflow
    schedules:
      - interval: 60
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  # It erases nothing unless its worker has ODDFLOW_RETENTION, such as 90d.
  - name: daily
    entrypoint: oddflow.jobs.retention.retention
    work_pool:
      name: oddflow
    schedules:
      - interval: 86400
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  # On a schedule, because an ask or a hold that comes by another door than a flow sends no event.
  - name: announce
    entrypoint: oddflow.jobs.audits.announce
    work_pool:
      name: oddflow
    schedules:
      - interval: 30
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - name: on-silence
    entrypoint: oddflow.jobs.audits.reap
    work_pool:
      name: oddflow
    triggers:
      - name: "oddflow: look at a silent run"
        expect: [prefect.automation.triggered]
        match:
          prefect.resource.name: "oddflow: crash zombie runs" # in automations.yaml
        parameters:
          flow_run_id: "{{ event.payload.triggering_labels['prefect.resource.id'].split('.')[-1] }}"

  # The messages hold ids only, because chat tools render markup in whatever they are sent.
  - name: on-trouble
    entrypoint: oddflow.jobs.audits.alert
    work_pool:
      name: oddflow
    triggers:
      - name: "oddflow: repeated blocks in one workflow"
        expect: [oddflow.verdict.blocked]
        for_each: [prefect.resource.id]
        threshold: 3
        within: 600
        parameters:
          message: "A workflow was blocked 3 times in 10 minutes. See: oddflow show {{ event.payload.verdict_id }}"
      - name: "oddflow: an escalation left unanswered"
        expect: [oddflow.ask.unanswered]
        within: 3600
        parameters:
          message: "Ask {{ event.payload.ask_ids | join(', ') }} still awaits a ruling. See: oddflow inbox"
      - name: "oddflow: canon degraded"
        expect: [oddflow.verdict.*]
        match:
          oddflow.degraded: "true"
        within: 3600
        parameters:
          message: "The configured canon is not serving. See: oddflow show {{ event.payload.verdict_id }}"
