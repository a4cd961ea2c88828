# Add to .gitlab-ci.yml, and add a pipeline schedule. Set the variable RELAYCHECK_SOURCE to the
# package's git URL (git+https://...), and one masked variable for each relay's key.
relay-audit:
  image: python:3.13
  timeout: 30m
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel:
    matrix:
      - {RELAY: main, RELAY_URL: "https://relay.example.com/v1", KEY_VARIABLE: MAIN_RELAY_KEY}
      - {RELAY: backup, RELAY_URL: "https://backup.example.net/v1", KEY_VARIABLE: BACKUP_RELAY_KEY}
  before_script:
    - pip install "$RELAYCHECK_SOURCE"
  script:
    - export RELAYCHECK_API_KEY="$(printenv "$KEY_VARIABLE")"
    - pytest --relay-url "$RELAY_URL" --relay-baseline=audit/report.json --relay-out-dir=audit --junitxml=audit/junit.xml
  cache:
    key: relay-$RELAY
    paths: [audit/report.json]
    # Also after a failure: a report carries the last good baseline forward.
    when: always
  artifacts:
    when: always
    paths: [audit]
    reports:
      junit: audit/junit.xml
