package alerttest

import (
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
)

// Mail is a received email, decoded.
type Mail struct {
	// Greeting is the name that the client gave in EHLO.
	Greeting string
	// From and To are the envelope's.
	From string
	To   []string
	// TLS says whether the mail arrived encrypted.
	TLS     bool
	Header  mail.Header
	Subject string
	// Text and HTML are the two bodies, with \n for line ends.
	Text, HTML string
	// Files are the attachments, by name.
	Files map[string]string
}

// readMail accepts only a multipart mail.
func readMail(r io.Reader) (Mail, error) {
	parsed, err := mail.ReadMessage(r)
	if err != nil {
		return Mail{}, err
	}
	m := Mail{Header: parsed.Header, Files: map[string]string{}}
	m.Subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	if err != nil {
		return m, err
	}
	err = m.readParts(m.Header.Get("Content-Type"), parsed.Body)
	return m, err
}

func (m *Mail) readParts(contentType string, body io.Reader) error {
	_, params, err := mime.ParseMediaType(contentType)
	parts := multipart.NewReader(body, params["boundary"])
	for err == nil {
		var part *multipart.Part
		if part, err = parts.NextPart(); err == nil {
			err = m.readPart(part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (m *Mail) readPart(part *multipart.Part) error {
	contentType := part.Header.Get("Content-Type")
	if strings.HasPrefix(contentType, "multipart/") {
		return m.readParts(contentType, part)
	}
	var r io.Reader = part
	if part.Header.Get("Content-Transfer-Encoding") == "base64" {
		r = base64.NewDecoder(base64.StdEncoding, part)
	}
	raw, err := io.ReadAll(r)
	switch body := strings.ReplaceAll(string(raw), "\r\n", "\n"); {
	case part.FileName() != "":
		m.Files[part.FileName()] = body
	case strings.HasPrefix(contentType, "text/html"):
		m.HTML = body
	default:
		m.Text = body
	}
	return err
}
