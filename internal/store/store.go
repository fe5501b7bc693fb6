// Package store is the store package: the tables and reports that `use: store` adds to a config.
package store

import "embed"

// Files are the package's YAML, in which each top-level key stands once, and the SQL files that the YAML names.
//
//go:embed *.yaml sql
var Files embed.FS
