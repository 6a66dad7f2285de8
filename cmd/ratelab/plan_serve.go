package main

import (
	"errors"
	"strconv"
	"strings"
)

// serveFlag reads a percentage as a share.
func serveFlag(share *float64) parsedFlag {
	return parsedFlag{"share", func(text string) error {
		percent, hasSign := strings.CutSuffix(text, "%")
		// Dividing by 100 would turn 99.9 into a little more than 0.999.
		value, err := strconv.ParseFloat(strings.TrimSpace(percent)+"e-2", 64)
		if err != nil || !hasSign || !(value > 0 && value <= 1) {
			return errors.New("it must be a percentage above 0 and up to 100, such as 90%")
		}
		*share = value
		return nil
	}}
}
