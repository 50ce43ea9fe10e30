schedules:
  - name: Alerting
    description: "Größe < 5 & \"more\": #1"
    owner: colleague
    queryText: |
      SELECT {{region}}, {{code}}, {{price}}, {{huge}}, {{day}}

      FROM t -- a < b
    parameters:
      code: "007"
      day:
        type: DATE
        value: "2031-03-01"
      huge: 9223372036854775807
      price:
        type: DECIMAL
        value: "1.10"
      region: "no"
    dataSource: engine
    cronExpression: 0 0 29 2 *
    timezone: Europe/London
    calendar: holidays
    maxRuns: 9
    jitterSeconds: 30
    overlap: ALLOW
    maxRetries: 0
    storeResults: false
    notifyOnFailure: false
    notificationEmails: a@example.com, b@example.com
    alert:
      when: THRESHOLD
      column: total
      operator: ">="
      value: 10.50

  - name: ended
    paused: true
    queryText: SELECT 1
    dataSource: engine
    scheduleType: ONCE
    startTime: "2020-01-01 09:00"

  - name: flow
    workflowName: nightly
    intervalSeconds: 864000

  - name: load
    queryText: INSERT INTO t VALUES ({{scheduled_date}})
    dataSource: engine
    scheduleType: DAILY
    startTime: "2131-03-01 09:00"
    endTime: "2131-12-31"
    timezone: America/New_York
    overlap: SKIP

  - name: report
    savedQuery: Orders
    parameters:
      least: 5
    dataSource: engine
    cronExpression: 0 0 0 29 2 ?
    attachResult: CSV

savedQueries:
  - name: Orders
    queryText: SELECT {{least}}
    engineType: POSTGRES
    parameters:
      least:
        type: INTEGER

workflows:
  - name: nightly
    steps:
      - name: count
        sql: SELECT 1
        dataSource: engine
      - name: rest
        wait: 1s

calendars:
  - name: holidays
    dates:
      - "2031-12-25"
