package render

import (
	"fmt"
	"strings"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
)

// A front end shows SVG as an image, which cannot see the theme. These read on white and on black.
const (
	ink    = "#7b8088"
	accent = "#3d85d8"
)

// The measures of a chart, in pixels.
const (
	rowHeight   = 22
	barLength   = 180
	columnWidth = 7 // of a character, at most
	gap         = 8
)

// chartBundle draws a panel for each series, two abreast, with the labels at the left.
func chartBundle(chart agent.Chart) bundle {
	colours := [...]string{accent, "#d9903c", "#3fa579", "#a074d6"}
	panels := make([][]textfmt.Bar, len(chart.Series))
	labelWidth, textWidth := 0, 0
	for i, series := range chart.Series {
		panels[i] = textfmt.Bars(chart.Labels, series)
		for _, bar := range panels[i] {
			labelWidth = max(labelWidth, textfmt.Width(bar.Label)*columnWidth+2*gap)
			textWidth = max(textWidth, textfmt.Width(bar.Text)*columnWidth)
		}
	}
	panelWidth, panelHeight := barLength+textWidth+4*gap, (len(chart.Labels)+1)*rowHeight+2*gap
	width, height := labelWidth+min(len(panels), 2)*panelWidth, (len(panels)+1)/2*panelHeight

	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="system-ui,sans-serif" font-size="13" fill="%s">`,
		width, height, ink)
	write := func(x, y int, attributes, text string) {
		text = strings.NewReplacer("\ufffe", "", "\uffff", "").Replace(text) // XML has no such characters
		fmt.Fprintf(&b, `<text x="%d" y="%d"%s>%s</text>`, x, y+15, attributes, escape(text))
	}
	for i, bars := range panels {
		x, y, colour := labelWidth+i%2*panelWidth, i/2*panelHeight, colours[i%len(colours)]
		write(x, y, ` font-weight="600"`, chart.Series[i].Name)
		for _, bar := range bars {
			y += rowHeight
			if i%2 == 0 {
				write(x-gap, y, ` text-anchor="end"`, bar.Label)
			}
			length := max(1, int(bar.Share*barLength))
			fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%d" height="%d" rx="2" fill="%s"/>`,
				x, y+3, length, rowHeight-6, colour)
			write(x+length+gap, y, "", bar.Text)
		}
	}
	b.WriteString("</svg>")
	return bundle{"image/svg+xml": b.String(), "text/plain": textfmt.Chart(chart)}
}
