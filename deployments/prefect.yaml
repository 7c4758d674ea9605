# oddflow's deployments, for a work pool named "oddflow". On one machine use `oddflow serve` instead, which
# does the same work at once, and makes no run while nothing happens.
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

  # The schedule is for what sends no event, such as a crossing or an ask made outside a flow.
  - name: upkeep
    entrypoint: oddflow.jobs.sweep.sweep
    work_pool:
      name: oddflow
    schedules:
      - interval: 600
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    triggers:
      - name: "oddflow: announce each ask and hold"
        expect: [oddflow.inbox.news]
        within: 2
        parameters:
          only_news: true

  # The messages hold ids only, because chat tools render markup in whatever they are sent.
  - name: on-trouble
    entrypoint: oddflow.jobs.alerts.alert
    work_pool:
      name: oddflow
    triggers:
      - name: "oddflow: repeated blocks in one workflow"
        expect: [oddflow.verdict.blocked]
        for_each: [prefect.resource.id, oddflow.project]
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
      # A sweep that has died keeps its place, and cannot reap itself.
      - name: "oddflow: sweeps are being turned away"
        expect: [prefect.flow-run.Cancelled]
        match_related:
          prefect.resource.role: flow
          prefect.resource.name: oddflow-sweep
        within: 1800
