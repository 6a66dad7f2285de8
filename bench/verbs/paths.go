package main

// A path is one way through the command line.
type path struct {
	command string // URL stands for a server on loopback
	small   string // what the small input holds; empty for a command without one
}

const (
	scenario = "100,000 events"
	gateway  = "20,000 requests"
	requests = "10,000 requests"
	rows     = "10,000 rows"
	writes   = "2,000 writes"
	objects  = "500 Events"
	grid     = " --vary Server.qps=200:1000:200 --vary Namespace.qps=20:100:20"
)

var paths = []path{
	{"--help", ""},
	{"scenarios", ""},
	{"run --plot out.png", ""},

	{"run scenario.yaml", scenario},
	{"run scenario.yaml -o json", scenario},
	{"run scenario.yaml -o csv", scenario},
	{"run scenario.yaml -o markdown", scenario},
	{"run scenario.yaml --plot out.png", scenario},
	{"run scenario.yaml --plot out.svg", scenario},
	{"run scenario.yaml --plot out.pdf", scenario},
	{"run scenario.yaml --html out.html", scenario},
	{"run scenario.yaml --decisions out.csv", scenario},
	{"run streams.yaml", "10 streams"},
	{"run streams.yaml --html out.html", "10 streams"},
	{"run gateway.yaml", gateway},
	{"run gateway.yaml --html out.html", gateway},
	{"run clients.yaml", scenario},
	{"run fairness.yaml", requests},
	{"run fairness.yaml --html out.html", requests},
	{"run trace.csv", rows},
	{"run trace.csv --config limits.yaml", rows},
	{"run trace.csv.gz --config limits.yaml", rows},
	{"run trace.jsonl --config limits.yaml", rows},
	{"run trace.jsonl.gz --config limits.yaml", rows},
	{"run audit.log --config limits.yaml", writes},
	{"run audit.log.gz --config limits.yaml", writes},
	{"run audit.log --config apf-defaults", writes},
	{"run wrapped.log --config limits.yaml", writes},
	{"run envoy.log", rows},
	{"run dump.json --config limits.yaml", objects},
	{"run dump.yaml --config limits.yaml", objects},

	{"run trace.csv --limit Server=900/2000 --limit Namespace=12/30 --decisions verdicts.csv", rows},
	{"explain verdicts.csv", rows}, // written by the command above
	{"explain audit.log", writes},

	{"plan scenario.yaml", scenario},
	{"plan scenario.yaml -o json --emit plan.yaml", scenario},
	{"plan scenario.yaml -o csv --plot out.svg", scenario},
	{"plan scenario.yaml -o markdown --html out.html", scenario},
	{"plan gateway.yaml", gateway},
	{"plan trace.csv", rows},
	{"plan audit.log", writes},

	{"sweep scenario.yaml" + grid, scenario},
	{"sweep scenario.yaml" + grid + " -o json --plot out.svg", scenario},
	{"sweep scenario.yaml --vary scale=1,2,3 -o markdown --html out.html", scenario},
	{"sweep gateway.yaml --vary plan-0.limit=10000:50000:10000 -o csv", gateway},
	{"sweep fairness.yaml --vary seats=300,600,1200", requests},
	{"sweep trace.csv --config limits.yaml" + grid, rows},

	{"lint many-limits.yaml", "20 limits"},
	{"lint many-limits.yaml -o json", "20 limits"},
	{"lint many-limits.yaml -o csv", "20 limits"},
	{"lint many-limits.yaml -o markdown", "20 limits"},
	{"lint many-plans.yaml", "10 limits"},
	{"lint many-schemas.yaml", "10 FlowSchemas"},

	{"load requests.yaml --url URL", "40 requests in 2 s"},
	{"load requests.yaml --url URL -o json --decisions out.csv --html out.html", "40 requests in 2 s"},
}
