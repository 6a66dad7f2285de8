// Package chart draws figures with gonum/plot. It knows no limiter.
// The same input gives the same bytes in every format.
package chart

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Options are a user's wishes for a figure. The zero value suits any figure.
type Options struct {
	Title  string // replaces the finding
	Size   Size
	Panels []string // those of a Run figure to draw, in this order
}

// The bounds on each side of a Size.
const (
	minPixels = 200
	maxPixels = 8000
)

// Size is the value of --size, in pixels. The zero Size suits the figure.
type Size struct{ width, height int }

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	across, down, _ := strings.Cut(strings.NewReplacer("X", "x", "×", "x", "px", "").Replace(text), "x")
	width, widthErr := strconv.Atoi(strings.TrimSpace(across))
	height, heightErr := strconv.Atoi(strings.TrimSpace(down))
	if widthErr != nil || heightErr != nil {
		return errors.New("give a width and a height in pixels, such as 900x600")
	}
	if min(width, height) < minPixels || max(width, height) > maxPixels {
		return fmt.Errorf("each side must be from %d to %d pixels", minPixels, maxPixels)
	}
	*s = Size{width, height}
	return nil
}

func (s *Size) String() string {
	if *s == (Size{}) {
		return ""
	}
	return fmt.Sprintf("%dx%d", s.width, s.height)
}

// Type implements pflag.Value.
func (*Size) Type() string { return "WxH" }

// A Format is a kind of picture file.
type Format string

// The formats, named as their files end.
const (
	PNG Format = "png"
	SVG Format = "svg"
	PDF Format = "pdf"
)

// FormatOf tells a picture's format from its file name.
func FormatOf(path string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if !slices.Contains([]Format{PNG, SVG, PDF}, format) {
		return "", fmt.Errorf("cannot tell what kind of picture %q is: end its name in .png, .svg or .pdf", path)
	}
	return format, nil
}
