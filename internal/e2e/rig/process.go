package rig

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Build compiles the program, for tests that need a real process. The flags are those of `go build`.
func (r *Rig) Build(flags ...string) (path string) {
	r.T.Helper()
	path = filepath.Join(r.T.TempDir(), "bqflat")
	args := slices.Concat([]string{"build", "-o", path}, flags, []string{"./function/cmd/bqflat"})
	build := exec.CommandContext(r.T.Context(), "go", args...)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		r.T.Fatalf("%v: %s", err, output)
	}
	return path
}

// Environ lists the rig's environment as NAME=value.
func (r *Rig) Environ() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var variables []string
	for name, value := range r.env {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// Command prepares a process that sees the rig's environment and nothing else.
func (r *Rig) Command(path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.T.Context(), path, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Environ()
	return cmd
}

// Process is the real program, running. The end of the test kills it.
type Process struct {
	Stdout, Stderr Buffer
	// URL is where `serve` listens.
	URL string

	cmd   *exec.Cmd
	ended chan struct{}
}

// Start runs a program from Build in the background.
func (r *Rig) Start(program string, args ...string) *Process {
	r.T.Helper()
	p := &Process{cmd: r.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.Stdout, &p.Stderr
	r.Must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code tells
		close(p.ended)
	}()
	r.T.Cleanup(func() { p.Wait() })
	return p
}

// Wait returns the exit code, once the process has ended.
func (p *Process) Wait() int {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// Terminate sends SIGTERM, and returns the exit code.
func (p *Process) Terminate() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // if it has ended already, the exit code tells
	return p.Wait()
}

// StartServer starts `bqflat serve` on a free port, and returns when it answers.
func (r *Rig) StartServer(program string) *Process {
	r.T.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	address := free.Addr().String()
	r.Must(free.Close())
	p := r.Start(program, "serve", "--listen", address)
	p.URL = "http://" + address
	for {
		if response, err := http.Get(p.URL + "/health"); err == nil {
			r.Must(response.Body.Close())
			return p
		}
		select {
		case <-p.ended:
			r.T.Fatalf("serve did not start:\n%s", &p.Stderr)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// PeakKiB is a process's largest resident size. The figure that wait gives
// would not do: it starts from the size of the parent, which holds the sandbox.
func (r *Rig) PeakKiB(pid int) (size int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	r.Must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &size)
	r.Must(err)
	return size
}
