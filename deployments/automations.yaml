# The automations that start no deployment. The others are the triggers in prefect.yaml.
#
#   prefect automation create --from-file deployments/automations.yaml
automations:
  - name: "oddflow: crash zombie runs"
    description: Notices a run that has missed three heartbeats. oddflow serve or the sweep decides what to do.
    trigger:
      type: event
      posture: Proactive
      match:
        prefect.resource.id: prefect.flow-run.*
      for_each: [prefect.resource.id]
      after: [prefect.flow-run.heartbeat]
      # A change of mode is not among these: it would end the watch, and begin no other.
      expect:
        - prefect.flow-run.heartbeat
        - prefect.flow-run.Completed
        - prefect.flow-run.Failed
        - prefect.flow-run.TimedOut
        - prefect.flow-run.Cancelled
        - prefect.flow-run.Crashed
        - prefect.flow-run.Suspended
      threshold: 1
      within: 570 # Prefect beats every 180 s by default
    # An automation cannot tell whether a run has used the gate, and would crash a suspended one too.
    actions:
      - type: do-nothing
