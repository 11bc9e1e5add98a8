package globalskills

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// A revision is a commit that a ref once named.
type revision struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	// Confirmed is when the host last said so.
	Confirmed time.Time `json:"confirmed"`
}

func (r revision) commit() gitwire.Hash {
	commit, _ := gitwire.ParseHash(r.Commit)
	return commit
}

func (r revision) abbreviates(ref string) bool {
	return isAbbreviation(ref) && strings.HasPrefix(r.Commit, strings.ToLower(ref))
}

func isAbbreviation(ref string) bool {
	const shortest = 7
	return len(ref) >= shortest && gitsyntax.IsHex(ref)
}

func (r revision) age() string {
	if r.Confirmed.IsZero() {
		return ""
	}
	return ", last confirmed at " + r.Confirmed.UTC().Format(time.RFC3339)
}

// A history holds the revisions that were served for a ref, newest first. It
// has several because runs with different specs share it.
type history []revision

func (h history) with(newest revision) history {
	const most = 8
	older := slices.DeleteFunc(slices.Clone(h), func(r revision) bool { return r.Commit == newest.Commit })
	return append(history{newest}, older[:min(len(older), most-1)]...)
}

func (f *fetcher) historyKey() string {
	return fmt.Sprintf("%s ref %s %s v%s", f.key, f.Ref, f.Specs[0].WebPath, cacheFormat)
}

func (f *fetcher) readHistory() history {
	data, _ := f.Cache.ReadRecord(f.historyKey())
	past, _ := unseal[history](f.historyKey(), data) // without it there is just nothing to fall back on
	return past
}

func (f *fetcher) writeHistory(past history) {
	data, err := seal(f.historyKey(), past)
	if err == nil {
		err = f.Cache.WriteRecord(f.historyKey(), data)
	}
	if err != nil {
		f.Logger.Warn("the fetched commit was not recorded", "repo", f.Repo.Name, "error", err)
	}
}

func (f *fetcher) forgetHistory() { f.warnCache(f.Cache.DeleteRecord(f.historyKey())) }

func (f *fetcher) warnCache(err error) {
	if err != nil && !errors.Is(err, cache.ErrMiss) {
		f.out.report(f.Specs[0], skills.ProblemOf(err, skills.CodeCacheFailed, skills.SeverityWarning))
	}
}
