package skills

// Code says in one word what went wrong. Problems, MCP tool errors and the
// registry's problem documents all take their codes from this table.
type Code string

// Loading skills.
const (
	CodeInvalidSpec   Code = "invalid_spec"
	CodeSkillNotFound Code = "skill_not_found"
	CodeInvalidSkill  Code = "invalid_skill"
	CodeFileNotFound  Code = "file_not_found"
	CodeBadLink       Code = "bad_link"
	CodeTooLarge      Code = "too_large"
	CodeSourceFailed  Code = "source_failed"
	CodeWatchFailed   Code = "watch_failed"
)

// Git, the cache and start-up.
const (
	CodeFetchFailed      Code = "fetch_failed"
	CodeRepoDenied       Code = "repo_denied"
	CodeStale            Code = "stale"
	CodeSubmodule        Code = "submodule"
	CodeLFSPointer       Code = "lfs_pointer"
	CodeLockMismatch     Code = "lock_mismatch"
	CodeCacheFailed      Code = "cache_failed"
	CodeCloneFailed      Code = "clone_failed"
	CodeNoGit            Code = "no_git"
	CodeSetupFailed      Code = "setup_failed"
	CodeInvalidMCPConfig Code = "invalid_mcp_config"
	CodePublishFailed    Code = "publish_failed"
	CodeStartFailed      Code = "start_failed"
)

// The catalog and flow templates.
const (
	CodeSyncFailed          Code = "sync_failed"
	CodeRevoked             Code = "revoked"
	CodeInvalidFlowTemplate Code = "invalid_flow_template"
	CodeMissingParameter    Code = "missing_parameter"
	CodeInvalidParameter    Code = "invalid_parameter"
)

// Requests to the registry.
const (
	CodeUnauthorized   Code = "unauthorized"
	CodeForbidden      Code = "forbidden"
	CodeNotFound       Code = "not_found"
	CodeInvalidRequest Code = "invalid_request"
	CodeConflict       Code = "conflict"
	CodeInvalidArchive Code = "invalid_archive"
	CodeURLRefused     Code = "url_refused"
	CodeRateLimited    Code = "rate_limited"
	CodeUnavailable    Code = "unavailable"
	CodeInternal       Code = "internal"
)
