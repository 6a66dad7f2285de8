package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/scenarios"
)

// parsedFlag is a flag whose every use goes through a function.
type parsedFlag struct {
	kind string
	set  func(string) error
}

func (f parsedFlag) Set(text string) error { return f.set(strings.TrimSpace(text)) }
func (f parsedFlag) Type() string          { return f.kind }
func (parsedFlag) String() string          { return "" }

// durationFlag reads a duration above 0, days included.
func durationFlag(into *time.Duration) parsedFlag {
	return parsedFlag{"duration", func(text string) (err error) {
		*into, err = scenarios.ParseDuration(text)
		if err == nil && *into == 0 {
			return errors.New("it must be longer than 0")
		}
		return err
	}}
}

func positiveFlag(into *float64) parsedFlag {
	return parsedFlag{"number", func(text string) (err error) {
		*into, err = strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
		if err != nil || !(*into > 0) || math.IsInf(*into, 0) {
			return errors.New("it must be a number above 0")
		}
		return nil
	}}
}

func countFlag(into *int, most int) parsedFlag {
	return parsedFlag{"count", func(text string) (err error) {
		*into, err = strconv.Atoi(text)
		if err != nil || *into < 1 || *into > most {
			return fmt.Errorf("it must be a whole number from 1 to the limit of %d", most)
		}
		return nil
	}}
}

// completeWith offers fixed words for a flag's value.
func completeWith(c *cobra.Command, flag string, words ...string) {
	directive := cobra.ShellCompDirectiveNoFileComp
	if len(words) > 0 && strings.HasSuffix(words[0], "=") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	cobra.CheckErr(c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, directive)))
}
