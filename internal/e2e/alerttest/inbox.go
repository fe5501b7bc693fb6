package alerttest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Security is how an Inbox protects its connections.
type Security int

// The kinds of Security. With either kind of TLS, an Inbox accepts no password without it.
const (
	Plain Security = iota
	StartTLS
	ImplicitTLS
)

// The account that an Inbox demands.
const (
	User     = "alerts@example.com"
	Password = "local p@ss/word#1"
)

// Inbox is an SMTP server that keeps what it is sent. It is safe for concurrent use.
type Inbox struct {
	// URL is the value for SMTP_URL, with User and Password in it.
	URL string
	// Roots holds the certificate that a client must trust to use TLS.
	Roots *x509.CertPool

	server   *smtp.Server
	listener net.Listener
	mu       sync.Mutex
	mails    []Mail
	rejected map[string]int
}

// NewInbox starts a server. The caller closes it.
func NewInbox(security Security) (*Inbox, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the SMTP inbox: %w", err)
	}
	in := &Inbox{rejected: map[string]int{}}
	in.server = smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &session{inbox: in, conn: conn}, nil
	}))
	in.server.ErrorLog = log.New(io.Discard, "", 0)
	address := url.URL{Scheme: "smtp", User: url.UserPassword(User, Password), Host: listener.Addr().String()}
	switch security {
	case Plain:
		in.server.AllowInsecureAuth = true
	case StartTLS:
		in.server.TLSConfig, in.Roots = loopbackCertificate()
	case ImplicitTLS:
		in.server.TLSConfig, in.Roots = loopbackCertificate()
		listener = tls.NewListener(listener, in.server.TLSConfig)
		address.Scheme = "smtps"
	}
	in.URL = address.String()
	in.listener = listener
	go func() { _ = in.server.Serve(listener) }() // Serve ends with Close.
	return in, nil
}

// loopbackCertificate borrows the self-signed certificate that httptest has for 127.0.0.1.
func loopbackCertificate() (*tls.Config, *x509.CertPool) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	return &tls.Config{Certificates: donor.TLS.Certificates}, roots
}

// Close stops the server.
func (in *Inbox) Close() {
	// The server knows of the listener only once Serve has begun.
	_ = in.listener.Close()
	_ = in.server.Close()
}

// Reject answers mail for address with an SMTP reply code, such as 451 or 550.
// Code 0 accepts it again.
func (in *Inbox) Reject(address string, code int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rejected[address] = code
}

// Messages returns what has been accepted so far, oldest first.
func (in *Inbox) Messages() []Mail {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.mails)
}

type session struct {
	inbox    *Inbox
	conn     *smtp.Conn
	loggedIn bool
	from     string
	to       []string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != User || password != Password {
			// A careless server repeats what it was told, and clients must not log that.
			return &smtp.SMTPError{Code: 535, Message: "no account " + user + " with password " + password}
		}
		s.loggedIn = true
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	s.from = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	if code := s.inbox.rejected[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "mailbox unavailable"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	m, err := readMail(r)
	if err != nil {
		return &smtp.SMTPError{Code: 554, Message: err.Error()}
	}
	m.Greeting = s.conn.Hostname()
	m.From = s.from
	m.To = s.to
	_, m.TLS = s.conn.TLSConnectionState()
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	s.inbox.mails = append(s.inbox.mails, m)
	return nil
}

func (s *session) Reset() { s.from, s.to = "", nil }

func (*session) Logout() error { return nil }
