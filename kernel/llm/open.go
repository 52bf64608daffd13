package llm

import (
	"context"

	"mofa/kernel/agent"
	"mofa/kernel/env"
)

// Open returns the model of a choice, whose replies have their cost where that is known. One that
// cannot be resolved is Unusable, since a recording may still answer for it. isDefault says that the
// user has not named it.
func Open(source Source, choice Choice, vars env.Vars, isDefault bool) Model {
	model, err := source.Open(choice, vars)
	if err != nil {
		return Unusable(Info{Name: choice.Model, Default: isDefault, Unusable: err})
	}
	info := model.Info()
	info.Default = isDefault
	return priced{model, info, source}
}

// Price returns what some usage of a model costs today in US dollars, or nil if that is unknown.
func Price(source Source, model Info, usage agent.Usage) *float64 {
	if dollars, known := source.Price(model, usage); known {
		return &dollars
	}
	return nil
}

type priced struct {
	model  Model
	info   Info
	source Source
}

func (p priced) Info() Info { return p.info }

func (p priced) Complete(ctx context.Context, request *Request) (Reply, error) {
	reply, err := p.model.Complete(ctx, request)
	if reply.Cost == nil {
		reply.Cost = Price(p.source, p.info, reply.Usage)
	}
	return reply, err
}

// Unusable is a model that fails every request with the error in its Info.
type Unusable Info

// Info implements [Model].
func (u Unusable) Info() Info { return Info(u) }

// Complete implements [Model].
func (u Unusable) Complete(context.Context, *Request) (Reply, error) { return Reply{}, u.Unusable }
