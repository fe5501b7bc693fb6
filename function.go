// Package bqflat registers the two Cloud Run functions. Google's build needs a
// package beside go.mod that imports the Functions Framework itself.
package bqflat

import (
	"embed"

	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/bqflat/bqflat/function"
)

// Source is the program's own source, which `bqflat deploy` uploads, so that
// deploying needs no clone. Only a package beside go.mod can embed it.
//
// An embed pattern cannot exclude, so these match around what must stay out: [^es]* skips e2e and sandbox, and the
// three Go patterns together match the names that do not end in _test.go. *.*l is for templates, HTML and YAML.
// TestTheUploadIsWhatGoCompiles names any file that they miss or add.
//
//go:embed go.mod go.sum function.go function/*[^_]????.go function/*[^s]?.go function/????.go
//go:embed function/cmd/bqflat/main.go
//go:embed internal/[^es]*/*[^_]????.go internal/[^es]*/*[^s]?.go internal/[^es]*/????.go
//go:embed internal/[^es]*/*/*[^_]????.go internal/[^es]*/*/*[^s]?.go internal/[^es]*/*/????.go
//go:embed internal/[^es]*/*.*l internal/[^es]*/*/*.*l internal/[^es]*/*/*.css
//go:embed internal/[^es]*/*/templates internal/store/store.go internal/store/*.yaml internal/store/sql
var Source embed.FS

func init() {
	functions.HTTP("Refresh", function.Refresh)
	functions.CloudEvent("Alert", function.Alert)
}
