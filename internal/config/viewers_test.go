package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/config"
)

func loadViewers(t *testing.T, yaml string) (*config.Config, config.Mistakes) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bqflat.yaml")
	if err := os.WriteFile(path, []byte("project: p\ndataset: flat_{{merchant}}\n"+yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := map[string]string{"config": path}
	return config.Load(func(name string) string { return flags[name] }, func(string) string { return "" })
}

func TestEachViewerSeesTheirMerchants(t *testing.T) {
	c, mistakes := loadViewers(t, `viewers: All@example.com
merchants: [{id: A, viewers: [a@example.com, both@example.com]}, {id: B, viewers: Both@example.com}, C]`)
	if err := mistakes.Err(); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		"all@example.com": "ABC", "A@example.com": "A", "both@example.com": "AB", "nobody@example.com": "", "": "",
	} {
		got := ""
		for _, target := range c.SeenBy(address).Targets {
			got += target.Merchant
		}
		if got != want {
			t.Errorf("%q sees %q, want %q", address, got, want)
		}
	}
	if got := c.AllViewers(); !slices.Equal(got, []string{"a@example.com", "all@example.com", "both@example.com"}) {
		t.Errorf("the viewers are %q", got)
	}
}

func TestAViewerIsOnePerson(t *testing.T) {
	for _, viewer := range []string{
		"example.com", "allUsers", "group:ops@example.com", "*@example.com", "Pat <pat@example.com>", "pat@example",
		"a@example.com b@example.com",
	} {
		_, mistakes := loadViewers(t, "merchants: [{id: A, viewers: '"+viewer+"'}]")
		if len(mistakes) != 1 || !strings.Contains(mistakes.Error(), "is not a viewer") {
			t.Errorf("%q: %v", viewer, mistakes)
		}
	}
}
