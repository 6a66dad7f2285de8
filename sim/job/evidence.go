package job

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/report"
)

// The counters of real rejections, in kube-apiserver and in Limitador.
const (
	eventLimitMetric = `apiserver_admission_controller_admission_duration_seconds_count{name="EventRateLimit",rejected="true"}`
	kuadrantMetric   = "limited_calls"
)

// Evidence describes the limits that a report rests on, and hashes the job's
// inputs. Standard input cannot be read twice, so the caller gives its hash.
func (j *Job) Evidence(configs []*config.Config, stdinHash []byte) (report.Evidence, error) {
	var e report.Evidence
	for _, c := range configs {
		e.Configs = append(e.Configs, report.ConfigEvidence{Name: c.Name, Limits: c.Policy.Settings(), Summary: c.Policy.Summary(), Warnings: c.Warnings})
		if _, is := c.Policy.(eventlimit.Policy); is {
			e.Metric = eventLimitMetric
		} else {
			e.Metric = kuadrantMetric
		}
	}
	if j.Builtin {
		text, err := scenarios.Text(j.name())
		if err != nil {
			return e, err
		}
		sum := sha256.Sum256(text)
		e.Inputs = append(e.Inputs, report.Input{Name: j.name() + " (built in)", SHA256: hex.EncodeToString(sum[:])})
	}
	for i, name := range j.Inputs {
		if slices.Contains(j.Inputs[:i], name) {
			continue
		}
		sum, err := stdinHash, error(nil)
		if name != Stdio {
			if sum, err = hashFile(name); err != nil {
				return e, err
			}
		}
		e.Inputs = append(e.Inputs, report.Input{Name: name, SHA256: hex.EncodeToString(sum)})
	}
	return e, nil
}

// hashFile returns nil for a pipe, whose bytes are gone.
func hashFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
