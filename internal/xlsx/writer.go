package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxCellLength is the longest text that Excel opens, in UTF-16 units.
const maxCellLength = 32767

// maxDecimals is the most that a written number shows. Style n shows n of them, and style 0 is General.
const maxDecimals = 9

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainNamespace = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	linkTypes     = schemas + "officeDocument/2006/relationships"
	linksStart    = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	partTypes     = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// Writer writes a workbook of one sheet, and holds no row in memory. It never writes a formula.
type Writer struct {
	archive *zip.Writer
	sheet   io.Writer
	rows    int
	buffer  bytes.Buffer
}

// NewWriter starts a workbook, which is whole once it is closed.
func NewWriter(w io.Writer) (*Writer, error) {
	x := &Writer{archive: zip.NewWriter(w)}
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + partTypes + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + partTypes + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partTypes + `worksheet+xml"/></Types>`},
		{"_rels/.rels", linksStart +
			`<Relationship Id="rId1" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/>` +
			`</Relationships>`},
		{"xl/workbook.xml", `<workbook ` + mainNamespace + ` xmlns:r="` + linkTypes + `">` +
			`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", linksStart +
			`<Relationship Id="rId1" Type="` + linkTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", styleSheet()},
		{"xl/worksheets/sheet1.xml", `<worksheet ` + mainNamespace + `><sheetData>`},
	} {
		var err error
		if x.sheet, err = x.archive.Create(part[0]); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(x.sheet, xml.Header+part[1]); err != nil {
			return nil, err
		}
	}
	return x, nil
}

func styleSheet() string {
	const firstCustom, look = 164, `fontId="0" fillId="0" borderId="0"`
	formats, styles := "", `<xf numFmtId="0" `+look+` xfId="0"/>`
	for n := 1; n <= maxDecimals; n++ {
		formats += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="0.%0*d"/>`, firstCustom+n, n, 0)
		styles += fmt.Sprintf(`<xf numFmtId="%d" %s xfId="0" applyNumberFormat="1"/>`, firstCustom+n, look)
	}
	return `<styleSheet ` + mainNamespace + `><numFmts>` + formats + `</numFmts>` +
		`<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills><fill><patternFill patternType="none"/></fill>` +
		`<fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs><xf numFmtId="0" ` + look + `/></cellStyleXfs>` +
		`<cellXfs>` + styles + `</cellXfs>` +
		`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
}

// Write adds a row. A cell is written as a number if it is marked as one, and would keep all its digits.
func (x *Writer) Write(cells []Cell) error {
	x.rows++
	if x.rows > maxRows || len(cells) > maxColumns {
		return fmt.Errorf("a sheet holds at most %d rows and %d columns; write a .csv file", maxRows, maxColumns)
	}
	x.buffer.Reset()
	fmt.Fprintf(&x.buffer, `<row r="%d">`, x.rows)
	for column, cell := range cells {
		name := CellName(column, x.rows)
		switch style, exact := numberStyle(cell); {
		case cell.Text == "":
		case exact:
			fmt.Fprintf(&x.buffer, `<c r="%s" s="%d"><v>%s</v></c>`, name, style, cell.Text)
		case len(cell.Text) > maxCellLength && len(utf16.Encode([]rune(cell.Text))) > maxCellLength:
			return fmt.Errorf("%s needs more than the %d characters that a cell holds; write a .csv file",
				name, maxCellLength)
		default:
			fmt.Fprintf(&x.buffer, `<c r="%s" t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>`,
				name, escape(cell.Text))
		}
	}
	x.buffer.WriteString("</row>")
	_, err := x.buffer.WriteTo(x.sheet)
	return err
}

// numberStyle returns the style that shows a number just as its text does, if there is one.
func numberStyle(cell Cell) (style int, exact bool) {
	if !cell.Number {
		return 0, false
	}
	v, err := strconv.ParseFloat(cell.Text, 64)
	if _, fraction, _ := strings.Cut(cell.Text, "."); strings.HasSuffix(fraction, "0") {
		style = len(fraction)
	}
	if err != nil || v <= -1e15 || v >= 1e15 || style > maxDecimals {
		return 0, false
	}
	if style == 0 {
		return 0, general(v) == cell.Text
	}
	return style, general(v) == strings.TrimSuffix(strings.TrimRight(cell.Text, "0"), ".")
}

// Close ends the workbook, and leaves the underlying writer open.
func (x *Writer) Close() error {
	if _, err := io.WriteString(x.sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	return x.archive.Close()
}
