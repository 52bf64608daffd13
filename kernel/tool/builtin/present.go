package builtin

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"mofa/internal/files"
	"mofa/kernel/agent"
	"mofa/kernel/tool"
	"mofa/kernel/tool/internal/picture"
)

// pageSize leaves room under [tool.MaxOutput] for the notes that follow a page.
const pageSize = tool.MaxOutput - 4<<10

const offsetProperty = `"offset":{"type":"integer","minimum":0,` +
	`"description":"Where to read on, as the end of the part before says."}`

// present returns an image whole, or the page of a text that starts offset bytes into it.
func present(
	ctx context.Context, name string, content io.Reader, encoding files.Encoding, offset int64,
) (tool.Result, error) {
	r := bufio.NewReader(content)
	start, _ := r.Peek(1024) // an error comes again with the next read
	switch {
	case picture.Is(start):
		data, err := io.ReadAll(io.LimitReader(r, picture.MaxSize+1))
		if err != nil {
			return tool.Result{}, err
		}
		image, err := picture.New(name, data)
		return tool.Result{Text: "The image " + name, Images: []agent.Attachment{image}}, err
	case bytes.HasPrefix(start, []byte("%PDF-")):
		return tool.Result{}, fmt.Errorf(
			"%s is a PDF, which this tool cannot read; the user can send it with --attach", name)
	}
	result, err := textPage(ctx, name, encoding.Reader(r), offset)
	return result, explainNotText(name, err)
}

func explainNotText(name string, err error) error {
	if _, notText := errors.AsType[files.NotTextError](err); notText {
		return fmt.Errorf("%s is neither text nor a PNG, JPEG, GIF or WebP image (%w); "+
			"the user can send a workbook with --attach, or other text with --attach and --encoding", name, err)
	}
	return err
}

func textPage(ctx context.Context, name string, r io.Reader, offset int64) (tool.Result, error) {
	for skipped := int64(0); skipped < offset; {
		n, err := io.CopyN(io.Discard, r, min(offset-skipped, 1<<20))
		skipped += n
		if errors.Is(err, io.EOF) {
			return tool.Result{}, fmt.Errorf("offset %d is past the end of %s, which has %d bytes of text",
				offset, name, skipped)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return tool.Result{}, err
		}
	}
	page, err := io.ReadAll(io.LimitReader(r, pageSize+1))
	if err != nil {
		return tool.Result{}, err
	}
	var notes string
	if len(page) > pageSize {
		page = page[:pageEnd(page)]
		notes = fmt.Sprintf("\n[there is more: call again with offset %d]", offset+int64(len(page)))
	}
	// An offset that the model made up may fall inside a character.
	return tool.Result{Text: strings.ToValidUTF8(string(page), "") + notes}, nil
}

// pageEnd finds a place to stop: after a line, else after a word, else between characters.
// A key that is split over two pages could not be masked.
func pageEnd(text []byte) int {
	for _, boundary := range []string{"\n", ` ,"`} {
		if i := bytes.LastIndexAny(text[:pageSize], boundary); i > pageSize/2 {
			return i + 1
		}
	}
	end := pageSize
	for end > pageSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
