// Package config tests, against the sandbox, that a config means what it seems to.
package config
