# The automations that start no deployment. The others are the triggers in prefect.yaml.
#
#   prefect automation create --from-file deployments/automations.yaml
automations:
  - name: "oddflow: crash zombie runs"
    description: Marks a run as crashed when it has missed three heartbeats.
    trigger:
      type: event
      posture: Proactive
      match:
        prefect.resource.id: prefect.flow-run.*
      for_each: [prefect.resource.id]
      # A change of mode counts as a sign of life and ends the watch, so it must also begin the next one.
      # If your canon has other modes, list their states here. `oddflow serve` adds them itself.
      after:
        - prefect.flow-run.heartbeat
        - prefect.flow-run.Exploration
        - prefect.flow-run.Planning
        - prefect.flow-run.Execution
        - prefect.flow-run.Completion
        - prefect.flow-run.CaptainEscalation
      expect: [prefect.flow-run.*]
      threshold: 1
      within: 570 # Prefect beats every 180 s by default
    actions:
      - type: change-flow-run-state
        state: CRASHED
        message: The run stopped sending heartbeats.
