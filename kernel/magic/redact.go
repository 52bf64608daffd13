package magic

import (
	"regexp"
	"strings"
	"sync"

	"mofa/kernel"
	"mofa/kernel/env"
	"mofa/kernel/secret"
)

// Redact returns a cell as it may be echoed or kept in a history: without the keys that the kernel
// knows, or that the cell is about to set. The cell is not parsed, since one with a typo is kept too.
func Redact(k *kernel.Kernel, c *kernel.Caller, cell string) string {
	for line := range strings.Lines(cell) {
		h, isMagic := readHead(strings.TrimSpace(line))
		if !isMagic {
			continue
		}
		if name, value, ok := assignment(h.rest); h.name == "env" && ok && holdsSecret(name, value) {
			k.Secrets(c).AddFrom(env.Vars{name: value})
			cell = strings.ReplaceAll(cell, h.rest, name+"="+secret.Masked) // however short it is
		}
		if !strings.Contains(line, "-o") && !strings.Contains(line, "--header") {
			continue // most cells never compile the pattern
		}
		for _, match := range headerOrOption().FindAllStringSubmatch(line, -1) {
			for _, found := range secret.InHeader(match[1], match[2]) {
				cell = strings.ReplaceAll(cell, found, secret.Masked)
			}
		}
	}
	return k.Secrets(c).Mask(cell)
}

// headerOrOption matches the name and the value after one of those flags, however they are joined and quoted.
var headerOrOption = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` (?:--headers?|--options?|-o)[ ="']*(?:[\w-]+\.)*([\w-]+)[ :="']+` +
		`((?i:bearer |basic |token )?[^\s"']+)`)
})
