package kernel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"mofa/internal/files"
	"mofa/kernel/agent"
	"mofa/kernel/attachment"
	"mofa/kernel/llm"
	"mofa/kernel/notebook"
	"mofa/kernel/table"
	"mofa/kernel/tool"
)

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
			return adviseUTF8(text.err)
		}
		return err
	})
}

func adviseUTF8(notText error) error { return fmt.Errorf("%w; save the file as UTF-8", notText) }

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

func (c *Caller) readBytes(path string, limit int) (data []byte, err error) {
	err = readRaw(c.Path(path), func(r io.Reader) (err error) {
		data, err = ReadAll(r, limit)
		return err
	})
	return data, err
}

// ReadFile reads a caller's text file of at most limit bytes, whose encoding no flag names.
func (c *Caller) ReadFile(path string, limit int) ([]byte, error) {
	data, err := c.readBytes(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := files.Encoding{}.Decode(data)
	if err != nil {
		return nil, agent.IoError.Errorf("%s: %w", c.Path(path), adviseUTF8(err))
	}
	return text, nil
}

// ReadNotebook returns the code cells of a caller's .ipynb file.
func (c *Caller) ReadNotebook(path string) (cells []notebook.Cell, err error) {
	err = readFile(c.Path(path), func(r io.Reader) (err error) {
		cells, err = notebook.Read(r)
		return err
	})
	return cells, err
}

// ReadOptions say what a file cannot say of itself: its encoding, its sheet, and that it has no header.
type ReadOptions = table.Options

// Attach reads text files, images, PDFs, workbooks and notebooks for a prompt, and emits a notice of
// what it leaves out. piped is the content of files that have no name, each in a binary format.
func (c *Caller) Attach(
	ctx context.Context, paths []string, options ReadOptions, piped ...[]byte,
) ([]agent.Attachment, error) {
	encoding, err := files.EncodingNamed(options.Encoding)
	if err != nil {
		return nil, agent.InvalidArgument.Errorf("%w", err)
	}
	reader := attachment.Reader{Encoding: encoding, Sheet: options.Sheet}
	for _, path := range paths {
		limit := attachment.MaxSize
		if attachment.IsNotebook(path) { // most of it may be plots, which are not sent
			limit = maxFile
		}
		data, err := c.readBytes(path, limit)
		if err != nil {
			return nil, err
		}
		if err := reader.Add(filepath.Base(path), data); err != nil {
			return nil, agent.InvalidArgument.Errorf("%s: %w", path, err)
		}
	}
	for _, data := range piped {
		if err := reader.Add("stdin"+attachment.Extension(data), data); err != nil {
			return nil, agent.InvalidArgument.Errorf("standard input: %w", err)
		}
	}
	if options.Sheet != "" && reader.Workbooks == 0 {
		return nil, agent.InvalidArgument.Errorf("--sheet names a sheet of an .xlsx workbook, and there is none here")
	}
	for _, note := range reader.Notes {
		agent.Emit(ctx, agent.Notice(note))
	}
	return reader.Attachments, nil
}

// ReadText is [Caller.ReadFile] in the encoding that --encoding names.
func (c *Caller) ReadText(path, encoding string, limit int) (string, error) {
	data, err := c.readBytes(path, limit)
	if err != nil {
		return "", err
	}
	return Decode(path, data, encoding)
}

// Decode returns the text of data, in the encoding that --encoding names. An error starts with name.
func Decode(name string, data []byte, encoding string) (string, error) {
	named, err := files.EncodingNamed(encoding)
	if err == nil {
		data, err = named.Decode(data)
	}
	if err != nil {
		return "", agent.InvalidArgument.Errorf("%s: %w", name, files.Advise(err))
	}
	return string(data), nil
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
		if !bytes.Contains(data, []byte("{")) || json.Valid(data) {
			return llm.ParseSchema(cmp.Or(string(data), " "))
		}
		standard, err := files.StandardJSON(string(data))
		if err != nil {
			return nil, agent.InvalidArgument.Errorf("%s: %w", text, err)
		}
		text = standard
	}
	return llm.ParseSchema(text)
}
