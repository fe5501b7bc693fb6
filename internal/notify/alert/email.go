package alert

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed" // The templates.
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	netmail "net/mail"
	"strings"
	"text/template"

	"github.com/wneessen/go-mail"
)

var (
	//go:embed email.txt.tmpl
	textSource string
	//go:embed email.html
	htmlSource string

	functions = template.FuncMap{"comparison": comparison}
	textBody  = template.Must(template.New("text").Funcs(functions).Parse(textSource))
	htmlBody  = htmltemplate.Must(htmltemplate.New("html").Funcs(functions).Parse(htmlSource))
)

// A mailer is the server and the sender of every mail.
type mailer struct {
	server *smtpServer
	from   *netmail.Address
}

// A mailbox is one recipient. Each gets a mail of its own, so that a server
// which rejects one address does not keep the alert from the others.
type mailbox struct {
	*mailer
	to *netmail.Address
}

// mailChannels returns the mailboxes that alerts go to. There may be none if the server has another use.
func mailChannels(smtpURL, from, to string, hasOtherUse bool) (*mailer, []channel, error) {
	if smtpURL == "" {
		if from != "" || to != "" {
			return nil, nil, errors.New("ALERT_EMAIL_FROM and ALERT_EMAIL_TO need SMTP_URL: set it, or unset them")
		}
		return nil, nil, nil
	}
	server, err := parseSMTP(smtpURL)
	if err != nil {
		return nil, nil, err
	}

	// These errors quote no value, in case a secret was put in the wrong variable.
	sender, fromErr := netmail.ParseAddress(cmp.Or(from, server.user))
	if fromErr != nil {
		fromErr = errors.New("ALERT_EMAIL_FROM must be the sender's address, such as bqflat@example.com")
	}
	recipients, toErr := netmail.ParseAddressList(strings.NewReplacer(";", ",", "\r", ",", "\n", ",").Replace(to))
	if to == "" && hasOtherUse {
		toErr = nil
	} else if toErr != nil {
		toErr = errors.New("ALERT_EMAIL_TO must list the recipients, such as ops@example.com, data@example.com")
	}
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, nil, err
	}
	m := &mailer{server, sender}
	var channels []channel
	for _, recipient := range recipients {
		channels = append(channels, mailbox{m, recipient})
	}
	return m, channels, nil
}

func (b mailbox) name() string { return "email to " + b.to.Address }

func (b mailbox) send(ctx context.Context, m message) error {
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	msg.FromMailAddress(b.from)
	msg.ToMailAddress(b.to)
	msg.Subject(fmt.Sprintf("%.200s", m.Title))
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	// A stable id lets the mailbox discard a copy that another instance sends.
	id := sha256.Sum256([]byte(m.ID + " " + b.to.Address))
	domain := b.from.Address[strings.LastIndexByte(b.from.Address, '@')+1:]
	msg.SetMessageIDWithValue(fmt.Sprintf("bqflat.%x@%s", id[:16], domain))
	err := errors.Join(msg.SetBodyTextTemplate(textBody, m), msg.AddAlternativeHTMLTemplate(htmlBody, m))
	if page := unzip(m.DashboardGzip); page != nil {
		err = errors.Join(err, msg.AttachReader("dashboard.html", bytes.NewReader(page),
			mail.WithFileContentType(mail.TypeTextHTML)))
	}
	if err != nil {
		return fmt.Errorf("writing the mail: %w", err)
	}
	return b.server.submit(ctx, domain, msg)
}

// unzip returns nil for a file that is absent, damaged, or too large for a mail.
func unzip(zipped []byte) []byte {
	const largest = 10 << 20
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil
	}
	file, err := io.ReadAll(io.LimitReader(r, largest+1))
	if err != nil || len(file) > largest {
		return nil
	}
	return file
}
