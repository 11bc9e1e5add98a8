package store

import (
	"maps"
	"slices"
	"time"
)

// Action is the kind of change that made a revision.
type Action string

// The actions.
const (
	Created   Action = "create"
	Updated   Action = "update"
	Imported  Action = "import"
	Published Action = "publish"
	Restored  Action = "restore"
	// Deleted makes a revision without files.
	Deleted Action = "delete"
)

// Revision is one change to a skill's files. It never changes; only a purge removes it.
type Revision struct {
	Version int64  `json:"version"`
	Action  Action `json:"action" enum:"create,update,import,publish,restore,delete"`
	// Actor is the id of a human or an agent, or "db:USER" for whoever worked directly on the database.
	Actor     string    `json:"actor"`
	ActorName string    `json:"actor_name"`
	At        time.Time `json:"at"`
	// Name, Size and Dir are what the skill had then.
	Name string `json:"name"`
	Size int64  `json:"size"`
	Dir  string `json:"-"`
	// Source and Commit say where a publish came from.
	Source string `json:"source,omitempty"`
	Commit string `json:"commit,omitempty"`
	// RestoredFrom is the version that a restore brought back.
	RestoredFrom int64 `json:"restored_from,omitempty"`
}

func revisionColumns(r *Revision) []any {
	return []any{
		&r.Version, (*string)(&r.Action), &r.Actor, &r.ActorName, asMillis{&r.At}, &r.Name, &r.Size, &r.Dir,
		&r.Source, &r.Commit, &r.RestoredFrom,
	}
}

const (
	revisionColumnNames = `revision, action, actor, actor_name, created_at, name, size, dir,
		source, source_commit, restored_from`
	selectRevisions = `SELECT ` + revisionColumnNames + ` FROM revisions WHERE workspace_id = $1 AND skill_id = $2 `
)

// Revisions lists those of a skill, newest first.
func (t *Tx) Revisions(skillID string) ([]Revision, error) {
	return all(t, revisionColumns, selectRevisions+`ORDER BY revision DESC`, t.workspace, skillID)
}

// Revision finds one.
func (t *Tx) Revision(skillID string, version int64) (*Revision, error) {
	return one(t, revisionColumns, selectRevisions+`AND revision = $3`, t.workspace, skillID, version)
}

// AddRevision records that s has come to its Revision, with these files. r gives the action, and
// what belongs to that action. The feeds must just have been told of the change.
func (t *Tx) AddRevision(s *Skill, r Revision, files []File) error {
	r.Version, r.At, r.Name, r.Dir = s.Revision, s.UpdatedAt, s.Name, s.Dir
	r.Actor, r.ActorName, r.Size = t.actor.id, t.actor.name, TotalSize(files)
	t.Audit("skill."+string(r.Action), "skill", s.ID, "slug", s.Slug, "version", s.Revision)
	err := t.exec(`INSERT INTO revisions (workspace_id, skill_id, feed_version, `+revisionColumnNames+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		append([]any{t.workspace, s.ID, t.version}, revisionColumns(&r)...)...)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := t.addFile(s.ID, s.Revision, f); err != nil {
			return err
		}
	}
	if r.Version == 1 || r.Action == Deleted {
		return nil
	}
	return t.outdateApprovalsOfSkill(s.ID)
}

// TotalSize is the sum of the files' sizes.
func TotalSize(files []File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// PurgeRevisions removes revisions of a skill, with the bytes that no other revision of the workspace
// has. It returns the paths of the files whose bytes stay. [DB.Scrub] must follow the commit.
func (t *Tx) PurgeRevisions(skillID string, versions []int64) (kept []string, err error) {
	t.Audit("skill.purge", "skill", skillID, "versions", versions)
	pathsByHash := map[string][]string{}
	for _, version := range versions {
		files, err := t.FileList(skillID, version)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			pathsByHash[string(f.Hash)] = append(pathsByHash[string(f.Hash)], f.Path)
		}
		err = t.exec(`DELETE FROM revisions WHERE workspace_id = $1 AND skill_id = $2 AND revision = $3`,
			t.workspace, skillID, version)
		if err != nil {
			return nil, err
		}
	}
	keptPaths := map[string]bool{}
	for hash, paths := range pathsByHash {
		inUse, err := t.removeUnusedBlob([]byte(hash))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if inUse {
				keptPaths[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keptPaths)), nil
}

func (t *Tx) removeUnusedBlob(hash []byte) (inUse bool, err error) {
	user, err := one(t, single[int], `SELECT 1 FROM revision_files WHERE hash = $1 AND workspace_id = $2 LIMIT 1`,
		hash, t.workspace)
	if err != nil || user != nil {
		return true, err
	}
	return false, t.exec(`DELETE FROM blobs WHERE hash = $1 AND workspace_id = $2`, hash, t.workspace)
}
