package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const prompt = "$ "

var (
	opening = regexp.MustCompile("^( *)(`{3,})(.*)$")
	hidden  = regexp.MustCompile(`^ *<!-- \$ (.*) -->$`)
)

// A runner runs a command and returns what it printed. Unless the page goes on
// to show its exit status, any but 0 and 1 is an error.
type runner func(command string, statusShown bool) (string, error)

// rewrite runs a page's commands in order, and puts their output under them.
// An error starts with its line number.
func rewrite(page []byte, run runner) ([]byte, error) {
	lines := strings.Split(string(page), "\n")
	var out []string
	for i := 0; i < len(lines); i++ {
		out = append(out, lines[i])
		if comment := hidden.FindStringSubmatch(lines[i]); comment != nil {
			if _, err := run(comment[1], false); err != nil {
				return nil, fmt.Errorf("%d: %w", i+1, err)
			}
		}
		open := opening.FindStringSubmatch(lines[i])
		if open == nil {
			continue
		}
		indent, fence, language := open[1], open[1]+open[2], open[3]
		length := slices.Index(lines[i+1:], fence)
		if length < 0 {
			return nil, fmt.Errorf("%d: the block never ends", i+1)
		}
		block := lines[i+1:][:length]
		if language == "console" {
			var err error
			block, err = transcript(commands(block, indent), indent, fence, run)
			if err != nil {
				return nil, fmt.Errorf("%d: %w", i+1, err)
			}
		}
		out = append(append(out, block...), fence)
		i += length + 1
	}
	return []byte(strings.Join(out, "\n")), nil
}

// commands picks the commands out of a block, each with its indent, prompt and continuation lines.
func commands(block []string, indent string) []string {
	var found []string
	continued := false
	for _, line := range block {
		switch {
		case continued:
			found[len(found)-1] += "\n" + line
		case strings.HasPrefix(line, indent+prompt):
			found = append(found, line)
		default:
			continue
		}
		continued = strings.HasSuffix(line, `\`)
	}
	return found
}

func transcript(commands []string, indent, fence string, run runner) ([]string, error) {
	if len(commands) == 0 {
		return nil, fmt.Errorf("a console block needs a line that starts with %q", prompt)
	}
	var lines []string
	for i, command := range commands {
		statusShown := i+1 < len(commands) && strings.Contains(commands[i+1], "$?")
		output, err := run(strings.TrimPrefix(command, indent+prompt), statusShown)
		if err != nil {
			return nil, err
		}
		lines = append(lines, command)
		for printed := range strings.Lines(output) {
			line := strings.TrimRight(indent+printed, " \n")
			if strings.HasPrefix(printed, prompt) || strings.HasPrefix(line, fence) {
				return nil, fmt.Errorf("%s prints %q, which would read as a command or end the block", command, line)
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}
