package skills

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

// A fixedGate holds the fixed rules. All views share it until the listing or
// the rules change.
type fixedGate struct {
	gate
	from *managerRules
	// hidden tells for each entry whether it is hidden. It gives nil if none is.
	hidden func() []bool
	// blocked has a problem for each skill that a block hides.
	blocked func() []Problem

	// verdicts has one for each entry, and is replaced when all are known.
	verdicts atomic.Pointer[[]verdict]
	// inDoubt keeps the verdicts from the next listing.
	inDoubt atomic.Bool
}

type verdict uint8

const (
	verdictUnknown verdict = iota
	verdictVisible
	verdictHidden
)

type fixedGateKey struct{}

// doubtVerdicts is for a fixed rule that had to answer without reading a skill.
func doubtVerdicts(ctx context.Context) {
	if g, ok := ctx.Value(fixedGateKey{}).(*fixedGate); ok {
		g.inDoubt.Store(true)
	}
}

// newFixedGate takes over what last, which may be nil, knows of the entries that the listing has kept.
func newFixedGate(listing *mergedList, rules *managerRules, last *fixedGate) *fixedGate {
	g := &fixedGate{from: rules}
	g.ctx, g.listing, g.rules = context.WithValue(context.Background(), fixedGateKey{}, g), listing, rules.fixed
	g.hidden, g.blocked = sync.OnceValue(g.judgeAll), sync.OnceValue(g.blockProblems)
	if len(g.rules) == 0 {
		return g
	}
	verdicts := make([]verdict, len(listing.entries))
	if last != nil && last.from == rules && last.listing.revision+1 == listing.revision {
		last.handOver(verdicts, listing.kept)
	}
	g.verdicts.Store(&verdicts)
	return g
}

func (g *fixedGate) handOver(next []verdict, kept []slicediff.Run) {
	known := *g.verdicts.Load()
	if g.inDoubt.Load() {
		return
	}
	for _, run := range kept {
		copy(next[run.To:], known[run.From:run.From+run.Len])
	}
}

func (g *fixedGate) judgeAll() []bool {
	if len(g.rules) == 0 {
		return nil
	}
	verdicts := slices.Clone(*g.verdicts.Load())
	hidden := make([]bool, len(verdicts))
	for i := range verdicts {
		if verdicts[i] == verdictUnknown {
			verdicts[i] = verdictVisible
			if g.reason(i) != "" {
				verdicts[i] = verdictHidden
			}
		}
		hidden[i] = verdicts[i] == verdictHidden
	}
	g.verdicts.Store(&verdicts)
	if !slices.Contains(hidden, true) {
		return nil
	}
	return hidden
}
