package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// revisionWithFiles returns a version of a skill. Version 0 is the latest that is no deletion.
func revisionWithFiles(tx *store.Tx, s *store.Skill, version int64) (*store.Revision, error) {
	all, err := tx.Revisions(s.ID)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(r store.Revision) bool {
		return r.Action != store.Deleted && (version == 0 || r.Version == version)
	})
	if at < 0 {
		return nil, skills.Errorf(skills.CodeNotFound, "the skill has no such version, or it was purged")
	}
	return &all[at], nil
}

// revisionRow is a line of a skill's history.
type revisionRow struct {
	store.Revision
	// Before is the version that this one followed, or 0.
	Before int64
}

func readRevisions(v *visit, tx *store.Tx, s *store.Skill) (paged[revisionRow], error) {
	all, err := tx.Revisions(s.ID)
	if err != nil {
		return paged[revisionRow]{}, err
	}
	rows := make([]revisionRow, len(all))
	for i, r := range all {
		rows[i].Revision = r
		if i > 0 {
			rows[i-1].Before = r.Version
		}
	}
	return pageOf(v, rows)
}

// comparison is what changed between two versions. From 0 is nothing.
type comparison struct {
	From, To int64
	Files    []changedFile
}

type changedFile struct {
	library.FileChange
	Lines []patchLine
}

type patchLine struct {
	// Kind is "added", "removed", "place" or "".
	Kind, Text string
}

var patchKinds = [256]string{'+': "added", '-': "removed", '@': "place"}

func compare(tx *store.Tx, s *store.Skill, from, to int64) (comparison, error) {
	changes, err := library.Diff(tx, s, from, to)
	c := comparison{From: from, To: to}
	linesLeft := maxLines
	for _, change := range changes {
		if lines := strings.Count(change.Patch, "\n"); lines <= linesLeft {
			linesLeft -= lines
		} else {
			change.Patch, change.Note = "", strings.TrimPrefix(change.Note+"; too many changes to show", "; ")
		}
		file := changedFile{FileChange: change}
		for line := range strings.Lines(change.Patch) {
			isHeading := len(file.Lines) == 0 && line[0] != '@' // it only names the file
			if !isHeading {
				line = strings.Replace(line, "\r\n", "␍\n", 1) // a line's ending is no hidden text
				file.Lines = append(file.Lines, patchLine{patchKinds[line[0]], line})
			}
		}
		c.Files = append(c.Files, file)
	}
	return c, err
}

func readDiff(v *visit, tx *store.Tx, s *store.Skill) (comparison, error) {
	return compare(tx, s, v.number("from"), v.number("to"))
}

// readRestore shows what a restore would change.
func readRestore(v *visit, tx *store.Tx, s *store.Skill) (comparison, error) {
	wanted, err := revisionWithFiles(tx, s, v.number("version"))
	if err != nil {
		return comparison{}, err
	}
	return compare(tx, s, s.Revision, wanted.Version)
}

// restore holds only if the skill is still at the version that the confirmation showed.
func (s *Site) restore(v *visit) error {
	id, version, shown := v.r.PathValue("id"), v.number("version"), v.number("shown")
	if version == 0 || shown == 0 {
		return skills.Errorf(skills.CodeInvalidParameter, "the form names no version; go back and reload the page")
	}
	skillAddress := "/skills/" + url.PathEscape(id)
	err := s.DB.WriteAs(v.r.Context(), v.Caller, func(tx *store.Tx, now *store.Caller) error {
		reviewer, err := library.Reviewer(tx, now)
		if err != nil {
			return err
		}
		skill, err := reviewer.Past(id)
		if err != nil {
			return err
		}
		latest, err := tx.Revision(id, skill.Revision)
		if err != nil {
			return err
		}
		isSecondClick := latest != nil && latest.Version == shown+1 && latest.RestoredFrom == version
		if isSecondClick {
			return nil
		}
		if skill.Revision != shown {
			return redirect(fmt.Sprintf("%s/restore?version=%d&late=1", skillAddress, version))
		}
		_, err = reviewer.Restore(id, version)
		return err
	})
	if err != nil {
		return err
	}
	return redirect(skillAddress + "?restored=1")
}
