package llm

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"mofa/kernel/agent"
)

// ErrBudgetSpent is the cause of the error for a request that a [Budget] refuses.
var ErrBudgetSpent = errors.New("the budget is spent")

// Budget is a plugin that caps the tokens of an agent, and of all that it calls. It is checked
// before each request, so the requests in flight can take it past its limit.
type Budget struct {
	Limit int
	spent atomic.Int64
}

// ID implements [agent.Plugin].
func (*Budget) ID() string { return "budget" }

// Around implements [agent.Plugin].
func (b *Budget) Around(ctx *agent.Context, in agent.Input, next agent.Handler) (agent.Output, error) {
	return next(ctx.With(b.Cover(ctx)), in)
}

// Spent returns the tokens used so far.
func (b *Budget) Spent() int { return int(b.spent.Load()) }

// Check returns an error once the budget is spent.
func (b *Budget) Check() error {
	if b.Spent() < b.Limit {
		return nil
	}
	return agent.RuntimeError.Errorf("%w (%d of %d tokens); raise it with --budget", ErrBudgetSpent, b.Spent(), b.Limit)
}

type budgetsKey struct{}

// Cover charges every request under ctx to the budget.
func (b *Budget) Cover(ctx context.Context) context.Context {
	budgets := budgetsOf(ctx)
	if slices.Contains(budgets, b) {
		return ctx
	}
	return context.WithValue(ctx, budgetsKey{}, append(slices.Clip(budgets), b))
}

func budgetsOf(ctx context.Context) []*Budget {
	budgets, _ := ctx.Value(budgetsKey{}).([]*Budget)
	return budgets
}

// WithLimit returns a budget of another limit that has spent as much as b.
func (b *Budget) WithLimit(limit int) *Budget {
	changed := &Budget{Limit: limit}
	changed.spent.Store(b.spent.Load())
	return changed
}
