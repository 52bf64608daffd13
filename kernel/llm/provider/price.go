package provider

import (
	"cmp"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/embedded"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
)

// rates are in US dollars for a million tokens.
type rates struct{ input, output, cacheRead, cacheWrite float64 }

// prices reads the catalogue, which takes milliseconds, the first time that a price is wanted.
var prices = sync.OnceValue(func() map[string]rates {
	prices := map[string]rates{}
	for _, listed := range embedded.GetAll() {
		for _, p := range providers {
			if p.catalogue != string(listed.ID) {
				continue
			}
			for _, m := range listed.Models {
				if m.CostPer1MIn <= 0 || m.CostPer1MOut <= 0 {
					continue // the catalogue does not tell free from unknown
				}
				// Entries differ on which of the two cache prices is which. A read is never dearer
				// than plain input, and a write never cheaper.
				r := rates{m.CostPer1MIn, m.CostPer1MOut, m.CostPer1MIn, m.CostPer1MIn}
				for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
					r.cacheRead = min(r.cacheRead, cmp.Or(price, r.input))
				}
				r.cacheWrite = max(r.input, m.CostPer1MInCached)
				prices[p.name+":"+m.ID] = r
				// A dated name is also known by the alias without its date.
				if i := strings.LastIndex(m.ID, "-20"); i > 0 && len(m.ID)-i == len("-20060102") {
					prices[p.name+":"+m.ID[:i]] = r
				}
			}
		}
	}
	return prices
})

func (*source) Price(model llm.Info, usage agent.Usage) (float64, bool) {
	if model.Name == llm.Echo {
		return 0, true
	}
	if p, _, _ := split(model.Name); p.catalogue == "" || model.BaseURL != "" || usage.Total() == 0 {
		return 0, false
	}
	r, known := prices()[model.Name]
	plain := max(usage.Prompt-usage.Cached-usage.CacheWrite, 0)
	return (float64(plain)*r.input + float64(usage.Cached)*r.cacheRead +
		float64(usage.CacheWrite)*r.cacheWrite + float64(usage.Completion)*r.output) / 1e6, known
}
