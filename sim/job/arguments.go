package job

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
)

// peekSize is how much of a file may come before a scenario's header.
const peekSize = 64 << 10

// openTraffic tells a scenario from traces, and parses it.
func (j *Job) openTraffic() (err error) {
	o := &j.Options
	if o.Source != nil {
		j.source = o.Source
		return nil
	}
	if len(o.Traffic) == 0 {
		o.Traffic = []string{scenarios.Default}
	}
	if slices.Contains(o.Traffic, Stdio) && slices.ContainsFunc(o.Configs, readsStdin) {
		return errors.New("standard input can hold the traffic or a config, not both; save one to a file")
	}
	for _, arg := range o.Traffic {
		builtin, input := scenarios.IsBuiltin(arg), arg
		if !builtin {
			input, err = j.peek(arg)
			if err != nil {
				return err
			} else if input == "" {
				continue
			}
		}
		if len(o.Traffic) > 1 {
			return fmt.Errorf("%s is a scenario, and must be the only traffic; to add recorded traffic, "+
				"give the scenario a trace: {files: [...]}", arg)
		}
		j.Builtin = builtin
		if builtin {
			j.source, err = scenarios.Builtin(arg)
			return err
		}
		data, err := config.ReadFile(input, o.Stdin)
		if err != nil {
			return err
		}
		j.Inputs, j.sourceText = append(j.Inputs, input), data
		j.source, err = scenarios.Parse(arg, data)
		return err
	}
	return nil
}

func readsStdin(configArg string) bool {
	return slices.ContainsFunc(strings.Split(configArg, ","), func(file string) bool {
		return file == Stdio || strings.HasPrefix(file, Stdio+"#")
	})
}

// peek returns where to read the argument from if it is a scenario, and "" if it is not.
func (j *Job) peek(arg string) (string, error) {
	o := &j.Options
	var in io.Reader
	switch info, err := os.Stat(arg); {
	case arg == Stdio:
		in = o.Stdin
	case err != nil || info.IsDir() || !info.Mode().IsRegular() && len(o.Traffic) > 1:
		return "", nil // the trace reader reports a path that it cannot open
	default:
		file, err := os.Open(arg)
		if err != nil {
			return "", err
		}
		in = file
		if info.Mode().IsRegular() {
			defer file.Close()
		} else {
			// What is read from a pipe is gone, so it stays open in stdin's place.
			arg, o.Traffic = Stdio, []string{Stdio}
		}
	}
	buffered := bufio.NewReaderSize(in, peekSize)
	start, _ := buffered.Peek(peekSize) // a short or failing input is the real reader's to report
	if arg == Stdio {
		o.Stdin = buffered
	}
	if !scenarios.Recognize(start) {
		return "", nil
	}
	return arg, nil
}

// explainMissing adds the built-in that a missing path may have been meant for.
func (j *Job) explainMissing(err error) error {
	arg := j.Options.Traffic[0]
	if _, missing := os.Stat(arg); j.source != nil || !errors.Is(missing, fs.ErrNotExist) ||
		strings.ContainsAny(arg, `./\`) || arg == Stdio {
		return err
	}
	if nearest, likely := diag.Nearest(arg, scenarios.Names()); likely {
		return fmt.Errorf("there is no file or built-in scenario %q; did you mean %s?", arg, nearest)
	}
	return fmt.Errorf("there is no file or built-in scenario %q; `ratelab scenarios` lists the built-ins", arg)
}

// explainUnreadable spots a config that was given where the traffic goes.
func (j *Job) explainUnreadable(err error) error {
	faults, _ := errors.AsType[diag.List](err)
	if j.source != nil || len(faults) == 0 || faults[0].File == Stdio {
		return err
	}
	file := faults[0].File
	if info, statErr := os.Stat(file); statErr == nil && info.Mode().IsRegular() && info.Size() <= peekSize {
		if _, notConfig := config.Load(file, "", nil); notConfig == nil {
			return fmt.Errorf("%s holds limits, not traffic\n"+
				"  fix: give it as --config %[1]s, or check it with `ratelab lint %[1]s`", file)
		}
	}
	return err
}

// resolve fills in the scenario, and lays the flags over it.
func (j *Job) resolve() (err error) {
	o := &j.Options
	s := &scenarios.Scenario{
		Position: scenarios.Position{File: j.Name()}, Seed: 1, Balance: scenarios.Sticky,
		Trace: &scenarios.Trace{Files: o.Traffic},
	}
	if j.source != nil {
		s, err = j.source.Resolve(o.Params)
		if err != nil {
			return err
		}
	} else if len(o.Params) > 0 {
		return errors.New("a trace has no params to set; they belong to scenarios")
	}
	if o.Seed != nil {
		s.Seed = *o.Seed
	}
	s.Duration, s.Replicas = cmp.Or(o.Duration, s.Duration), cmp.Or(o.Replicas, s.Replicas)
	if t := s.Trace; t != nil {
		t.PerServer = t.PerServer || o.PerServer
		t.Columns = overrideColumns(t.Columns, o.Columns)
	} else if o.PerServer || len(o.Columns) > 0 || o.Format != "" {
		return fmt.Errorf("--per-server, --column and --format are for traces, and %s has none", j.Name())
	}
	j.Scenario = s
	return nil
}

func (j *Job) openConfigs() error {
	load := config.Load
	if j.Options.Planning {
		load = config.LoadForPlan
	}
	times := map[string]int{}
	for _, arg := range j.Options.Configs {
		c, err := load(arg, "", j.Options.Stdin, j.Options.ConfigOptions...)
		if err != nil {
			return err
		}
		times[arg]++
		if times[arg] > 1 {
			c.Name = fmt.Sprintf("%s#%d", c.Name, times[arg])
		}
		j.Given = append(j.Given, c)
	}
	// A plan treats a file that the scenario names as it does one from --config.
	own, folder := j.Scenario.ConfigSource()
	if j.Options.Planning && len(j.Given) == 0 && own != nil && own.Kind == yaml.ScalarNode {
		if c, err := load(own.Value, folder, nil); err == nil { // chooseConfigs reports an error, with its place
			j.Given = append(j.Given, c)
		}
	}
	return nil
}

// chooseConfigs takes those of --config, or else the scenario's, and lays --limit over each.
func (j *Job) chooseConfigs() error {
	limits, err := config.ParseLimits(j.Options.Limits)
	if err != nil {
		return err
	}
	chosen := j.Given
	if len(chosen) == 0 {
		own, err := j.Scenario.Config(j.Options.ConfigOptions...)
		if err != nil {
			return err
		}
		chosen = []*config.Config{own}
	}
	j.Configs = nil
	for _, c := range chosen {
		if c != nil && c.Policy == nil { // an admission file with no limits yet
			j.Inputs = append(j.Inputs, c.Files...)
			if len(limits) == 0 {
				continue
			}
		}
		c, err = c.Override(limits)
		if err != nil {
			return err
		} else if c != nil {
			j.Configs = append(j.Configs, c)
		}
	}
	if err := j.addBaseline(); err != nil {
		return err
	}
	return j.checkKinds()
}

// ParamNames lists what --set can replace in the traffic, or nothing if that cannot be told.
func ParamNames(args []string) []string {
	j := &Job{Options: Options{Traffic: args, Stdin: strings.NewReader("")}}
	if j.openTraffic() != nil || j.resolve() != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(j.Scenario.Params))
}
