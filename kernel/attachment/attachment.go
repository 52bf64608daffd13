// Package attachment turns a user's file into what a model can read: text, an image or a PDF.
package attachment

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"mofa/internal/files"
	"mofa/internal/xlsx"
	"mofa/kernel/agent"
)

// MaxSize is the most that the attachments of one prompt may hold together.
const MaxSize = 20 << 20

// Reader reads the files of one prompt.
type Reader struct {
	// Encoding applies to plain text files. Sheet, if set, is the only sheet to read from a workbook.
	Encoding files.Encoding
	Sheet    string

	Attachments []agent.Attachment
	// Notes tell the user what the model does not get.
	Notes []string
	// Workbooks counts the workbooks that were read.
	Workbooks int
	size      int
}

var (
	errFull     = fmt.Errorf("with it the attachments are past the limit of %d MiB", MaxSize>>20)
	errDocument = errors.New("it is a document such as Word's, or an archive, which MoFA cannot read; " +
		"save it as a PDF or as text")
)

// Extension returns the usual file extension for data in a known binary format, or "" for anything else.
func Extension(data []byte) string {
	switch image := agent.ImageType(data); {
	case image != "":
		return "." + strings.TrimPrefix(image, "image/")
	case bytes.HasPrefix(data, []byte("%PDF-")):
		return ".pdf"
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return ".xlsx"
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return ".xls"
	}
	return ""
}

// IsNotebook reports whether [Reader.Add] reads a file as a notebook.
func IsNotebook(name string) bool { return strings.EqualFold(filepath.Ext(name), ".ipynb") }

// Add attaches a file.
func (r *Reader) Add(name string, data []byte) (err error) {
	file := agent.Attachment{Name: name, MediaType: "text/plain"}
	var leftOut []string
	switch extension := Extension(data); {
	case extension == ".pdf":
		file.MediaType, file.Data = "application/pdf", data
	case extension == ".xlsx" || extension == ".xls":
		file.Data, leftOut, err = r.workbook(name, data)
	case extension != "":
		file.MediaType, file.Data = agent.ImageType(data), data
	case IsNotebook(name):
		file.Data, leftOut, err = notebookText(data)
	default:
		file.Data, err = r.text(data)
	}
	if err != nil {
		return err
	}
	if leftOut != nil {
		list := strings.Join(leftOut, ", ")
		file.Data = fmt.Appendf(file.Data, "\n[Left out: %s]", list)
		r.Notes = append(r.Notes, fmt.Sprintf("%s is sent as text. Left out: %s.", name, list))
	}
	r.size += len(file.Data)
	if r.size > MaxSize {
		return errFull
	}
	r.Attachments = append(r.Attachments, file)
	return nil
}

func (r *Reader) text(data []byte) ([]byte, error) {
	text, err := r.Encoding.Decode(data)
	if err != nil && bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("it is neither text, a PDF, a workbook nor a PNG, JPEG, GIF or WebP image (%w); "+
			"save it as one of those, or if it is text, name its encoding with --encoding, such as utf-16le", err)
	}
	return text, files.Advise(err)
}

func (r *Reader) workbook(name string, data []byte) (text []byte, leftOut []string, err error) {
	book, err := xlsx.Open(data)
	namedAsOne := strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".xls")
	if !namedAsOne && (errors.Is(err, xlsx.ErrNotWorkbook) || errors.Is(err, xlsx.ErrOldFormat)) {
		return nil, nil, errDocument
	} else if err != nil {
		return nil, nil, err
	}
	r.Workbooks++
	return workbookText(book, r.Sheet)
}
