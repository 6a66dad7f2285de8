package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const pictures = "docs/img"

var pictureLink = regexp.MustCompile(`(?:\]\(|src=")(?:docs/)?img/([^)" ]+)`)

// keepPictures adds to fresh the pictures that a page links, from the folder where its commands ran.
func keepPictures(page, dir string, fresh files) error {
	for _, link := range pictureLink.FindAllSubmatch(fresh[page], -1) {
		name := string(link[1])
		picture, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return fmt.Errorf("%s links img/%s, but none of its commands writes %s", page, name, name)
		}
		path := filepath.Join(pictures, name)
		if other, drawn := fresh[path]; drawn && !bytes.Equal(other, picture) {
			return fmt.Errorf("%s draws %s, and another page draws it differently: rename one", page, name)
		}
		fresh[path] = picture
	}
	return nil
}

func unlinkedPictures(fresh files) error {
	var faults []error
	paths, _ := filepath.Glob(pictures + "/*") // fails only for a bad pattern
	for _, path := range paths {
		if fresh[path] == nil {
			faults = append(faults, fmt.Errorf("no page links %s: delete it", path))
		}
	}
	return errors.Join(faults...)
}
