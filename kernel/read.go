package kernel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/notebook"
	"mofa/kernel/tool"
)

// MaxAttachments is the most that the files of one prompt may hold together.
const MaxAttachments = 20 << 20

// maxFile is the most that is read of a notebook, a session file or a recording.
const maxFile = 128 << 20

// ioError gives a failure of the file system its kind.
func ioError(err error) error {
	if _, ours := errors.AsType[*agent.Error](err); ours || err == nil {
		return err
	}
	return agent.IoError.Errorf("%w", err)
}

// readFile gives read the content of a file, as UTF-8 if it starts with a byte-order mark.
func readFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return ioError(err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxFile + 1}
	if err = read(transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); limited.N == 0 {
		err = tooLarge(maxFile)
	}
	if err != nil {
		return agent.IoError.Errorf("%s: %w", path, err)
	}
	return nil
}

// ReadAll reads up to limit bytes, and refuses more.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int) error {
	return fmt.Errorf("it is larger than the limit of %g MiB", float64(limit)/(1<<20))
}

// ReadFile reads a caller's file of at most limit bytes.
func (c *Caller) ReadFile(path string, limit int) (data []byte, err error) {
	err = readFile(c.Path(path), func(r io.Reader) (err error) {
		data, err = ReadAll(r, limit)
		return err
	})
	return data, err
}

// ReadNotebook returns the code cells of a caller's .ipynb file.
func (c *Caller) ReadNotebook(path string) (cells []notebook.Cell, err error) {
	err = readFile(c.Path(path), func(r io.Reader) (err error) {
		cells, err = notebook.Read(r)
		return err
	})
	return cells, err
}

// Attach reads text files, images and PDFs for a prompt.
func (c *Caller) Attach(paths []string) (files []agent.Attachment, err error) {
	total := 0
	for _, path := range paths {
		data, err := c.ReadFile(path, MaxAttachments)
		if err != nil {
			return nil, err
		}
		if total += len(data); total > MaxAttachments {
			return nil, agent.InvalidArgument.Errorf("with %s the attachments are past the limit of %d MiB", path, MaxAttachments>>20)
		}
		mediaType := mediaTypeOf(data)
		if mediaType == "" {
			return nil, agent.InvalidArgument.Errorf("%s is neither UTF-8 text, a PDF nor a PNG, JPEG, GIF or WebP image; save it as one of those", path)
		}
		files = append(files, agent.Attachment{Name: filepath.Base(path), MediaType: mediaType, Data: data})
	}
	return files, nil
}

func mediaTypeOf(data []byte) string {
	switch head := string(data[:min(len(data), 12)]); {
	case strings.HasPrefix(head, "%PDF-"):
		return "application/pdf"
	case agent.ImageType(data) != "":
		return agent.ImageType(data)
	case utf8.Valid(data) && !strings.Contains(head, "\x00"):
		return "text/plain"
	}
	return ""
}

// Schema reads a JSON Schema, its short form, or the name of a .json file that holds one.
// It returns nil for "".
func (c *Caller) Schema(text string) (json.RawMessage, error) {
	if text == "" {
		return nil, nil
	}
	if strings.EqualFold(filepath.Ext(text), ".json") && !strings.Contains(text, ": ") {
		data, err := c.ReadFile(text, tool.MaxSchemaSize)
		if err != nil {
			return nil, err
		}
		text = cmp.Or(string(data), " ")
	}
	return llm.ParseSchema(text)
}
