package skills

import "github.com/skilldriver/skilldriver/internal/problem"

// Code says in one word what went wrong. Problems, MCP tool errors and the
// registry's problem documents all take their codes from this table.
type Code = problem.Code

// Loading skills.
const (
	CodeInvalidSpec   Code = "invalid_spec"
	CodeSkillNotFound Code = problem.SkillNotFound // "skill_not_found"
	CodeInvalidSkill  Code = problem.InvalidSkill  // "invalid_skill"
	CodeFileNotFound  Code = problem.FileNotFound  // "file_not_found"
	CodeBadLink       Code = problem.BadLink       // "bad_link"
	CodeTooLarge      Code = problem.TooLarge      // "too_large"
	CodeSourceFailed  Code = problem.SourceFailed  // "source_failed"
	CodeSecretFile    Code = problem.SecretFile    // "secret_file"
	CodeShadowed      Code = "shadowed"
	CodeWatchFailed   Code = "watch_failed"
)

// Git, the cache and start-up.
const (
	CodeFetchFailed       Code = problem.FetchFailed // "fetch_failed"
	CodeRepoDenied        Code = "repo_denied"
	CodeSourceDenied      Code = problem.SourceDenied // "source_denied"
	CodeStale             Code = "stale"
	CodeSubmodule         Code = problem.Submodule     // "submodule"
	CodeLFSPointer        Code = problem.LFSPointer    // "lfs_pointer"
	CodePluginSkipped     Code = problem.PluginSkipped // "plugin_skipped"
	CodeLockMismatch      Code = "lock_mismatch"
	CodeUnpinned          Code = "unpinned"
	CodeCacheFailed       Code = "cache_failed"
	CodeCloneFailed       Code = "clone_failed"
	CodeNoGit             Code = "no_git"
	CodeSetupFailed       Code = "setup_failed"
	CodeInvalidMCPConfig  Code = "invalid_mcp_config"
	CodeEditKept          Code = "edit_kept"
	CodePublishFailed     Code = "publish_failed"
	CodeRefreshIncomplete Code = "refresh_incomplete"
	CodeStartFailed       Code = "start_failed"
)

// The catalog and flow templates.
const (
	CodeSyncFailed          Code = "sync_failed"
	CodeRevoked             Code = "revoked"
	CodeBlocked             Code = "blocked"
	CodeInvalidFlowTemplate Code = problem.InvalidFlowTemplate // "invalid_flow_template"
	CodeMissingParameter    Code = problem.MissingParameter    // "missing_parameter"
	CodeInvalidParameter    Code = problem.InvalidParameter    // "invalid_parameter"
)

// Requests to the registry.
const (
	CodeUnauthorized   Code = "unauthorized"
	CodeTokenRevoked   Code = "token_revoked"
	CodeForbidden      Code = "forbidden"
	CodeNotFound       Code = "not_found"
	CodeInvalidRequest Code = "invalid_request"
	CodeConflict       Code = "conflict"
	CodeInvalidArchive Code = problem.InvalidArchive // "invalid_archive"
	CodeURLRefused     Code = problem.URLRefused     // "url_refused"
	CodeRateLimited    Code = "rate_limited"
	CodeUnavailable    Code = problem.Unavailable // "unavailable"
	CodeInternal       Code = problem.Internal    // "internal"
)
