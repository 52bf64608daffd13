// Package xlsx streams the cells of Excel workbooks, as their sheets show them, and writes workbooks
// of one sheet. The format is ECMA-376, part 1, chapter 18.
//
// Excelize would do this too, but its initialisation adds a third to the start-up of every command.
package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Limits on a workbook. Its file and its shared text are held in memory, and its sheets are not.
const (
	MaxFileSize = 64 << 20
	// These are sizes once unpacked: of all sheets together, of the shared text, and of a row or any other part.
	maxSheetsSize  = 512 << 20
	maxStringsSize = 128 << 20
	maxPartSize    = 16 << 20
	maxFormats     = 5000
)

// The format's own limits.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

var (
	// ErrNotWorkbook is the error for a file of some other kind.
	ErrNotWorkbook = errors.New("it is not an Excel workbook, or was cut short; save it again as .xlsx or as CSV UTF-8")
	// ErrOldFormat is the error for the container that both old and encrypted Office files have.
	ErrOldFormat = errors.New("it is in the old .xls format, or has a password; save it as .xlsx, with no password")
)

// Book is a workbook. It is safe for concurrent use.
type Book struct {
	// Sheets are in the order of their tabs. Those that hold only a chart are left out.
	Sheets []*Sheet

	parts   map[string]*zip.File // by name, in lower case
	strings sharedStrings
	styles  []format
	// from1904 says that dates count from 1904, and stale that the formulas need recalculating.
	from1904, stale bool
}

// Open reads the index of a workbook. The book keeps data.
func Open(data []byte) (*Book, error) {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return nil, ErrOldFormat
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, ErrNotWorkbook
	}
	b := &Book{parts: map[string]*zip.File{}}
	for _, file := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	top, err := b.links("")
	if err != nil {
		return nil, err
	}
	index := top.ofKind("officeDocument")
	if b.parts[index] == nil || path.Ext(index) != ".xml" {
		return nil, ErrNotWorkbook
	}
	related, err := b.links(index)
	if err == nil {
		err = b.readIndex(index, related)
	}
	if err == nil {
		err = cmp.Or(b.readStyles(related.ofKind("styles")), b.strings.read(b.parts[related.ofKind("sharedStrings")]))
	}
	return b, err
}

// Sheet finds a sheet by its name, whatever the letter case and the spaces around it.
func (b *Book) Sheet(name string) (*Sheet, error) {
	i := slices.IndexFunc(b.Sheets, func(s *Sheet) bool { return s.Name == name })
	if i < 0 {
		i = slices.IndexFunc(b.Sheets, func(s *Sheet) bool {
			return strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(name))
		})
	}
	if i < 0 {
		return nil, fmt.Errorf("there is no sheet %q; the sheets are %s", name, Names(b.Sheets))
	}
	return b.Sheets[i], nil
}

// HasDrawings reports whether the workbook has charts, pictures or comments, which no cell holds.
func (b *Book) HasDrawings() bool {
	for name := range b.parts {
		if strings.Contains(name, "/drawings/") {
			return true
		}
	}
	return false
}

// Names lists sheets for a message.
func Names(sheets []*Sheet) string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = fmt.Sprintf("%q", s.Name)
	}
	return strings.Join(names, ", ")
}

// link is a relationship from one part of the archive to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

type links map[string]link

// links returns a part's relationships by id, with each target as a key of b.parts.
func (b *Book) links(part string) (links, error) {
	var list struct{ Relationship []link }
	dir, name := path.Split(part)
	err := b.decode(dir+"_rels/"+name+".rels", &list)
	byID := links{}
	for _, l := range list.Relationship {
		if !path.IsAbs(l.Target) {
			l.Target = path.Join("/", dir, l.Target)
		}
		byID[l.ID] = link{l.ID, path.Base(l.Type), strings.ToLower(l.Target[1:])}
	}
	return byID, err
}

func (all links) ofKind(kind string) string {
	for _, l := range all {
		if l.Type == kind {
			return l.Target
		}
	}
	return ""
}

// decode unmarshals a small part into value. A missing part leaves value unchanged.
func (b *Book) decode(name string, value any) error {
	if b.parts[name] == nil {
		return nil
	}
	return unpack(b.parts[name], maxPartSize, func(r io.Reader) error {
		if err := xml.NewDecoder(r).Decode(value); err != nil {
			return damaged(err)
		}
		return nil
	})
}

// unpack calls read with the content of a part. Reading fails if the part is longer than its declared size.
func unpack(part *zip.File, limit uint64, read func(io.Reader) error) error {
	if part.UncompressedSize64 > limit {
		return fmt.Errorf("its part %s unpacks to more than the limit of %d MiB", part.Name, limit>>20)
	}
	r, err := part.Open()
	if err != nil {
		return damaged(err)
	}
	defer r.Close()
	return read(r)
}

func damaged(cause error) error {
	return fmt.Errorf("the workbook is damaged (%w); open it in a spreadsheet and save it again", cause)
}

func (b *Book) readIndex(name string, related links) error {
	var index struct {
		XMLName    xml.Name
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.decode(name, &index); err != nil {
		return err
	}
	if index.XMLName.Local != "workbook" {
		return ErrNotWorkbook
	}
	b.from1904, b.stale = index.Properties.From1904, index.Calculation.OnLoad
	room := uint64(maxSheetsSize)
	for _, s := range index.Sheets {
		part := b.parts[related[s.Link].Target]
		switch {
		case part == nil:
			return damaged(fmt.Errorf("the sheet %q is missing", s.Name))
		case related[s.Link].Type != "worksheet":
			continue
		case part.UncompressedSize64 > room:
			return fmt.Errorf("its sheets unpack to more than the limit of %d MiB; save one as CSV", maxSheetsSize>>20)
		}
		room -= part.UncompressedSize64
		b.Sheets = append(b.Sheets, newSheet(b, part, unescape(s.Name), s.State != "" && s.State != "visible"))
	}
	return nil
}

func (b *Book) readStyles(name string) error {
	type numbered struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var part struct {
		Formats []numbered `xml:"numFmts>numFmt"`
		Styles  []numbered `xml:"cellXfs>xf"`
	}
	if err := b.decode(name, &part); err != nil {
		return err
	}
	if len(part.Formats) > maxFormats {
		return fmt.Errorf("it has more than %d number formats", maxFormats)
	}
	formats := map[int]format{}
	for _, f := range part.Formats {
		formats[f.ID] = parseFormat(f.Code)
	}
	for _, style := range part.Styles {
		if _, known := formats[style.ID]; !known {
			formats[style.ID] = parseFormat(builtinFormat(style.ID))
		}
		b.styles = append(b.styles, formats[style.ID])
	}
	return nil
}
