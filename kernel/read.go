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

	"mofa/internal/files"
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

// readFile gives read the text of a file whose encoding no flag names.
func readFile(path string, read func(io.Reader) error) error {
	return readRaw(path, func(r io.Reader) error {
		text := &watchedReader{Reader: files.Text(r)}
		err := read(text)
		if _, notText := errors.AsType[files.NotTextError](text.err); notText {
			return fmt.Errorf("%w; save the file as UTF-8", text.err)
		}
		return err
	})
}

// watchedReader keeps the last error, which a parser may report as input that breaks off.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (n int, err error) {
	n, w.err = w.Reader.Read(p)
	return n, w.err
}

// readRaw gives read the bytes of a file.
func readRaw(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return ioError(err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxFile + 1}
	if err = read(limited); limited.N == 0 {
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

// ReadFile reads a caller's text file of at most limit bytes.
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
func (c *Caller) Attach(paths []string) (attached []agent.Attachment, err error) {
	total := 0
	for _, path := range paths {
		var data []byte
		err := readRaw(c.Path(path), func(r io.Reader) (err error) {
			data, err = ReadAll(r, MaxAttachments)
			return err
		})
		if err != nil {
			return nil, err
		}
		if total += len(data); total > MaxAttachments {
			return nil, agent.InvalidArgument.Errorf("with %s the attachments are past the limit of %d MiB", path, MaxAttachments>>20)
		}
		mediaType := mediaTypeOf(data)
		if mediaType == "text/plain" {
			data, err = files.Encoding{}.Decode(data)
		}
		if err != nil {
			return nil, agent.InvalidArgument.Errorf("%s is neither UTF-8 text, a PDF nor a PNG, JPEG, GIF or WebP image; save it as one of those", path)
		}
		attached = append(attached, agent.Attachment{Name: filepath.Base(path), MediaType: mediaType, Data: data})
	}
	return attached, nil
}

func mediaTypeOf(data []byte) string {
	switch head := string(data[:min(len(data), 12)]); {
	case strings.HasPrefix(head, "%PDF-"):
		return "application/pdf"
	case agent.ImageType(data) != "":
		return agent.ImageType(data)
	}
	return "text/plain"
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
