package gcloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/deploy"
)

// SDK is the real Cloud. It runs the Google Cloud CLI, and calls APIs as whoever is signed in to that.
type SDK struct {
	// Progress gets what slow commands say.
	Progress io.Writer
}

// Installed checks that the programs which a deployment runs are there.
func Installed() error {
	for _, program := range []string{"gcloud", "bq"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH", program)
		}
	}
	return nil
}

// Run runs the command.
func (s SDK) Run(ctx context.Context, c Command) (string, error) {
	cmd := exec.CommandContext(ctx, c.Program, c.Args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return strings.HasPrefix(name, deploy.SlackVariable) || name == deploy.SMTPVariable
	})
	cmd.Stdin = strings.NewReader(c.Secret)
	cmd.WaitDelay = 5 * time.Second // gcloud is a script, whose children may outlive it
	if strings.EqualFold(filepath.Ext(cmd.Path), ".cmd") {
		avoidQuoting(cmd)
	}

	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if c.Slow {
		cmd.Stderr = io.MultiWriter(&stderr, s.Progress)
	}
	if err := cmd.Run(); err != nil {
		// bq prints its errors to standard output.
		reason := cmp.Or(strings.TrimSpace(stderr.String()), strings.TrimSpace(stdout.String()), err.Error())
		if at := strings.LastIndex(reason, "ERROR:"); c.Slow && at >= 0 {
			reason = reason[at:]
		}
		if c.Secret != "" {
			reason = strings.ReplaceAll(reason, c.Secret, "[secret]")
		}
		return "", errors.New(reason)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// avoidQuoting leaves only plain words on the command line. On Windows gcloud
// and bq are batch files, and cmd.exe would read | ^ % and " in any other.
// gcloud can take flags from standard input, and bq its query. The command that
// stores a secret needs that input too, but has only plain words.
func avoidQuoting(cmd *exec.Cmd) {
	var plain []string
	flags := map[string]string{}
	for _, arg := range cmd.Args[1:] {
		switch {
		case plainWord.MatchString(arg):
			plain = append(plain, arg)
		case flagName.MatchString(arg):
			name, value, _ := strings.Cut(arg, "=")
			flags[name] = value
		default:
			cmd.Stdin = strings.NewReader(arg)
		}
	}
	if len(flags) > 0 {
		plain = append(plain, "--flags-file=-")
		text, _ := json.Marshal(flags) // a map of strings cannot fail
		cmd.Stdin = bytes.NewReader(text)
	}
	cmd.Args = append(cmd.Args[:1], plain...)
}

// Call makes the request. gcloud's own variable for another endpoint applies.
func (s SDK) Call(ctx context.Context, r Request) (string, error) {
	token, err := s.Run(ctx, Command{Program: "gcloud", Args: []string{"auth", "print-access-token", "--quiet"}})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	endpoint := cmp.Or(os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_"+strings.ToUpper(r.API)), r.endpoint())
	request, err := http.NewRequestWithContext(ctx, r.Method, endpoint+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
