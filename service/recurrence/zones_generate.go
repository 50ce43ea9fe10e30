//go:build ignore

// This program lists the zones of Go's time-zone database, which time/tzdata embeds, in zones.txt.
package main

import (
	"archive/zip"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	database, err := zip.OpenReader(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var names []string
	for _, file := range database.File {
		if file.Name != "Factory" { // a placeholder, not a place
			names = append(names, file.Name)
		}
	}
	slices.Sort(names)
	if err := os.WriteFile("zones.txt", []byte(strings.Join(names, "\n")+"\n"), 0o644); err != nil {
		log.Fatal(err)
	}
}
