// Package metrics tests questions, `bqflat query` and the dashboards against the sandbox.
package metrics
