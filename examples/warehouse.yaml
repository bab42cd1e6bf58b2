# A small warehouse in SQLite: hourly sales, a rollup for each day in Berlin, and a monthly report. Each Schedule waits
# for the data that it needs. They process October 2025, whose 26th has 25 hours; remove `endTime` to keep them going.
#
#   kubectl hops lineage monthly-report
#   kubectl hops run warehouse-sql --follow -- 'SELECT * FROM monthly'
#
# Late data: correct one hour at its source, load it again, and let the day and the month follow.
#
#   kubectl hops run warehouse-sql -- "REPLACE INTO corrections VALUES ('2025-10-26 12:00', 1100)"
#   kubectl hops backfill ingest --start 2025-10-26 --end 2025-10-27 --reprocess all --downstream
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: ingest}
spec:
  jobName: ingest
  cron: "@hourly"
  startTime: "2025-09-30T22:00:00Z"
  endTime: "2025-10-31T23:00:00Z"
  catchup: true
  maxIntervalsPerRun: 250
---
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: exchange-rates}
spec:
  jobName: exchange-rates
  cron: "@daily"
  timeZone: Europe/Berlin
  startTime: "2025-10-01"
  endTime: "2025-11-01"
  catchup: true
  maxIntervalsPerRun: 31
---
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: rollup}
spec:
  jobName: rollup
  cron: "@daily"
  timeZone: Europe/Berlin
  delay: PT6H # Run at 06:00 local time, for the local day before.
  waitFor: [{scheduleName: ingest}, {scheduleName: exchange-rates}]
  startTime: "2025-10-01"
  endTime: "2025-11-01"
  catchup: true
  maxIntervalsPerRun: 31
---
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: monthly-report}
spec:
  jobName: monthly-report
  cron: "@monthly"
  timeZone: Europe/Berlin
  waitFor: [{scheduleName: rollup}]
  startTime: "2025-10-01"
  endTime: "2025-11-01"
  catchup: true
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: ingest}
spec:
  python: {configMap: {name: sales-warehouse, key: warehouse.py}, function: ingest}
  podTemplate:
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: sales-warehouse}}]
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: exchange-rates}
spec:
  python: {configMap: {name: sales-warehouse, key: warehouse.py}, function: exchange_rates}
  podTemplate:
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: sales-warehouse}}]
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: rollup}
spec:
  python: {configMap: {name: sales-warehouse, key: warehouse.py}, function: rollup}
  podTemplate:
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: sales-warehouse}}]
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: monthly-report}
spec:
  python: {configMap: {name: sales-warehouse, key: warehouse.py}, function: monthly_report}
  podTemplate:
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: sales-warehouse}}]
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: warehouse-sql}
spec:
  python: {configMap: {name: sales-warehouse, key: warehouse.py}, function: sql}
  podTemplate:
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: sales-warehouse}}]
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sales-warehouse}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Mi}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sales-warehouse}
data:
  warehouse.py: |
    """Each function replaces the rows of its run's window, which may hold many intervals."""
    import sqlite3
    import sys
    from datetime import timedelta, timezone
    from zoneinfo import ZoneInfo

    from hopsjobs.runner import context

    BERLIN = ZoneInfo("Europe/Berlin")
    db = sqlite3.connect("/data/warehouse.db", timeout=60)
    db.executescript("""
        CREATE TABLE IF NOT EXISTS corrections (hour PRIMARY KEY, euros);
        CREATE TABLE IF NOT EXISTS hourly (hour PRIMARY KEY, euros);
        CREATE TABLE IF NOT EXISTS rates (day PRIMARY KEY, dollars_per_euro);
        CREATE TABLE IF NOT EXISTS daily (day PRIMARY KEY, hours, euros, dollars);
        CREATE TABLE IF NOT EXISTS monthly (month PRIMARY KEY, hours, euros, dollars);
    """)

    def steps(step, zone):
        """The starts of the window's intervals. In Berlin, adding a day gives the next midnight."""
        moment = context.start.astimezone(zone)
        while moment < context.end:
            yield moment
            moment += step

    def hour_of(moment):
        return f"{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M}"

    def ingest():
        """The shop sells for 100 euros an hour, unless `corrections` says otherwise. NULL there is a broken delivery."""
        corrections = dict(db.execute("SELECT * FROM corrections"))
        with db:
            for hour in map(hour_of, steps(timedelta(hours=1), timezone.utc)):
                euros = corrections.get(hour, 100)
                if euros is None:
                    print(f"The delivery for {hour} is broken.")
                    sys.exit(3)
                db.execute("REPLACE INTO hourly VALUES (?, ?)", (hour, euros))

    def exchange_rates():
        with db:
            for day in steps(timedelta(days=1), BERLIN):
                db.execute("REPLACE INTO rates VALUES (?, 1.25)", (f"{day:%Y-%m-%d}",))

    def rollup():
        query = """REPLACE INTO daily SELECT day, count(*), sum(euros), sum(euros) * dollars_per_euro
                   FROM hourly, rates WHERE day = ? AND hour >= ? AND hour < ?"""
        with db:
            for day in steps(timedelta(days=1), BERLIN):
                db.execute(query, (f"{day:%Y-%m-%d}", hour_of(day), hour_of(day + timedelta(days=1))))

    def monthly_report():
        query = """REPLACE INTO monthly SELECT substr(day, 1, 7), sum(hours), sum(euros), sum(dollars)
                   FROM daily WHERE day >= ? AND day < ? GROUP BY 1"""
        with db:
            db.execute(query, [f"{each.astimezone(BERLIN):%Y-%m-%d}" for each in (context.start, context.end)])

    def sql():
        """Runs each argument as a statement, and prints its rows."""
        with db:
            for statement in sys.argv[1:]:
                for row in db.execute(statement):
                    print(*row)
