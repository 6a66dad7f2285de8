package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/bench/traces"
	"github.com/ratelab/ratelab/bench/workloads"
)

// A trace is one input that both programs read.
type trace struct {
	file, description string
	write             func(b bench, file string) error
	limits            []string // ratelab's flags
	query             string   // DuckDB's, with %s for the file
}

var allTraces = []trace{
	{"audit.log", "audit log, 15% of requests write an event", auditLog(0.15), auditLimits, auditQuery},
	{"events.log", "audit log of event writes alone", auditLog(1), auditLimits, auditQuery},
	{"calm.csv", "decisions of *calm*", decisions("calm", "4000s"), workloadLimits, decisionsQuery},
	{"storm.csv", "decisions of *storm*", decisions("storm", "400s"), workloadLimits, decisionsQuery},
	{"churn.csv", "decisions of *churn*", decisions("churn", "1333s"), workloadLimits, decisionsQuery},
	{"cluster.csv", "decisions of `cluster`, under other limits", clusterDecisions, auditLimits, decisionsQuery},
}

// Both have all four types of limit, so ratelab also reads the bodies and recovers each patch's key.
var (
	auditLimits = []string{
		"--limit", "Server=200/400", "--limit", "Namespace=5/20", "--limit", "User=2/10",
		"--limit", "SourceAndObject=1/3",
	}
	workloadLimits = []string{"--config", "limits.yaml"}
)

// auditQuery spares DuckDB the bodies.
const auditQuery = `SELECT sum(n) FROM (
	SELECT count(*) AS n, min(requestReceivedTimestamp), max(responseStatus.code)
	FROM read_ndjson('%s', columns = {
		stage: 'VARCHAR', verb: 'VARCHAR', requestReceivedTimestamp: 'TIMESTAMP',
		"user": 'STRUCT(username VARCHAR)', responseStatus: 'STRUCT(code INTEGER)',
		objectRef: 'STRUCT(resource VARCHAR, apiGroup VARCHAR, namespace VARCHAR)'})
	WHERE stage = 'ResponseComplete' AND verb IN ('create', 'update', 'patch')
		AND objectRef.resource = 'events' AND objectRef.apiGroup IS NULL
	GROUP BY objectRef.namespace, "user".username)`

const decisionsQuery = `SELECT sum(n) FROM (
	SELECT count(*) AS n
	FROM read_csv('%s', auto_detect = false, header = true, columns = {
		time: 'DOUBLE', stream: 'VARCHAR', noisy: 'BOOLEAN', namespace: 'VARCHAR', "user": 'VARCHAR',
		api: 'VARCHAR', component: 'VARCHAR', host: 'VARCHAR', kind: 'VARCHAR', objectNamespace: 'VARCHAR',
		name: 'VARCHAR', uid: 'VARCHAR', apiVersion: 'VARCHAR', verdict: 'VARCHAR', rejected_by: 'VARCHAR'})
	GROUP BY namespace, "user", component, host, kind, objectNamespace, name, uid, apiVersion)`

// auditLog writes 400 MB, in which a share of the requests write events.
func auditLog(eventShare float64) func(bench, string) error {
	return func(b bench, name string) error {
		file, err := os.Create(filepath.Join(b.dir, name))
		if err != nil {
			return err
		}
		_, err = traces.Audit(file, 400e6, eventShare)
		return errors.Join(err, file.Close())
	}
}

// decisions has ratelab write the events of a workload, for a duration that makes 4 million rows.
func decisions(workload, duration string) func(bench, string) error {
	return func(b bench, name string) error {
		_, err := stopwatch.Time(io.Discard, b.dir, b.ratelab,
			"run", workload+".yaml", "--duration", duration, "--decisions", name)
		return err
	}
}

// clusterDecisions are made under limits that reject other events, so that the comparison has work to do.
func clusterDecisions(b bench, name string) error {
	_, err := stopwatch.Time(io.Discard, b.dir, b.ratelab,
		"run", "cluster", "--set", "nodes=3000", "--duration", "11h", "--config", "limits.yaml", "--decisions", name)
	return err
}

func (b bench) writeWorkloads() error {
	for _, name := range append([]string{"limits"}, workloads.Names...) {
		text, err := workloads.Files.ReadFile(name + ".yaml")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(b.dir, name+".yaml"), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
